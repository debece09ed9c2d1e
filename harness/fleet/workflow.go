package fleet

import (
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/forklab/forklab/runs"
)

const (
	workflowName  = "forklab.run"
	activityName  = "forklab.batch"
	progressQuery = "progress"

	// warmupBatch has no cases. It runs alone and first, and the others start from its journal.
	warmupBatch = 0
	// batchesPerHistory bounds a history: after so many, the workflow continues as new.
	batchesPerHistory = 1000
	maxAttempts       = 20
)

// schedule is the workflow's input and its whole state.
type schedule struct {
	Run string `json:"run"`
	// Todo are the batches still to start, as ranges [from, to).
	Todo [][2]int `json:"todo"`
	// Window is the most batches in flight. Each gets that share of a model's rate limits.
	Window      int           `json:"window"`
	Heartbeat   time.Duration `json:"heartbeat"`
	RetryErrors bool          `json:"retry_errors,omitempty"`
	// Released counts each variant's forks, in a run that goes until it is decided.
	Released []int `json:"released,omitempty"`

	MaxCost  *float64 `json:"max_cost,omitempty"`
	MaxCalls *int     `json:"max_calls,omitempty"`
	// Used is what the run has used, apart from the batches in flight. Of that,
	// Started has the part of each batch that is to run again.
	Used    usage         `json:"used"`
	Started map[int]usage `json:"started,omitempty"`
	Totals  runs.Totals   `json:"totals"`
}

// assignment is one batch for a worker.
type assignment struct {
	Run         string `json:"run"`
	Batch       int    `json:"batch"`
	Shares      int    `json:"shares"`
	RetryErrors bool   `json:"retry_errors,omitempty"`
	Released    []int  `json:"released,omitempty"`
	// Allowance is the most that the batch may have used when it ends, over all its attempts.
	Allowance usage `json:"allowance"`
	CapsCost  bool  `json:"caps_cost,omitempty"`
	CapsCalls bool  `json:"caps_calls,omitempty"`
}

// report is how a batch ended. Its figures leave out the warm-up's.
type report struct {
	Used   usage       `json:"used"`
	Totals runs.Totals `json:"totals"`
	// StopReason is empty for a batch that is done. Capped says that its allowance ran out.
	StopReason string `json:"stop_reason,omitempty"`
	Capped     bool   `json:"capped,omitempty"`
}

// scheduler lends each batch a part of what is left of the caps, and takes back what it did not use.
type scheduler struct {
	schedule
	selector   workflow.Selector
	leases     map[int]usage
	stopReason string
}

// runWorkflow returns why the run stopped, or "" if every batch is done.
func runWorkflow(ctx workflow.Context, input schedule) (string, error) {
	s := &scheduler{schedule: input, selector: workflow.NewSelector(ctx), leases: map[int]usage{}}
	if s.Started == nil {
		s.Started = map[int]usage{}
	}
	if err := workflow.SetQueryHandler(ctx, progressQuery, func() (runs.Totals, error) { return s.Totals, nil }); err != nil {
		return "", err
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 30 * 24 * time.Hour, HeartbeatTimeout: s.Heartbeat, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 30 * time.Second, MaximumAttempts: maxAttempts},
	})
	for started := 0; ; s.selector.Select(ctx) {
		for ; started < batchesPerHistory && s.canStart(); started++ {
			s.start(ctx)
		}
		if len(s.leases) == 0 {
			break
		}
	}
	if s.stopReason == "" && len(s.Todo) > 0 {
		return "", workflow.NewContinueAsNewError(ctx, workflowName, s.schedule)
	}
	return s.stopReason, nil
}

func (s *scheduler) canStart() bool {
	_, warming := s.leases[warmupBatch]
	return s.stopReason == "" && len(s.Todo) > 0 && len(s.leases) < s.Window && !warming
}

func (s *scheduler) start(ctx workflow.Context) {
	batch, waiting := s.Todo[0][0], 0
	for _, span := range s.Todo {
		waiting += span[1] - span[0]
	}
	if s.Todo[0][0]++; s.Todo[0][0] == s.Todo[0][1] {
		s.Todo = s.Todo[1:]
	}
	takers, shares := min(waiting, s.Window-len(s.leases)), s.Window
	if batch == warmupBatch {
		takers, shares = 1, 1
	}
	hadAll := takers == 1 && len(s.leases) == 0
	s.leases[batch] = s.lease(takers)
	a := assignment{
		Run: s.Run, Batch: batch, Shares: shares, RetryErrors: s.RetryErrors, Released: s.Released,
		Allowance: s.Started[batch].plus(s.leases[batch]), CapsCost: s.MaxCost != nil, CapsCalls: s.MaxCalls != nil,
	}
	s.selector.AddFuture(workflow.ExecuteActivity(ctx, activityName, a), func(future workflow.Future) {
		var r report
		if err := future.Get(ctx, &r); err != nil {
			r = report{Used: s.Started[batch], StopReason: rootCause(err)}
		}
		s.settle(batch, r, hadAll)
	})
}

func (s *scheduler) lease(takers int) (lease usage) {
	committed := s.Used
	// Sums of floats must come out the same when a history is replayed.
	for _, batch := range slices.Sorted(maps.Keys(s.leases)) {
		committed = committed.plus(s.leases[batch])
	}
	if s.MaxCost != nil {
		lease.Cost = max(*s.MaxCost-committed.Cost, 0) / float64(takers)
	}
	if s.MaxCalls != nil {
		lease.Calls = (max(*s.MaxCalls-committed.Calls, 0) + takers - 1) / takers
	}
	return lease
}

func (s *scheduler) settle(batch int, r report, hadAll bool) {
	s.Used = s.Used.plus(r.Used.minus(s.Started[batch]))
	delete(s.leases, batch)
	delete(s.Started, batch)
	switch {
	case r.StopReason == "":
		addTotals(&s.Totals, r.Totals)
	case r.Capped && !hadAll:
		// Fewer batches at once get larger loans, until one has all that is left.
		s.Started[batch], s.Window = r.Used, max(s.Window/2, 1)
		s.Todo = slices.Insert(s.Todo, 0, [2]int{batch, batch + 1})
	case s.stopReason != "":
	case r.Capped:
		s.stopReason = "the fleet has used what limits.cost or limits.calls allows; `forklab resume` with --max-cost or --max-calls raises that"
	default:
		s.stopReason = r.StopReason
	}
}

func addTotals(sum *runs.Totals, more runs.Totals) {
	sum.Done, sum.Errored, sum.LiveCalls, sum.Spent = sum.Done+more.Done, sum.Errored+more.Errored, sum.LiveCalls+more.LiveCalls, sum.Spent+more.Spent
}
