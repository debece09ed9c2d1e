package rundata

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCellsSurviveSeveralBatches(t *testing.T) {
	const rows = 2*batchRows + 13
	dir := t.TempDir()
	w, err := newTableWriter(dir, "t", []Column{{"text", Text}, {"int", Int}, {"float", Float}, {"bool", Bool}})
	if err != nil {
		t.Fatal(err)
	}
	// The periods do not divide a batch, so a bit left over from the last one would show.
	isNull := func(row, column int) bool { return (row+column)%7 == 0 }
	cells := func(row int) []any {
		return []any{strings.Repeat("é", row%5), int64(-row), float64(row) / 4, row%3 == 0}
	}
	for row := range rows {
		c := cells(row)
		for column, write := range []func(){
			func() { w.text(c[0].(string)) }, func() { w.count(new(c[1].(int64))) },
			func() { w.float(new(c[2].(float64))) }, func() { w.bool(new(c[3].(bool))) },
		} {
			if isNull(row, column) {
				w.null()
			} else {
				write()
			}
		}
	}
	if err := w.commit(); err != nil {
		t.Fatal(err)
	}
	table, err := openTable(filepath.Join(dir, "t"+tableExtension))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = table.file.Close() }()
	row := 0
	for index := range table.Batches() {
		b, err := table.Batch(index)
		if err != nil {
			t.Fatal(err)
		}
		for i := range b.Rows {
			for column, got := range []any{b.Vector(0).Text(i), b.Vector(1).Int(i), b.Vector(2).Float(i), b.Vector(3).Bool(i)} {
				if null := b.Vector(column).IsNull(i); null != isNull(row, column) || !null && got != cells(row)[column] {
					t.Fatalf("row %d, column %d: got %v, null %t", row, column, got, null)
				}
			}
			row++
		}
	}
	if row != rows {
		t.Errorf("read %d rows of %d", row, rows)
	}
}
