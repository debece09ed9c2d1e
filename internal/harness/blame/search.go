package blame

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forklab/forklab/internal/harness/causes"
)

const (
	// scanPoints is about how many calls, evenly spaced, get a trial at first.
	scanPoints = 24
	// narrowingTrials go, a round at a time, where they tell most, until one answer has a share of sure.
	narrowingTrials = 72
	round           = 4
	sure            = 0.96
	// A fall is tried on firstLook fresh trials at each side, and on lastLook in all if that leaves it open.
	firstLook = 10
	lastLook  = 40
	// negligible is the fall that a confirmed one must be shown to exceed. It is above
	// the 0.1 that is promised, which pays for two looks at each of two candidates.
	negligible = 0.15
	// A loss is called spread only if it is unlikely that one call lost this much.
	largeFall  = 0.45
	candidates = 2
)

// A Lab runs branches of the failed fork. A trial that ended in an error counts in no tally.
type Lab interface {
	// Try runs one new trial at each of some calls.
	Try(calls []int) ([]Tally, error)
	// Confirm returns the first trials of a series at a call, and of one at the next. No other trial is among them.
	Confirm(call, trials int) (before, after Tally, err error)
}

// Plan returns the budget for a fork with some calls, if no trial were longer than the fork.
func Plan(calls int) Budget {
	trials := calls + firstLook + 4 + narrowingTrials
	fresh := candidates * 2 * lastLook
	return Budget{Trials: trials, FreshTrials: fresh, LiveCalls: (trials + fresh) * calls}
}

type search struct {
	lab     Lab
	finding *Finding
	// tallies has one for each call, and a last one for branches that keep every call.
	tallies []Tally
	random  *rand.Rand
	belief  belief
	// left counts the narrowing trials that may still be run.
	left int
}

// Search fills in a finding that has its Calls. It leaves the curve so far even after an error.
func Search(lab Lab, finding *Finding) error {
	s := &search{lab: lab, finding: finding, tallies: make([]Tally, finding.Calls+1), random: rand.New(rand.NewPCG(1, 1)), left: narrowingTrials}
	finding.Conclusion = causes.Stopped
	defer s.drawCurve()
	if err := s.scan(); err != nil {
		return err
	}
	var tried []int
	for s.anyPassed() && len(tried) < candidates {
		call, err := s.narrow()
		if err != nil {
			return err
		}
		if call == 0 || slices.Contains(tried, call) {
			break
		}
		tried = append(tried, call)
		if err := s.confirm(call); err != nil || finding.Conclusion == causes.Confirmed {
			return err
		}
	}
	s.excuse()
	return nil
}

func (s *search) try(calls []int) error {
	results, err := s.lab.Try(calls)
	for i, result := range results {
		s.add(calls[i], result)
	}
	return err
}

func (s *search) add(call int, result Tally) {
	s.tallies[call-1].Passed += result.Passed
	s.tallies[call-1].Trials += result.Trials
}

func (s *search) anyPassed() bool {
	return slices.ContainsFunc(s.tallies, func(t Tally) bool { return t.Passed > 0 })
}

// scan looks everywhere, since the chance may fall and rise. Where nothing passes, it leaves out no call.
func (s *search) scan() error {
	end := len(s.tallies)
	calls := []int{1, end, end, end}
	stride := (end + scanPoints - 2) / scanPoints
	for call := end - 1; call > 1; call -= stride {
		calls = append(calls, call)
	}
	if err := s.try(calls); err != nil || s.anyPassed() {
		return err
	}
	rest := slices.Repeat([]int{1}, firstLook-1)
	for call := 2; call < end; call++ {
		if !slices.Contains(calls, call) {
			rest = append(rest, call)
		}
	}
	return s.try(rest)
}

// narrow returns the call that is most likely to blame, or 0 if it is likely that none is.
func (s *search) narrow() (int, error) {
	for {
		s.belief = believe(s.tallies, s.random)
		shares := s.belief.shares()
		if slices.Max(shares) >= sure || s.left <= 0 {
			if shares[0] > 0.8 {
				return 0, nil
			}
			return 1 + slices.Index(shares[1:], slices.Max(shares[1:])), nil
		}
		s.left -= round
		if err := s.try(s.nextRound(shares)); err != nil {
			return 0, err
		}
	}
}

// nextRound prefers late calls a little, since their trials are short.
func (s *search) nextRound(shares []float64) (calls []int) {
	weights := make([]float64, len(s.tallies))
	for i := range weights {
		cost := float64(len(weights)-i) + float64(len(weights))/4
		weights[i] = math.Pow(s.belief.information(i+1, shares)/math.Sqrt(cost), 4)
	}
	for range round {
		calls = append(calls, 1+draw(weights, s.random))
	}
	return calls
}

func (s *search) confirm(call int) error {
	// It stands as unconfirmed only if the fresh trials are cut off.
	s.finding.Conclusion = causes.Unconfirmed
	s.finding.Call = &call
	var fall Fall
	for _, trials := range []int{firstLook, lastLook} {
		before, after, err := s.lab.Confirm(call, trials)
		if err != nil {
			return err
		}
		fall = newFall(call, before, after)
		// The first look asks for more, since there is a second.
		if fall.Lo > 2*negligible || fall.Effect <= negligible {
			break
		}
	}
	s.add(call, fall.Before)
	s.add(call+1, fall.After)
	s.finding.Fall = &fall
	if fall.Lo > negligible {
		s.finding.Conclusion = causes.Confirmed
		return nil
	}
	s.finding.Conclusion = causes.Stopped
	s.finding.Call = nil
	return nil
}

// excuse says why no call is blamed.
func (s *search) excuse() {
	f := s.finding
	s.belief = believe(s.tallies, s.random)
	f.Conclusion = causes.NoFlip
	switch {
	case s.tallies[f.Calls].Passed > 0, f.Fall != nil && f.Fall.Effect >= leastFall, s.tallies[0].Trials == 0:
		f.Conclusion = causes.TooNoisy
		f.Reason = Noisy
	case s.belief.chanceAt(1) < leastFall:
		f.Reason = FailsFromStart
	case s.belief.shareFalling(largeFall) > 0.25:
		f.Conclusion = causes.TooNoisy
		f.Reason = Noisy
	default:
		f.Reason = Spread
	}
}

func (s *search) drawCurve() {
	s.finding.Curve = []Point{}
	for i, tally := range s.tallies {
		if tally.Trials > 0 {
			interval := tally.interval()
			s.finding.Curve = append(s.finding.Curve, Point{Call: i + 1, Tally: tally, Lo: interval.Lo, Hi: interval.Hi})
		}
	}
}
