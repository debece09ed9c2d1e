package analysis

import (
	"context"
	"encoding/json"
)

// Select runs a query and decodes each row into a T by its json tags.
func Select[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	all := []T{}
	for rows.Next() {
		cells, row := make([]any, len(columns)), map[string]any{}
		for i, column := range columns {
			cells[i] = new(any)
			row[column] = cells[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		var value T
		data, err := json.Marshal(row)
		if err == nil {
			err = json.Unmarshal(data, &value)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}
