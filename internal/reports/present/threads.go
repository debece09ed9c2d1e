package present

import (
	"context"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/runs"
)

// smallRun is the number of forks below which DuckDB's threads cost more to coordinate than they share out.
const smallRun = 200

func fitThreads(ctx context.Context, db *analysis.DB, run *runs.Run) error {
	if run.Totals.Planned >= smallRun {
		return nil
	}
	rows, err := db.Query(ctx, "SET threads = 1")
	if err != nil {
		return err
	}
	return rows.Close()
}
