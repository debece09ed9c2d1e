package harness

import (
	"cmp"
	"context"
	"os"

	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// stopError is why a search cannot go on, such as a spent budget.
type stopError struct{ reason string }

func (e *stopError) Error() string { return e.reason }

// prober runs altered variants of one case. Each run is answered by the
// recording and by the runs before it, so no request is paid for twice.
type prober struct {
	lab, scratch Lab
	scenario     *scenarios.Scenario
	options      Options
	trials       int
	recording    *rundata.Log
	sources      []dispatch.Source
	journals     []*rundata.Log

	maxCalls, liveCalls int
	spent               float64
}

func newProber(l Lab, s *scenarios.Scenario, q causes.Question, variant string) (*prober, error) {
	p := &prober{lab: l, scratch: l, scenario: s, options: Options{Calls: cmp.Or(Calls(q.Calls), Auto), Jobs: q.Jobs}, trials: cmp.Or(q.Trials, min(s.Trials, mostSearchTrials))}
	if p.options.Calls != Live {
		j := &job{}
		if err := j.useRecording(s, false); err != nil {
			return nil, err
		}
		p.recording, p.sources = j.reference, j.sources
	}
	if p.recording != nil && s.Independent {
		p.sources = append(p.sources, ownAnswers{p.recording, variant}, ownAnswers{p.recording, q.Against})
	}
	var err error
	p.scratch.Store.Dir, err = os.MkdirTemp("", "forklab-why-")
	return p, err
}

func (p *prober) close() {
	for _, log := range append(p.journals, p.recording) {
		log.Close()
	}
	_ = os.RemoveAll(p.scratch.Store.Dir)
}

// ownAnswers serves what one variant of an `independent` scenario recorded to all its candidates.
type ownAnswers struct {
	recording *rundata.Log
	variant   string
}

func (o ownAnswers) Answer(key tape.Key) (tape.Answer, bool, error) {
	own := key
	own.Variant = o.variant
	answer, ok, err := o.recording.Answer(own)
	answer.Key = key
	return answer, ok, err
}

// recordedFork is a hint only, so an entry that cannot be read counts as none.
func (p *prober) recordedFork(id rundata.ForkID) *rundata.Fork {
	if p.recording == nil {
		return nil
	}
	fork, _ := p.recording.Fork(id)
	return fork
}

func (p *prober) recordedOutcome(variant string, row scenarios.Case) (passed, known bool) {
	if fork := p.recordedFork(mainFork(variant, row, 1)); fork != nil && fork.Passed != nil {
		return *fork.Passed, true
	}
	return false, false
}

// callsPerFork allows twice what a fork is expected to need: what it recorded, or a guess from its script.
func (p *prober) callsPerFork(variant string, row scenarios.Case) (calls int) {
	s := p.scenario
	if fork := p.recordedFork(mainFork(variant, row, 1)); fork != nil && s.Setup == nil {
		return 2 * max(len(fork.Calls), 1)
	}
	stimuli, _ := stimuliOf(s, row)
	if s.Warmup != nil {
		warmup, _ := stimuliOf(s.Warmup, s.Warmup.Cases[0])
		stimuli = append(stimuli, warmup...)
	}
	perStep := max(len(s.Kind.Spec().Roles), 1)
	for _, stimulus := range stimuli {
		calls += countKind(stimulus.Expect, "judge")
		switch {
		case stimulus.Kind == scenarios.Converse:
			calls += (perStep + 1) * stimulus.Dialogue.MaxTurns
		case stimulus.Kind == minds.Say || s.Mind.Name != "chat":
			calls += perStep
		}
	}
	return 2 * (calls + countKind(s.Expect, "judge"))
}

// outcomes are one variant's trials. A trial that was not scored is nil.
type outcomes struct {
	passed []*bool
	// failure and stop are the first reasons why a fork failed, or was stopped.
	failure, stop string
}

func (o outcomes) count(passed bool) int {
	return len(filter(o.passed, func(p *bool) bool { return p != nil && *p == passed }))
}

func (o outcomes) scored() int { return o.count(true) + o.count(false) }

func (o outcomes) passes() bool { return o.count(true) > o.count(false) }

// isSteady asks that two trials in three agree.
func (o outcomes) isSteady() bool { return 3*o.count(o.passes()) >= 2*len(o.passed) }

func (o outcomes) from(skipped int) outcomes { return outcomes{passed: o.passed[skipped:]} }

func (p *prober) probe(ctx context.Context, row scenarios.Case, variants []scenarios.Variant) ([]outcomes, error) {
	_, results, err := p.play(ctx, p.scratch, row, variants, p.trials)
	for _, result := range results {
		if err == nil && result.stop != "" {
			err = &stopError{result.stop}
		}
	}
	return results, err
}

func (p *prober) play(ctx context.Context, l Lab, row scenarios.Case, variants []scenarios.Variant, trials int) (*runs.Run, []outcomes, error) {
	cut := *p.scenario
	cut.Name, cut.Hypothesis, cut.Cases, cut.Variants, cut.Trials = cut.Name+"-why", "", []scenarios.Case{row}, variants, trials
	cut.Independent, cut.Limits.Calls = false, new(max(p.maxCalls-p.liveCalls, 0))
	if cut.Limits.Cost != nil {
		cut.Limits.Cost = new(max(*cut.Limits.Cost-p.spent, 0))
	}
	run, err := l.execute(ctx, &cut, &job{command: "why", options: p.options, sources: p.sources, repeats: p.recording})
	if err != nil {
		return nil, nil, err
	}
	p.liveCalls, p.spent = p.liveCalls+run.Totals.LiveCalls, p.spent+run.Totals.Spent
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, nil, err
	}
	if run.Totals.LiveCalls > 0 {
		p.journals, p.sources = append(p.journals, journal), append(p.sources, journal)
	} else {
		defer journal.Close()
	}
	results := make([]outcomes, len(variants))
	for i, v := range variants {
		o := &results[i]
		o.passed = make([]*bool, trials)
		for trial := range trials {
			switch fork, err := journal.Fork(mainFork(v.Name, row, trial+1)); {
			case err != nil:
				return nil, nil, err
			case fork == nil || fork.Status == runs.Stopped:
				o.stop = p.stopReason(run)
			case fork.Status == runs.Error:
				o.failure = cmp.Or(o.failure, fork.Error)
			default:
				o.passed[trial] = fork.Passed
			}
		}
	}
	return run, results, nil
}

func (p *prober) stopReason(run *runs.Run) string {
	switch {
	case run.StopReason == "" && p.options.Calls == Recorded:
		return "the recording has no answer to a request; allow live calls with --calls auto"
	case p.liveCalls >= p.maxCalls && rundata.KindOf(run.StopKind, run.StopReason) == rundata.AtCallCap:
		return "the budget of live calls is spent; raise --max-calls, and limits.calls if the scenario sets it"
	}
	return cmp.Or(run.StopReason, "a fork was stopped")
}
