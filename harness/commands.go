package harness

import (
	"cmp"
	"context"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Calls says where a run's answers may come from.
type Calls string

// The ways to answer calls.
const (
	// Auto serves what the recording has, and calls live for the rest.
	Auto Calls = "auto"
	// Live ignores the recording.
	Live Calls = "live"
	// Recorded never opens a connection.
	Recorded Calls = "recorded"
)

// Options adjust one run. The zero value runs the scenario as it is written.
type Options struct {
	// Calls is Auto by default, and Recorded in Check and Replay.
	Calls Calls
	// Jobs is the number of forks in flight, 8 by default.
	Jobs int
	// Trials replaces the scenario's number of trials.
	Trials int
	// Variants keeps only those named.
	Variants []string
	// Limit keeps the first cases, and Sample a seeded choice of them.
	Limit, Sample int
	// Shard keeps one part of the cases that are left, for Merge to join.
	Shard Shard
	// UntilDecided, in Run and Record, takes the cases in a seeded random order, and stops each variant
	// once its score is known to be above or below the baseline's, or within Margin (0 to 1) of it.
	UntilDecided bool
	Margin       float64
	// Reuse, in Run and Record, is an earlier run whose answers are taken before any others.
	Reuse *runs.Run
	// Offer, if set, is called at most once, in Run and Record, just before an answer
	// is paid for that an earlier run in the store holds. It gets the number of all that run's answers.
	Offer func(earlier *runs.Run, answers int)
	// Invocation is stored with the run.
	Invocation *runs.Invocation
	// Started, if set, is called with the run's id once its folder exists.
	Started func(id string)
	// Progress, if set, is called from one goroutine several times a second.
	Progress func(runs.Totals)
}

// Run runs a scenario. A fork that fails does not make it return an error: the
// run's Totals count those. Cancelling ctx stops the run, which can be resumed.
func (l Lab) Run(ctx context.Context, s *scenarios.Scenario, options Options) (*runs.Run, error) {
	j, err := newJob("run", s, options)
	defer j.close()
	if err != nil {
		return nil, err
	}
	j.offer = l.newOffer(j.options, s.Name)
	return l.execute(ctx, s, j)
}

// Check replays a scenario against its recording, and labels every step. The
// run's Totals have the worst label.
func (l Lab) Check(ctx context.Context, s *scenarios.Scenario, options Options) (*runs.Run, error) {
	j := &job{command: "check", options: options}
	j.options.Calls = cmp.Or(options.Calls, Recorded)
	if err := j.useRecording(s, true); err != nil {
		return nil, err
	}
	defer j.close()
	return l.execute(ctx, s, j)
}

// Replay repeats a run from its folder alone, and labels every step against it.
func (l Lab) Replay(ctx context.Context, run *runs.Run, options Options) (*runs.Run, error) {
	s, err := l.restore(run)
	if err != nil {
		return nil, err
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	j := &job{command: "replay", options: options, reference: journal, referencePath: run.Dir, sources: []dispatch.Source{journal}, original: run}
	j.options.Calls = cmp.Or(options.Calls, Recorded)
	return l.execute(ctx, s, j)
}
