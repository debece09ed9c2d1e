package harness

import (
	"cmp"
	"context"
	"slices"

	"github.com/forklab/forklab/internal/base/rules"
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
	scenario *scenarios.Scenario
	trials   int
	// base has the options, and holds the recording and the reused runs open.
	base      *job
	recording *rundata.Log
	reused    []*rundata.Log
	// independent serves the recording of an `independent` scenario.
	independent []dispatch.Source
	kept        *searchRun
	// journals are those of the stages that paid for something.
	journals []*rundata.Log
	// stored is the run of the last stage, once there is one.
	stored *runs.Run

	maxCalls, liveCalls int
	spent               float64
}

// newProber returns a prober to close even after an error.
func newProber(l Lab, s *scenarios.Scenario, q causes.Question, variant string) (p *prober, err error) {
	options := Options{Calls: cmp.Or(Calls(q.Calls), Auto), Jobs: q.Jobs, Reuse: q.Reuse, Offer: q.Offer}
	p = &prober{scenario: s, base: &job{options: options}, trials: cmp.Or(q.Trials, min(s.Trials, mostSearchTrials))}
	if err := refuseCopies(q.Reuse); err != nil {
		return p, err
	}
	if options.Calls != Live {
		if err := p.base.useRecording(s, false); err != nil {
			return p, err
		}
		p.recording = p.base.reference
	}
	if p.recording != nil {
		p.base.rules = rules.Of(p.recording.Header.Identity)
	}
	if p.recording != nil && s.Independent {
		p.independent = []dispatch.Source{ownAnswers{p.recording, variant}, ownAnswers{p.recording, q.Against}}
	}
	if q.Reuse != nil {
		p.reused, err = p.base.openReused(q.Reuse.Dir)
	}
	p.base.offer = l.newOffer(options, s.Name, s.Name+whySuffix)
	return p, err
}

func (p *prober) close() {
	for _, log := range p.journals {
		log.Close()
	}
	p.base.close()
}

// sources serve a stage whose variants the search knows by other names.
func (p *prober) sources(names map[string]string) (sources []dispatch.Source) {
	for _, log := range slices.Concat(p.reused, []*rundata.Log{p.recording}, p.journals) {
		if log != nil {
			sources = append(sources, renamed{log, names})
		}
	}
	return append(sources, p.independent...)
}

// renamed finds a variant's own answers under the name that it had when it earned them.
type renamed struct {
	*rundata.Log
	names map[string]string
}

func (r renamed) Answer(key tape.Key) (tape.Answer, bool, error) {
	key.Variant = cmp.Or(r.names[key.Variant], key.Variant)
	return r.Log.Answer(key)
}

// ownAnswers serves what one variant of an `independent` scenario recorded to all its candidates.
type ownAnswers struct {
	recording *rundata.Log
	variant   string
}

// Variants keeps an answer to a masked request for the variant that earned it.
func (o ownAnswers) Variants() []string { return []string{o.variant} }

func (o ownAnswers) Answer(key tape.Key) (tape.Answer, bool, error) {
	if key.Variant != "" {
		return tape.Answer{}, false, nil
	}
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
		return 2 * max(fork.ModelCalls(), 1)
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
	cut, j := p.stage(row, variants, p.trials, nil)
	run, err := p.kept.probe(ctx, cut, j)
	if err != nil {
		return nil, err
	}
	results, err := p.outcomesOf(run, cut)
	for _, result := range results {
		if err == nil && result.stop != "" {
			err = &stopError{result.stop}
		}
	}
	return results, err
}

// conclude runs the stage that is stored. names has what the search called its variants.
func (p *prober) conclude(ctx context.Context, row scenarios.Case, variants []scenarios.Variant, trials int, names map[string]string) ([]outcomes, error) {
	cut, j := p.stage(row, variants, trials, names)
	run, err := p.kept.conclude(ctx, cut, j, names, p.journals)
	if err != nil {
		return nil, err
	}
	p.stored = run
	return p.outcomesOf(run, cut)
}

func (p *prober) stage(row scenarios.Case, variants []scenarios.Variant, trials int, names map[string]string) (*scenarios.Scenario, *job) {
	cut := *p.scenario
	cut.Name, cut.Hypothesis, cut.Cases, cut.Variants, cut.Trials = cut.Name+whySuffix, "", []scenarios.Case{row}, variants, trials
	cut.Independent, cut.Limits.Calls = false, new(max(p.maxCalls-p.liveCalls, 0))
	if cut.Limits.Cost != nil {
		cut.Limits.Cost = new(max(*cut.Limits.Cost-p.spent, 0))
	}
	return &cut, &job{command: whyCommand, options: p.base.options, sources: p.sources(names), repeats: p.recording, offer: p.base.offer}
}

// outcomesOf also counts what a stage paid, and keeps its answers for the next.
func (p *prober) outcomesOf(run *runs.Run, s *scenarios.Scenario) ([]outcomes, error) {
	p.liveCalls, p.spent = p.liveCalls+run.Totals.LiveCalls, p.spent+run.Totals.Spent
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	if run.Totals.LiveCalls > 0 {
		p.journals = append(p.journals, journal)
	} else {
		defer journal.Close()
	}
	results := make([]outcomes, len(s.Variants))
	for i, v := range s.Variants {
		o := &results[i]
		o.passed = make([]*bool, s.Trials)
		for trial := range s.Trials {
			switch fork, err := journal.Fork(mainFork(v.Name, s.Cases[0], trial+1)); {
			case err != nil:
				return nil, err
			case fork == nil || fork.Status == runs.Stopped:
				o.stop = p.stopReason(run)
			case fork.Status == runs.Error:
				o.failure = cmp.Or(o.failure, fork.Error)
			default:
				o.passed[trial] = fork.Passed
			}
		}
	}
	return results, nil
}

func (p *prober) stopReason(run *runs.Run) string {
	switch {
	case run.StopReason == "" && p.base.options.Calls == Recorded:
		return "the recording has no answer to a request; allow live calls with --calls auto"
	case p.liveCalls >= p.maxCalls && rundata.KindOf(run.StopKind, run.StopReason) == rundata.AtCallCap:
		return "the budget of live calls is spent; raise --max-calls, and limits.calls if the scenario sets it"
	}
	return cmp.Or(run.StopReason, "a fork was stopped")
}
