package gate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/forklab/forklab/internal/runs/rundata"
)

// script is a fork's stimuli, by their ids, and its expectations.
type script struct {
	id           rundata.ForkID
	stimuli      []string
	expectations []*expectation
}

// expectation is a result with its place in the script.
type expectation struct {
	rundata.Expectation
	index int
	// stimulus is empty, and position zero, for one over the whole fork.
	stimulus string
	position int
}

func scriptOf(fork *rundata.Fork) *script {
	s := &script{id: fork.ForkID}
	places := map[int]expectation{}
	for _, step := range fork.Steps {
		if step.Digest == "" {
			continue
		}
		// The turns of a dialogue are one stimulus, however many there were.
		if len(s.stimuli) == 0 || s.stimuli[len(s.stimuli)-1] != step.StimulusID {
			s.stimuli = append(s.stimuli, step.StimulusID)
		}
		places[step.Step] = expectation{stimulus: step.StimulusID, position: len(s.stimuli)}
	}
	for i, result := range fork.Expectations {
		e := places[result.Step]
		e.Expectation = result
		e.index = i
		s.expectations = append(s.expectations, &e)
	}
	return s
}

func (e *expectation) title(phase string) string {
	title := e.Kind
	if e.Name != "" {
		title = e.Name + " (" + e.Kind + ")"
	}
	if e.stimulus != "" {
		title += " at " + e.stimulus
	}
	if phase == rundata.Warmup {
		title += " of the warm-up"
	}
	return title
}

func (e *expectation) weight() float64 { return *cmp.Or(e.Weight, new(1.0)) }

func (s *script) hasDigests() bool {
	return !slices.ContainsFunc(s.expectations, func(e *expectation) bool { return e.Digest == "" })
}

func (s *script) forgetDigests() {
	for _, e := range s.expectations {
		e.Digest = ""
	}
}

func (s *script) digestFrom(written Written) error {
	if len(s.expectations) == 0 {
		return nil
	}
	digests, err := written(s.id)
	if err != nil {
		return err
	}
	for _, e := range s.expectations {
		rest := digests[e.stimulus]
		if len(rest) == 0 {
			return errors.New("the recording has no digests of them, and expectations that its scenario lacked")
		}
		e.Digest = rest[0]
		digests[e.stimulus] = rest[1:]
	}
	return nil
}

// pair is an expectation on both sides, or on one. how is empty if it is unchanged.
type pair struct {
	before, now *expectation
	how         string
}

// pairExpectations finds each expectation's counterpart, the closest likenesses first.
func pairExpectations(before, now *script) (pairs []pair) {
	// Giving an expectation a name adds a metric, and changes nothing.
	alike := func(x, y *expectation) bool {
		return x.Kind == y.Kind && x.Digest == y.Digest && x.weight() == y.weight() && (x.Name == y.Name || x.Name == "")
	}
	// Stimuli that were added or removed renumber those after them.
	grown := len(now.stimuli) - len(before.stimuli)
	near := func(x, y *expectation) bool {
		shift := y.position - x.position
		return x.stimulus == y.stimulus || x.position > 0 && y.position > 0 && shift >= min(grown, 0) && shift <= max(grown, 0)
	}
	likenesses := []struct {
		how   string
		holds func(x, y *expectation) bool
	}{
		{"", func(x, y *expectation) bool { return alike(x, y) && x.Name == y.Name && x.stimulus == y.stimulus }},
		{"", func(x, y *expectation) bool { return alike(x, y) && near(x, y) }},
		{Moved, alike},
		{Changed, func(x, y *expectation) bool { return x.Name == y.Name && x.Kind == y.Kind && near(x, y) }},
		{Changed, func(x, y *expectation) bool { return x.Name == y.Name && near(x, y) }},
	}
	left := before.expectations
	right := slices.Clone(now.expectations)
	for _, likeness := range likenesses {
		var unpaired []*expectation
		for _, x := range left {
			i := slices.IndexFunc(right, func(y *expectation) bool { return likeness.holds(x, y) })
			if i < 0 {
				unpaired = append(unpaired, x)
				continue
			}
			pairs = append(pairs, pair{x, right[i], likeness.how})
			right = slices.Delete(right, i, i+1)
		}
		left = unpaired
	}
	for _, x := range left {
		pairs = append(pairs, pair{before: x, how: Removed})
	}
	for _, y := range right {
		pairs = append(pairs, pair{now: y, how: Added})
	}
	return pairs
}

// additions has, for each fork, the indexes of the expectations that the baseline lacks.
type additions map[rundata.ForkID][]int

// remove scores a fork without its added expectations.
func (a additions) remove(fork *rundata.Fork) {
	added := a[fork.ForkID]
	if added == nil {
		return
	}
	var kept []rundata.Expectation
	for i, e := range fork.Expectations {
		if !slices.Contains(added, i) {
			kept = append(kept, e)
		}
	}
	fork.Expectations = kept
	fork.Score, fork.Passed = rundata.Score(kept)
}
