package present

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/internal/base/canon"
)

var (
	numberType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$`)
	nestedType = regexp.MustCompile(`^(STRUCT|TUPLE|MAP|UNION|VARIANT|JSON)\b|\]$`)
	// notFinite matches what DuckDB writes and JSON lacks, and strings, so as to pass over them.
	notFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?(?i:nan|inf(?:inity)?)`)
)

// column describes one column of a result. Its cells are text as DuckDB writes
// it, and JSON for a nested type, so that no type depends on the driver.
type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Number says that the cells are numbers, of whatever type.
	Number bool `json:"number"`
}

func newColumn(name, duckType string) column {
	return column{name, duckType, numberType.MatchString(duckType)}
}

func (c column) json(cell sql.NullString) json.RawMessage {
	switch {
	case !cell.Valid:
		return []byte("null")
	case c.Number || c.Type == "BOOLEAN" || nestedType.MatchString(c.Type):
		text := cell.String
		if !json.Valid([]byte(text)) {
			text = notFinite.ReplaceAllStringFunc(text, func(match string) string {
				if match[0] == '"' {
					return match
				}
				return "null"
			})
		}
		if json.Valid([]byte(text)) {
			return []byte(text)
		}
	}
	return canon.AppendString(nil, cell.String)
}

// cursor reads the result of a statement.
type cursor struct {
	columns []column
	rows    *sql.Rows
}

func execute(ctx context.Context, db *analysis.DB, statement string) error {
	rows, err := db.Query(ctx, statement)
	if err != nil {
		return err
	}
	return cursor{rows: rows}.each(func([]sql.NullString) bool { return true })
}

// lastStatement runs every statement but the last, which it returns.
func lastStatement(ctx context.Context, db *analysis.DB, query string) (string, error) {
	statements := sqltext.Statements(query)
	if len(statements) == 0 {
		return "", errors.New("the SQL is empty; try `FROM scores`")
	}
	for _, statement := range statements[:len(statements)-1] {
		if err := execute(ctx, db, statement); err != nil {
			return "", err
		}
	}
	return statements[len(statements)-1], nil
}

func openCursor(ctx context.Context, db *analysis.DB, query string) (c cursor, err error) {
	statement, err := lastStatement(ctx, db, query)
	if err != nil {
		return c, err
	}
	if c.rows, err = db.Query(ctx, queries.ColumnsOf(statement)); err != nil {
		// It is no SELECT, or it is wrong, and then the error should quote it as it was typed.
		if c.rows, err = db.Query(ctx, statement); err != nil {
			return c, err
		}
		c.columns, err = columnsOf(c.rows)
		return c, err
	}
	c.columns, err = columnsOf(c.rows)
	if err = errors.Join(err, c.rows.Close()); err != nil {
		return c, err
	}
	var nested []bool
	for _, column := range c.columns {
		nested = append(nested, nestedType.MatchString(column.Type))
	}
	c.rows, err = db.Query(ctx, queries.AsText(statement, nested))
	return c, err
}

func columnsOf(rows *sql.Rows) (columns []column, err error) {
	types, err := rows.ColumnTypes()
	for _, t := range types {
		columns = append(columns, newColumn(t.Name(), t.DatabaseTypeName()))
	}
	return columns, err
}

// each gives visit every row until it returns false, and closes the cursor.
func (c cursor) each(visit func([]sql.NullString) bool) error {
	defer func() { _ = c.rows.Close() }()
	cells, pointers := make([]sql.NullString, len(c.columns)), make([]any, len(c.columns))
	for i := range cells {
		pointers[i] = &cells[i]
	}
	for c.rows.Next() {
		if len(cells) == 0 {
			continue
		}
		if err := c.rows.Scan(pointers...); err != nil {
			return err
		}
		if !visit(cells) {
			break
		}
	}
	return c.rows.Err()
}

// excerpt is the start of a result.
type excerpt struct {
	Columns []column `json:"columns"`
	// Rows hold text, since a page's numbers could not hold every integer.
	Rows [][]*string `json:"rows"`
	// More says that rows were left out.
	More bool `json:"more"`
}

// maxExcerptBytes ends an excerpt early when its cells are long.
const maxExcerptBytes = 8 << 20

func readExcerpt(ctx context.Context, db *analysis.DB, query string, offset, limit int) (excerpt, error) {
	c, err := openCursor(ctx, db, query)
	if err != nil {
		return excerpt{}, err
	}
	e, size := excerpt{Columns: c.columns, Rows: [][]*string{}}, 0
	err = c.each(func(cells []sql.NullString) bool {
		if offset--; offset >= 0 {
			return true
		}
		if e.More = len(e.Rows) == limit || size > maxExcerptBytes; e.More {
			return false
		}
		row := make([]*string, len(cells))
		for i, cell := range cells {
			if size += len(cell.String); cell.Valid {
				row[i] = &cell.String
			}
		}
		e.Rows = append(e.Rows, row)
		return true
	})
	return e, err
}

func (e excerpt) index(name string) int {
	return slices.IndexFunc(e.Columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}
