package reviewed

import "github.com/forklab/forklab/internal/base/stats"

// unitKey is a case, or in a run of one case a trial.
type unitKey struct {
	id    string
	trial int
}

// unit has the means over one case's forks of one variant.
type unit struct {
	stats.Unit
	key    unitKey
	passes float64
	// bias and agreement are over the forks of the random sample.
	bias, agreement float64
}

// side is one variant by one metric.
type side struct {
	name      string
	units     []unit
	places    map[unitKey]int
	confusion stats.Confusion
	// isGraded says that the scorer graded all its forks.
	isGraded bool
}

func (s study) sideOf(variant string, forks []grade) side {
	v := side{name: variant, places: map[unitKey]int{}, isGraded: true}
	for _, fork := range forks {
		u := v.unitOf(s, fork)
		u.Forks++
		u.Score += fork.score
		u.passes += bit(fork.passed)
		v.isGraded = v.isGraded && fork.isGraded
		review, isReviewed := s.verdicts[fork.ID]
		if isReviewed && fork.isGraded {
			v.confusion.Add(fork.passed, review.Passed)
		}
		if s.sampled[fork.ID] {
			u.Reviews++
			u.Verdict += bit(review.Passed)
			u.Seen += fork.score
			u.bias += bit(fork.passed) - bit(review.Passed)
			u.agreement += bit(fork.passed == review.Passed)
		}
	}
	for i := range v.units {
		v.units[i].average()
	}
	return v
}

func (v *side) unitOf(s study, fork grade) *unit {
	fresh := unit{key: unitKey{id: fork.Case}, Unit: stats.Unit{Cluster: s.clusters[fork.Case]}}
	if s.run.Plan.Cases == 1 {
		fresh = unit{key: unitKey{trial: fork.Trial}}
	}
	if _, known := v.places[fresh.key]; !known {
		v.places[fresh.key] = len(v.units)
		v.units = append(v.units, fresh)
	}
	return &v.units[v.places[fresh.key]]
}

// average turns the unit's sums into means.
func (u *unit) average() {
	forks, reviews := float64(u.Forks), float64(max(u.Reviews, 1))
	u.Score /= forks
	u.passes /= forks
	u.Verdict /= reviews
	u.Seen /= reviews
	u.bias /= reviews
	u.agreement /= reviews
}
