package analysis

import (
	"testing"

	"github.com/forklab/forklab/internal/analysis/duck"
)

// This is not in duck's own folder, since each test program that holds DuckDB takes seconds to link.
func TestNoTwoDatabasesShareATableWhetherPreparedOrNot(t *testing.T) {
	const moreThanItKeeps = 3
	for range moreThanItKeeps {
		duck.Prepare()
	}
	for range moreThanItKeeps {
		db, err := duck.Open()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		if _, err := db.ExecContext(t.Context(), "CREATE TABLE t (n INT)"); err != nil {
			t.Error(err)
		}
	}
}
