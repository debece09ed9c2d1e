package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/scenarios"
)

const (
	mostSearchTrials   = 5
	defaultFreshTrials = 10
	// mostCasesProbed bounds the look for a case worth explaining.
	mostCasesProbed = 20
)

// inquiry is one question being answered.
type inquiry struct {
	*prober
	finding *causes.Finding
	variant scenarios.Variant
	// against is nil in a search among stimuli.
	against *scenarios.Variant
	row     scenarios.Case
	passes  bool
}

// Why searches by intervention for minimal sets of stimuli, or of settings,
// that flip a case's outcome. It stores one run, with the variant beside each set and all that was paid for.
// It serves `forklab why`, whose JSON is the way to use it from another program.
func (l Lab) Why(ctx context.Context, s *scenarios.Scenario, q causes.Question) (*causes.Finding, error) {
	in := &inquiry{finding: &causes.Finding{Scenario: s.Name, Against: q.Against, Causes: []causes.Cause{}, Rejected: []causes.Cause{}}}
	err := in.chooseVariants(s, q)
	if err != nil {
		return nil, err
	}
	in.prober, err = newProber(l, s, q, in.variant.Name)
	defer in.close()
	if err != nil {
		return nil, err
	}
	rows, err := in.suspects(q.Case)
	if err != nil {
		return nil, err
	}
	if err := in.setBudget(q, rows); err != nil {
		return nil, err
	}
	if q.Announce != nil {
		q.Announce(in.finding.Budget)
	}
	in.kept, err = l.startSearchRun(whyCommand, s, in.variant.Name, rows[0], in.base)
	if err != nil {
		return nil, err
	}
	in.row = rows[0]
	err = in.answer(ctx, rows)
	var stop *stopError
	if errors.As(err, &stop) {
		in.finding.Conclusion, in.finding.Note, err = causes.Stopped, stop.Error(), nil
	}
	in.finding.LiveCalls = in.liveCalls
	return in.finding, in.store(ctx, err)
}

// store ends the search's run, and returns the search's error or its own.
func (in *inquiry) store(ctx context.Context, err error) error {
	if err == nil && in.stored == nil && in.liveCalls > 0 {
		in.base.options.Calls = Recorded
		_, err = in.conclude(ctx, in.row, in.compared(), in.trials, nil)
	}
	// A stage's own run goes with the search, so there is none to resume.
	broken, isBroken := errors.AsType[*BrokenError](err)
	if isBroken {
		err = broken.Err
	}
	isWanted := in.stored == nil && (in.liveCalls > 0 || isBroken)
	in.kept.end(isWanted)
	switch {
	case isWanted:
		return fmt.Errorf("%w; the answers so far are kept, for `--reuse %s`", err, in.kept.writer.ID)
	case in.stored != nil:
		in.finding.Run = in.stored.ID
	}
	return err
}

func (in *inquiry) compared() []scenarios.Variant {
	if in.against == nil {
		return []scenarios.Variant{in.variant}
	}
	return []scenarios.Variant{in.variant, *in.against}
}

// nameOf gives a candidate the name that its answers go by. Under a mask that is one of its own,
// since a change that the mask hides must not get the answers of the variant as it was.
func (in *inquiry) nameOf(factors factorSet, set []int) string {
	switch {
	case len(in.scenario.Masks)+len(in.scenario.Ignore) == 0:
		return in.variant.Name
	case in.against != nil && len(set) == len(factors.names):
		return in.against.Name
	}
	changed := []string{in.finding.Against}
	for _, i := range slices.Sorted(slices.Values(set)) {
		changed = append(changed, factors.names[i])
	}
	return in.variant.Name + " as " + canon.Digest(changed...)
}

func (in *inquiry) chooseVariants(s *scenarios.Scenario, q causes.Question) error {
	var names []string
	for _, v := range s.Variants {
		names = append(names, v.Name)
	}
	for _, name := range []string{q.Variant, q.Against} {
		if name != "" && !slices.Contains(names, name) {
			return fmt.Errorf("%s has no variant %q; %s", s.Name, name, problem.Choose(name, names))
		}
	}
	i := slices.IndexFunc(names, func(name string) bool { return name != q.Against && (q.Variant == "" || name == q.Variant) })
	if i < 0 {
		return fmt.Errorf("%q cannot be explained against itself; name two variants of %s", q.Against, s.Name)
	}
	if in.variant, in.finding.Variant = s.Variants[i], names[i]; q.Against != "" {
		in.against = &s.Variants[slices.Index(names, q.Against)]
	}
	return nil
}

// suspects lists the cases to look at, starting with those that the recording suggests.
func (in *inquiry) suspects(id string) ([]scenarios.Case, error) {
	var ids []string
	var likely, others []scenarios.Case
	for _, row := range in.scenario.Cases {
		if ids = append(ids, row.ID); row.ID == id {
			return []scenarios.Case{row}, nil
		}
		if id != "" || len(likely) == mostCasesProbed {
			continue
		}
		passed, known := in.recordedOutcome(in.variant.Name, row)
		otherPassed, otherKnown := true, true
		if in.against != nil {
			otherPassed, otherKnown = in.recordedOutcome(in.against.Name, row)
		}
		if known && otherKnown && passed != otherPassed {
			likely = append(likely, row)
		} else {
			others = append(others, row)
		}
	}
	if id != "" {
		return nil, fmt.Errorf("%s has no case %q; %s", in.scenario.Name, id, problem.Choose(id, ids))
	}
	rows := append(likely, others...)
	return rows[:min(len(rows), mostCasesProbed)], nil
}

func (in *inquiry) setBudget(q causes.Question, rows []scenarios.Case) error {
	b, perFork := &in.finding.Budget, 0
	for _, row := range rows {
		factors, err := in.factors(row)
		if err != nil {
			return err
		}
		b.Factors, perFork = max(b.Factors, len(factors.names)), max(perFork, in.callsPerFork(in.variant.Name, row))
		if in.against != nil {
			perFork = max(perFork, in.callsPerFork(in.against.Name, row))
		}
	}
	b.Trials, b.FreshTrials = in.trials, cmp.Or(q.FreshTrials, defaultFreshTrials)
	b.Candidates = cmp.Or(q.MaxCandidates, causes.DefaultLimit(b.Factors))
	// Confirming takes the variant and each set found, of which there are seldom more than four.
	forks := (2*len(rows)+b.Candidates)*b.Trials + (1+min(b.Factors, 4))*b.FreshTrials
	b.LiveCalls = cmp.Or(q.MaxCalls, forks*perFork)
	if limit := in.scenario.Limits.Calls; limit != nil {
		b.LiveCalls = min(b.LiveCalls, *limit)
	}
	if in.base.options.Calls == Recorded {
		b.LiveCalls = 0
	}
	in.maxCalls = b.LiveCalls
	return nil
}

func (in *inquiry) answer(ctx context.Context, rows []scenarios.Case) error {
	f := in.finding
	if err := in.chooseCase(ctx, rows); err != nil || f.Conclusion != "" {
		return err
	}
	factors, err := in.factors(in.row)
	if err != nil {
		return err
	}
	search := causes.Search{Factors: len(factors.names), Limit: f.Budget.Candidates, Flips: func(set []int) (bool, error) { return in.flips(ctx, factors, set) }}
	sets, err := search.Run()
	f.Candidates, f.Budget.Factors = search.Tried(), search.Factors
	if errors.Is(err, causes.ErrLimit) {
		err = &stopError{fmt.Sprintf("the limit of %d candidates is reached; raise --max-candidates", search.Limit)}
	}
	switch {
	case err != nil && (len(sets) == 0 || !errors.As(err, new(*stopError))):
		return err
	case err != nil:
		f.Note = "there may be more causes, as the search stopped: " + err.Error()
	case len(sets) == 0:
		f.Conclusion = causes.NoFlip
		return nil
	}
	return in.confirm(ctx, factors, sets)
}

// chooseCase settles on the first case with something steady to explain, or else the first of all.
func (in *inquiry) chooseCase(ctx context.Context, rows []scenarios.Case) error {
	f, best := in.finding, -1
	f.Case = rows[0].ID
	for _, row := range rows {
		results, err := in.probe(ctx, row, in.compared())
		if err != nil {
			return err
		}
		own, other := results[0], results[len(results)-1]
		rank, conclusion, note := 4, "", ""
		switch {
		case own.failure != "" || other.failure != "":
			rank, conclusion, note = 0, causes.Stopped, "the case does not finish: "+cmp.Or(own.failure, other.failure)
		case own.scored() == 0:
			return fmt.Errorf("the case %s of %s has no expectation, so it has no outcome to explain; add one under `expect`", row.ID, in.scenario.Name)
		case !own.isSteady() || !other.isSteady():
			rank, conclusion, note = 2, causes.TooNoisy, "its trials disagree with each other"
		case in.against != nil && own.passes() == other.passes():
			rank, conclusion, note = 1, causes.NoFlip, "both variants have the same outcome"
		case in.against == nil && own.passes():
			rank = 3
		}
		if rank > best {
			best, in.row, in.passes = rank, row, own.passes()
			f.Case, f.Passed, f.Conclusion, f.Note = row.ID, own.count(true), conclusion, note
		}
		if best == 4 {
			break
		}
	}
	return nil
}

func (in *inquiry) flips(ctx context.Context, factors factorSet, set []int) (bool, error) {
	candidate, err := factors.change(set)
	if err == nil {
		_, err = in.scenario.Kind.Configure(candidate.Settings)
	}
	// Settings that are valid in each variant may not be when mixed.
	if err != nil {
		in.finding.Failed++
		return false, nil
	}
	candidate.Name = in.nameOf(factors, set)
	variants := []scenarios.Variant{candidate}
	// The two are one fork up to the first omission, so the candidate takes the variant's answers that far and no further.
	if in.against == nil && candidate.Name != in.variant.Name {
		variants = []scenarios.Variant{in.variant, candidate}
	}
	results, err := in.probe(ctx, in.row, variants)
	if err != nil {
		return false, err
	}
	result := results[len(results)-1]
	if result.failure != "" {
		in.finding.Failed++
	}
	return 2*result.count(!in.passes) > in.trials, nil
}

// confirm measures each set on trials that the search has not seen, since those that it has flatter its choice.
func (in *inquiry) confirm(ctx context.Context, factors factorSet, sets [][]int) error {
	f, variants := in.finding, []scenarios.Variant{in.variant}
	names := map[string]string{}
	for i, set := range sets {
		changed, err := factors.change(set)
		if err != nil {
			return err
		}
		changed.Name = "cause-" + strconv.Itoa(i+1)
		if name := in.nameOf(factors, set); name != in.variant.Name {
			names[changed.Name] = name
		}
		variants = append(variants, changed)
	}
	results, err := in.conclude(ctx, in.row, variants, in.trials+f.Budget.FreshTrials, names)
	if err != nil {
		return err
	}
	// Forks that failed for want of a model neither confirm nor refute.
	shortfall := ""
	for _, result := range results {
		if shortfall = cmp.Or(shortfall, result.stop); 2*result.from(in.trials).scored() <= f.Budget.FreshTrials {
			shortfall = cmp.Or(shortfall, result.failure)
		}
	}
	f.Conclusion = causes.TooNoisy
	for i, set := range sets {
		cause := causes.Cause{Set: i + 1}
		if shortfall != "" {
			cause.Measure(results[0].passed[:in.trials], results[i+1].passed[:in.trials], len(sets))
		} else {
			cause.Measure(results[0].from(in.trials).passed, results[i+1].from(in.trials).passed, len(sets))
			cause.Confirmed = cause.P <= stats.Alpha && cause.Effect < 0 == in.passes
		}
		for _, factor := range set {
			if cause.Name, cause.Text = factors.names[factor], factors.texts[factor]; cause.Confirmed || shortfall != "" {
				f.Causes, f.Conclusion = append(f.Causes, cause), causes.Confirmed
			} else {
				f.Rejected = append(f.Rejected, cause)
			}
		}
	}
	if shortfall != "" {
		f.Conclusion, f.Note = causes.Unconfirmed, cmp.Or(f.Note, "the fresh trials did not finish: "+shortfall)
	}
	return nil
}

func mainFork(variant string, row scenarios.Case, trial int) rundata.ForkID {
	return rundata.ForkID{Phase: rundata.Main, Variant: variant, Case: row.ID, Trial: trial}
}
