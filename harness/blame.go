package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Blame finds the call at which a failed fork was lost, by branching it at many.
// It stores a run with the fork beside the trials that confirm it.
func (l Lab) Blame(ctx context.Context, run *runs.Run, q blame.Question) (*blame.Finding, error) {
	hasFailed := func(f *rundata.Fork) bool { return f.Passed != nil && !*f.Passed }
	st, err := l.openStem(run, rundata.ForkID{Variant: q.Variant, Case: q.Case, Trial: q.Trial}, hasFailed)
	if errors.Is(err, errNoSuchFork) {
		return nil, fmt.Errorf("no such fork of the run %s failed an expectation, so there is nothing to blame; `forklab query 'select * from forks'` lists them", run.ID)
	} else if err != nil {
		return nil, err
	}
	defer st.journal.Close()
	f := &blame.Finding{Scenario: run.Name, Variant: st.fork.Variant, Case: st.fork.Case, Trial: st.fork.Trial, Calls: st.scenario.Source.Count()}
	if f.Calls == 0 {
		return nil, errors.New("that fork's mind called no model; `forklab why` searches its stimuli")
	}
	// A trial may take twice the fork's calls, and needs its judges' too.
	f.Budget = blame.Plan(f.Calls)
	f.Budget.LiveCalls = cmp.Or(q.MaxCalls, 2*f.Budget.LiveCalls*len(st.fork.Calls)/f.Calls)
	if limit := st.scenario.Limits.Calls; limit != nil && q.MaxCalls == 0 {
		f.Budget.LiveCalls = min(f.Budget.LiveCalls, *limit)
	}
	f.SourceRun = run.ID
	if q.BudgetOnly {
		return f, nil
	}
	t := &trialRunner{ctx: ctx, stem: st, finding: f, tried: map[int]int{}}
	t.base = &job{options: Options{Calls: Live, Jobs: q.Jobs, Reuse: q.Reuse}, rules: rules.Of(st.journal.Header.Identity)}
	t.base.offer = l.newOffer(Options{Reuse: q.Reuse, Offer: q.Offer}, run.Name+"-"+blameCommand)
	defer t.close()
	if q.Reuse != nil {
		if t.reused, err = t.base.openReused(q.Reuse.Dir); err != nil {
			return nil, err
		}
	}
	if q.Announce != nil {
		q.Announce(f.Budget)
	}
	if t.kept, err = l.startSearchRun(blameCommand, st.scenario, st.fork.Variant, st.scenario.Cases[0], t.base); err != nil {
		return nil, err
	}
	if err := t.announce(q); err != nil {
		return nil, t.store(err)
	}
	return f, t.store(blame.Search(t, f))
}

// announce stores what a kill would leave of the finding, and tells the asker of the run.
func (t *trialRunner) announce(q blame.Question) error {
	cutOff := *t.finding
	cutOff.Conclusion = causes.Stopped
	cutOff.Note = interrupted
	cutOff.Run = t.kept.writer.ID
	if err := blame.Store(&t.kept.writer.Run, &cutOff); err != nil {
		return err
	}
	if q.Progress != nil {
		t.base.options.Progress = func(stage runs.Totals) {
			q.Progress(runs.Totals{LiveCalls: t.finding.LiveCalls + stage.LiveCalls, Spent: t.finding.Spent + stage.Spent, Failing: stage.Failing})
		}
	}
	if q.Started != nil {
		q.Started(t.kept.writer.ID)
	}
	return nil
}

// trialRunner is a search's Lab. Each of its stages is a run, and no answer is paid for twice.
type trialRunner struct {
	ctx context.Context
	*stem
	finding *blame.Finding
	base    *job
	kept    *searchRun
	// journals are those of the stages.
	reused, journals []*rundata.Log
	// tried counts the search's own trials at each call.
	tried map[int]int
	// confirming are the variants of the last fresh trials, and freshTrials is how many each had.
	confirming  []scenarios.Variant
	freshTrials int
	// firstError is that of a trial.
	firstError string
}

func (t *trialRunner) close() {
	for _, journal := range t.journals {
		journal.Close()
	}
	t.base.close()
}

func (t *trialRunner) Try(calls []int) ([]blame.Tally, error) {
	var variants []scenarios.Variant
	for _, call := range calls {
		t.tried[call]++
		v := t.cutAt(call)
		// Answers are kept by variant, so a name of its own makes it a new trial.
		v.Name += fmt.Sprint(", probe ", t.tried[call])
		variants = append(variants, v)
	}
	return t.tally(variants, 1)
}

func (t *trialRunner) Confirm(call, trials int) (before, after blame.Tally, err error) {
	variants := []scenarios.Variant{t.cutAt(call), t.cutAt(call + 1)}
	tallies, err := t.tally(variants, trials)
	if err != nil {
		return before, after, err
	}
	t.confirming = variants
	t.freshTrials = trials
	return tallies[0], tallies[1], nil
}

func (t *trialRunner) stage(variants []scenarios.Variant, trials int) (*scenarios.Scenario, *job) {
	s := *t.scenario
	s.Name += "-" + blameCommand
	s.Hypothesis = ""
	s.Notes = t.notes()
	s.Variants = variants
	s.Trials = trials
	s.Limits.Calls = new(max(t.finding.Budget.LiveCalls-t.finding.LiveCalls, 0))
	if s.Limits.Cost != nil {
		s.Limits.Cost = new(max(*s.Limits.Cost-t.finding.Spent, 0))
	}
	var sources []dispatch.Source
	for _, log := range slices.Concat(t.reused, t.journals) {
		sources = append(sources, log)
	}
	return &s, &job{command: blameCommand, options: t.base.options, sources: sources, repeats: t.journal, offer: t.base.offer}
}

// tally runs a stage. It returns what has ended even if that stopped.
func (t *trialRunner) tally(variants []scenarios.Variant, trials int) ([]blame.Tally, error) {
	s, j := t.stage(variants, trials)
	defer j.close()
	run, err := t.kept.probe(t.ctx, s, j)
	if err != nil {
		return nil, err
	}
	t.finding.LiveCalls += run.Totals.LiveCalls
	t.finding.Spent += run.Totals.Spent
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	t.journals = append(t.journals, journal)
	tallies := make([]blame.Tally, len(variants))
	stop := run.StopReason
	for _, id := range journal.Forks() {
		fork, err := journal.Fork(id)
		if err != nil {
			return nil, err
		}
		tally := &tallies[slices.IndexFunc(variants, func(v scenarios.Variant) bool { return v.Name == id.Variant || id.Phase == rundata.Warmup })]
		switch {
		case fork.Status == runs.Stopped:
			stop = cmp.Or(stop, fork.Error)
		case id.Phase != rundata.Main:
		case fork.Passed == nil:
			t.finding.Errors++
			t.firstError = cmp.Or(t.firstError, fork.Error)
		case *fork.Passed:
			tally.Passed++
			tally.Trials++
		default:
			tally.Trials++
		}
	}
	if rundata.KindOf(run.StopKind, run.StopReason) == rundata.AtCallCap {
		stop = "the budget of live calls is spent; raise --max-calls"
	}
	// A curve of the few trials that ended would pass for the truth.
	if stop == "" && 2*run.Totals.Errored > run.Totals.Planned {
		stop = "most trials end in an error: " + t.firstError
	}
	if stop != "" {
		return tallies, &stopError{stop}
	}
	return tallies, nil
}

// store ends the search's run, and returns the search's error or its own.
func (t *trialRunner) store(err error) error {
	if stop, ok := errors.AsType[*stopError](err); ok {
		t.finding.Note = stop.reason
		t.finding.Run = t.kept.writer.ID
		defer t.kept.end(true)
		return blame.Store(&t.kept.writer.Run, t.finding)
	}
	if err == nil {
		err = t.conclude()
	}
	t.kept.end(err != nil)
	if err != nil {
		return fmt.Errorf("%w; the answers so far are kept, for `--reuse %s`", err, t.kept.writer.ID)
	}
	return nil
}

// conclude stores the fork beside the last fresh trials, all from answers that the search has.
func (t *trialRunner) conclude() error {
	s, j := t.stage(append([]scenarios.Variant{t.original()}, t.confirming...), max(t.freshTrials, 1))
	defer j.close()
	run, err := t.kept.conclude(t.ctx, s, j, nil, t.journals)
	if err != nil {
		return err
	}
	f := t.finding
	f.Run = run.ID
	f.LiveCalls += run.Totals.LiveCalls
	f.Spent += run.Totals.Spent
	if err := t.quoteAnswers(run); err != nil {
		return err
	}
	return blame.Store(run, f)
}

// quoteAnswers gives the finding the lost answer, and one from the fresh trials that went on to pass.
func (t *trialRunner) quoteAnswers(run *runs.Run) error {
	f := t.finding
	if f.Call == nil {
		return nil
	}
	f.Lost = answerText(t.journal, t.fork, *f.Call)
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	for trial := 1; trial <= t.freshTrials && (f.Saved == "" || f.Saved == f.Lost); trial++ {
		fork, err := journal.Fork(mainFork(t.confirming[0].Name, t.scenario.Cases[0], trial))
		if err != nil {
			return err
		}
		if fork != nil && fork.Passed != nil && *fork.Passed {
			f.Saved = answerText(journal, fork, *f.Call)
		}
	}
	return nil
}

// answerText is what a model wrote in answer to a fork's call, with a line for each tool that it asked for.
func answerText(journal *rundata.Log, fork *rundata.Fork, number int) string {
	i := slices.Index(fork.Numbers(), number)
	if i < 0 {
		return ""
	}
	request, _ := journal.Request(fork.Calls[i].Hash)
	answer, _, _ := journal.Answer(fork.Key(fork.Calls[i]))
	endpoint, _ := apis.At(request.Path)
	if endpoint == nil {
		return ""
	}
	reply, err := endpoint.Answer(answer.Status, answer.Body, rules.Of(journal.Header.Identity))
	if err != nil {
		return err.Error()
	}
	lines := []string{reply.Text}
	for _, call := range reply.ToolCalls {
		lines = append(lines, call.Name+" "+call.Arguments)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
