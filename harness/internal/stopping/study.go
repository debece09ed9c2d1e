package stopping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Study gathers the scores of a scenario whose cases are shuffled, and applies the rule to them.
type Study struct {
	scenario      *scenarios.Scenario
	units, rounds []unit
	// weights are those of each case's forks, scaled so that the heaviest unit has 1.
	weights               []float64
	caseIndex, variantsAt map[string]int

	mutex    sync.Mutex
	outcomes [][]outcome
}

// outcome is how a fork ended. Its zero value is that of one that has not.
type outcome struct {
	score                 float64
	ended, done, isScored bool
}

// New starts a study with no scores.
func New(s *scenarios.Scenario) (*Study, error) {
	study := &Study{
		scenario: s, units: unitsOf(s), outcomes: make([][]outcome, len(s.Variants)),
		caseIndex: make(map[string]int, len(s.Cases)), variantsAt: map[string]int{},
	}
	study.rounds = roundsOf(study.units)
	for i, v := range s.Variants {
		study.variantsAt[v.Name] = i
	}
	for i, c := range s.Cases {
		study.caseIndex[c.ID] = i
		weight, err := weightOf(s, c)
		if err != nil {
			return nil, err
		}
		study.weights = append(study.weights, weight)
	}
	study.scaleWeights()
	return study, nil
}

// weightOf is how much a fork of the case counts in `diff`.
func weightOf(s *scenarios.Scenario, c scenarios.Case) (weight float64, err error) {
	script, err := s.Script(c, 1)
	expectations := slices.Clone(script.Expect)
	for _, stimulus := range script.Stimuli {
		expectations = append(expectations, stimulus.Expect...)
	}
	for _, e := range expectations {
		if e.Weight == nil {
			weight++
		} else {
			weight += *e.Weight
		}
	}
	if weight > 0 && s.ScoreBy != "expectation" {
		weight = 1
	}
	return weight, err
}

func (s *Study) scaleWeights() {
	heaviest, fork := 0.0, 0
	for _, u := range s.units {
		weight := 0.0
		for ; fork < u.end; fork++ {
			weight += s.weights[fork/s.scenario.Trials]
		}
		heaviest = max(heaviest, weight)
	}
	for i, weight := range s.weights {
		if weight > 0 {
			s.weights[i] = weight / heaviest
		}
	}
}

// Begin releases the first round, or says why the rule could decide nothing.
func (s *Study) Begin(margin float64) (*runs.Sequence, error) {
	switch {
	case len(s.scenario.Variants) < 2:
		return nil, errors.New("--until-decided compares variants with the first, and there is only one; add a variant, or leave the flag out")
	case slices.Max(s.weights) == 0:
		return nil, errors.New("--until-decided compares scores, and nothing here has one; add an expectation, or leave the flag out")
	case len(s.units) < 2:
		return nil, errors.New("--until-decided needs independent cases, and these are one cluster or one trial; add cases or trials, or leave the flag out")
	}
	sequence := &runs.Sequence{Margin: margin, Cases: len(s.scenario.Cases)}
	for _, v := range s.scenario.Variants {
		sequence.Variants = append(sequence.Variants, s.extended(runs.Standing{Variant: v.Name}))
	}
	return sequence, nil
}

// Repeat releases at once what an earlier run did. A variant that it lacked goes as far as its baseline.
func (s *Study) Repeat(earlier *runs.Sequence) (*runs.Sequence, error) {
	sequence := &runs.Sequence{Margin: earlier.Margin, Cases: len(s.scenario.Cases)}
	for _, v := range s.scenario.Variants {
		standing := runs.Standing{Variant: v.Name}
		if at := slices.IndexFunc(earlier.Variants, func(was runs.Standing) bool { return was.Variant == v.Name }); len(earlier.Variants) > 0 {
			standing.Last = earlier.Variants[max(at, 0)].Last
		}
		for _, u := range s.units {
			if u.place <= standing.Last || strings.HasPrefix(u.place, standing.Last) {
				standing.Released = u.end
			}
		}
		if standing.Released == 0 {
			return nil, fmt.Errorf("the variant %s was decided before it reached any of these cases; leave out --limit and --sample, or record again", v.Name)
		}
		sequence.Variants = append(sequence.Variants, standing)
	}
	return sequence, nil
}

// extended adds the next round, if there is one.
func (s *Study) extended(standing runs.Standing) runs.Standing {
	next := slices.IndexFunc(s.rounds, func(last unit) bool { return last.end > standing.Released })
	if next < 0 {
		return standing
	}
	standing.Released = s.rounds[next].end
	standing.Last = s.rounds[next].place
	if next == len(s.rounds)-1 {
		standing.Last = ""
	}
	return standing
}

// See notes how a fork ended. Many goroutines may call it.
func (s *Study) See(fork *rundata.Fork) {
	variant, isPlanned := s.variantsAt[fork.Variant]
	if !isPlanned || fork.Phase != rundata.Main || fork.Status != runs.Done && fork.Status != runs.Error {
		return
	}
	seen := outcome{ended: true, done: fork.Status == runs.Done, isScored: fork.Score != nil}
	if seen.isScored {
		seen.score = *fork.Score
	}
	at := s.caseIndex[fork.Case]*s.scenario.Trials + fork.Trial - 1
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if missing := at + 1 - len(s.outcomes[variant]); missing > 0 {
		s.outcomes[variant] = append(s.outcomes[variant], make([]outcome, missing)...)
	}
	s.outcomes[variant][at] = seen
}

// HasEnded reports whether every released fork has.
func (s *Study) HasEnded(sequence *runs.Sequence) bool {
	for i, standing := range sequence.Variants {
		seen := s.outcomes[i]
		if len(seen) < standing.Released || slices.ContainsFunc(seen[:standing.Released], func(o outcome) bool { return !o.ended }) {
			return false
		}
	}
	return true
}

// Judged returns a sequence whose forks have all ended, with its intervals and verdicts.
func (s *Study) Judged(sequence runs.Sequence) *runs.Sequence {
	sequence.Variants = slices.Clone(sequence.Variants)
	pairs := len(sequence.Variants) - 1
	for i := 1; i <= pairs; i++ {
		standing := &sequence.Variants[i]
		interval := s.draws(i, min(standing.Released, sequence.Variants[0].Released)).AnyTime(stats.Alpha / float64(pairs))
		standing.Lo = &interval.Lo
		standing.Hi = &interval.Hi
		standing.Verdict = verdict(interval, sequence.Margin)
	}
	return &sequence
}

// Next releases another round to the undecided variants and the baseline. It returns nil if the run is over.
func (s *Study) Next(sequence runs.Sequence) *runs.Sequence {
	sequence.Variants = slices.Clone(sequence.Variants)
	grew := false
	for i, was := range sequence.Variants {
		if i == 0 || was.Verdict != "" {
			continue
		}
		sequence.Variants[i] = s.extended(was)
		grew = grew || sequence.Variants[i].Released > was.Released
		if sequence.Variants[i].Released > sequence.Variants[0].Released {
			sequence.Variants[0] = s.extended(sequence.Variants[0])
		}
	}
	if !grew {
		return nil
	}
	return &sequence
}

func verdict(interval stats.Interval, margin float64) string {
	switch {
	case interval.Lo > 0:
		return "better"
	case interval.Hi < 0:
		return "worse"
	case interval.Lo > -margin && interval.Hi < margin:
		return "equivalent"
	}
	return ""
}

// draws sums up a variant's first forks against the baseline's.
func (s *Study) draws(variant, forks int) stats.Draws {
	draws := stats.Draws{}
	fork := 0
	for _, u := range s.units {
		if u.end > forks {
			break
		}
		var draw stats.Draw
		for ; fork < u.end; fork++ {
			a, b := s.outcomes[0][fork], s.outcomes[variant][fork]
			if a.done && !a.isScored || b.done && !b.isScored {
				continue
			}
			weight := s.weights[fork/s.scenario.Trials]
			draw.Least += weight * (b.least() - a.most())
			draw.Most += weight * (b.most() - a.least())
			draw.Weight += weight
		}
		draws[draw]++
	}
	return draws
}

// A failed fork might have had any score, and a verdict must hold for all of them:
// else a variant that fails on the hard cases would look the better for it.
func (o outcome) least() float64 { return o.score }

func (o outcome) most() float64 {
	if o.done {
		return o.score
	}
	return 1
}
