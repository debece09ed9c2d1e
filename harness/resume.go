package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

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
}

// Resume finishes a run that was stopped or killed, and pays for no journalled
// answer again. It runs the scenario as the run's folder has it. A run made by
// Record goes on to write its recording.
func (l Lab) Resume(ctx context.Context, run *runs.Run, options ResumeOptions) (*runs.Run, error) {
	if _, err := rundata.Repair(run); err != nil {
		return nil, err
	}
	unfinished := run.Status != runs.Done || run.Totals.Errored > 0 && run.Scenario != nil
	if !unfinished && !awaitsRecording(run) {
		return run, nil
	}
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
	s.Limits.Cost, s.Limits.Calls = cmp.Or(options.MaxCost, s.Limits.Cost), cmp.Or(options.MaxCalls, s.Limits.Calls)
	resolved, err := plainJSON(s)
	if err != nil {
		return nil, fmt.Errorf("the limits cannot be stored: %w", err)
	}
	j := &job{command: run.Command, options: Options{Calls: Calls(run.Calls), Jobs: options.Jobs, Started: options.Started, Progress: options.Progress}}
	j.rules = rules.Of(run.Identity)
	p, err := newPlan(s, j.options)
	if err != nil {
		return nil, err
	}
	p.filtered, p.shard = run.Plan.Filtered, resumedShard(run.Plan.Shard)
	defer j.close()
	if err := j.reopenSources(run, p); err != nil {
		return nil, fmt.Errorf("the run %s takes answers from a file that cannot be read: %w; put it back, or start again with `--reuse %[1]s`", run.ID, err)
	}
	if options.MaxCost != nil {
		if err := checkPrices(p, &job{options: j.options}); err != nil {
			return nil, err
		}
	}
	j.earlier = newEarlier(options.RetryErrors)
	writer, journal, err := rundata.Reopen(run, resolved, j.earlier.keep)
	if errors.Is(err, syscall.ENOSPC) {
		return nil, &BrokenError{run.ID, err}
	} else if err != nil {
		return nil, err
	}
	defer journal.Close()
	j.earlier.journal, j.earlier.answers = journal, journal.Reader
	return l.carryOut(ctx, p, j, writer)
}

// reopenSources gives the job the answers and labels that the run began with.
func (j *job) reopenSources(run *runs.Run, p *plan) error {
	if run.Reference != "" {
		reference, err := j.open(run.Reference)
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

// awaitsRecording is true if the process died between the end of a run and the writing of its recording.
func awaitsRecording(run *runs.Run) bool {
	info, err := os.Stat(run.Recording)
	return run.Recording != "" && (err != nil || info.ModTime().Before(run.Finished))
}

// finishRecording never lets an old run replace the work of a newer one.
func (l Lab) finishRecording(run *runs.Run, s *scenarios.Scenario) error {
	s.Recording = run.Recording
	if _, err := os.Stat(s.Recording); err != nil {
		return writeRecording(s, run, nil)
	}
	for later, err := range l.Store.All() {
		if err == nil && later.ID > run.ID && later.Recording == run.Recording && later.Totals.Done > 0 {
			return fmt.Errorf("the run %s has ended, but the later run %s has made %s since, so that stays; `forklab record %s --reuse %[1]s` replaces it",
				run.ID, later.ID, run.Recording, run.Path)
		}
	}
	old, err := rundata.OpenRecording(s.Recording)
	if err != nil {
		return err
	}
	defer old.Close()
	return writeRecording(s, run, old)
}
