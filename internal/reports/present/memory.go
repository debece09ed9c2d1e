package present

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/runs"
)

const (
	// hugeRun is the number of forks from which a report saves memory before time.
	hugeRun = 10_000
	// DuckDB may use leastMemory, or memoryPerFork if that is more. The rest waits in temporary files.
	leastMemory, memoryPerFork = 96 << 20, 96
	memoryPerThread            = 48 << 20
)

// ranForks leaves out those that only the plan has, which cost a report nothing.
func ranForks(run *runs.Run) int { return run.Totals.Done + run.Totals.Errored }

func summariseInLittleMemory(ctx context.Context, db *analysis.DB, run *runs.Run, style Style) (*summary, error) {
	// The run itself may have just ended in this process.
	debug.FreeOSMemory()
	limit := max(leastMemory, memoryPerFork*ranForks(run))
	settings := queries.LimitMemory(limit, min(limit/memoryPerThread, runtime.NumCPU()))
	s, err := summarise(&querier{ctx: ctx, db: db, settings: settings}, run, style)
	if err == nil || ctx.Err() != nil {
		return s, err
	}
	// Not every query can spill, nor is there always room for it, and a report matters more than its memory.
	return summarise(&querier{ctx: ctx, db: db, settings: queries.UnlimitMemory}, run, style)
}
