package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// ResumeOptions adjust how a run goes on.
type ResumeOptions struct {
	// Jobs, Started and Progress are as in Options.
	Jobs     int
	Started  func(id string)
	Progress func(runs.Totals)
	// RetryErrors repeats every failed fork, and not just those that a provider left without an answer.
	RetryErrors bool
	// MaxCost and MaxCalls, if set, replace the scenario's limits for the whole run.
	MaxCost  *float64
	MaxCalls *int
	// AllowMixedCode goes on although the agent or a scorer has been edited, and marks the run.
	AllowMixedCode bool
}

// Resume finishes a run that was stopped or killed, and pays for no journalled
// answer again. It runs the scenario as the run's folder has it. A run made by
// Record goes on to write its recording, and one made by Merge is merged again.
func (l Lab) Resume(ctx context.Context, run *runs.Run, options ResumeOptions) (*runs.Run, error) {
	if _, err := rundata.Repair(run); err != nil {
		return nil, err
	}
	switch {
	case run.Merging != nil:
		return l.mergeAgain(run)
	case run.StopReason == mergeFailed:
		return nil, fmt.Errorf("the run %s is a merge that failed, and its shards hold the rest; merge them again", run.ID)
	case isSearch(run.Command) && run.Scenario == nil:
		return nil, fmt.Errorf("the run %s holds the answers of a search that was cut off; run that `forklab %s` again with `--reuse %[1]s`", run.ID, run.Command)
	}
	unfinished := run.Status != runs.Done || run.Totals.Errored > 0 && run.Scenario != nil
	if !unfinished && !awaitsRecording(run) {
		return run, nil
	}
	release, err := claimRecording(run)
	if err != nil {
		return nil, err
	}
	defer release()
	s, err := l.restore(run)
	if err != nil {
		return nil, err
	}
	if unfinished {
		if run, err = l.goOn(ctx, run, s, options); err != nil {
			return nil, err
		}
	}
	if run.Recording == "" {
		return run, nil
	}
	return run, l.finishRecording(run, s)
}

func (l Lab) goOn(ctx context.Context, run *runs.Run, s *scenarios.Scenario, options ResumeOptions) (*runs.Run, error) {
	if carrier := remote.CarrierOf(ctx); carrier != nil {
		return l.goOnElsewhere(ctx, run, s, carrier)
	}
	amend, err := l.admitCode(run, s, options.AllowMixedCode)
	if err != nil {
		return nil, err
	}
	part := remote.PartOf(ctx)
	// Though all of a part's forks have failed, those of the others may stand.
	if amend != nil && part != nil {
		return nil, fmt.Errorf("%w: a file that the agent's command names differs", ErrMixedCode)
	}
	s.Limits.Cost, s.Limits.Calls = cmp.Or(options.MaxCost, s.Limits.Cost), cmp.Or(options.MaxCalls, s.Limits.Calls)
	resolved, err := plainJSON(s)
	if err != nil {
		return nil, fmt.Errorf("the limits cannot be stored: %w", err)
	}
	j := &job{command: run.Command, options: Options{Calls: Calls(run.Calls), Jobs: options.Jobs, Started: options.Started, Progress: options.Progress}}
	j.rules = rules.Of(run.Identity)
	j.part = part
	p, err := newPlan(s, j.options)
	if err != nil {
		return nil, err
	}
	p.filtered, p.shard = run.Plan.Filtered, resumedShard(run.Plan.Shard)
	if err := p.resumeSequence(run); err != nil {
		return nil, err
	}
	defer j.close()
	if err := j.reopenSources(run, p); err != nil {
		return nil, fmt.Errorf("the run %s takes answers from a file that cannot be read: %w; put it back, or start again with `--reuse %[1]s`", run.ID, err)
	}
	if options.MaxCost != nil {
		if err := checkPrices(p, &job{options: j.options}); err != nil {
			return nil, err
		}
	}
	j.earlier = newEarlier(options.RetryErrors, p.study)
	writer, journal, err := rundata.Reopen(run, resolved, j.earlier.keep)
	if errors.Is(err, syscall.ENOSPC) {
		return nil, &BrokenError{run.ID, err}
	} else if err != nil {
		return nil, err
	}
	defer journal.Close()
	if amend != nil {
		if err := rundata.Amend(writer, amend); err != nil {
			_, _ = writer.Leave(nil)
			return nil, &BrokenError{run.ID, err}
		}
	}
	j.earlier.journal, j.earlier.answers = journal, journal.Reader
	return l.carryOut(ctx, p, j, writer)
}

// reopenSources gives the job the answers and labels that the run began with.
func (j *job) reopenSources(run *runs.Run, p *plan) error {
	if run.Reference != "" {
		reference, err := j.openReference(run.Reference)
		if err != nil {
			return err
		}
		j.reference, j.sources = reference, []dispatch.Source{reference}
	}
	if run.Command == "record" {
		if err := j.replaceRecording(p); err != nil {
			return err
		}
	}
	return j.reuse(run.Reuse)
}
