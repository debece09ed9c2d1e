package reviews

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/runs"
)

// DefaultCases is the size of a sample for which none is given.
const DefaultCases = 100

// Sample is the forks that were drawn for review, case by case in a random order.
type Sample struct {
	// Cases counts the cases drawn, or in a run of one case the trials.
	Cases int `json:"cases"`
	// Among is how many forks had finished. It is no sample of any that finish later.
	Among int     `json:"among"`
	Forks []Drawn `json:"forks"`
}

// Drawn is a fork of a sample.
type Drawn struct {
	ID
	Key string `json:"key"`
}

// NothingToDrawError says why a run has no sample to give.
type NothingToDrawError string

func (e NothingToDrawError) Error() string { return string(e) }

// Draw takes so many random cases, with one finished fork of each variant. The order is the
// run's own, so a larger sample begins with each smaller one. The book keeps the largest.
func Draw(run *runs.Run, cases int) (Sample, *Book, error) {
	if !run.Ended() {
		return Sample{}, nil, NothingToDrawError(fmt.Sprintf("the run %s is %s, and a sample is drawn from one that has ended; wait for it, or `forklab resume %[1]s`", run.ID, run.Status))
	}
	forks, err := forksOf(run)
	if err != nil {
		return Sample{}, nil, err
	}
	forks = slices.DeleteFunc(forks, func(f fork) bool { return !f.isDone })
	if len(forks) == 0 {
		return Sample{}, nil, NothingToDrawError(fmt.Sprintf("no fork of the run %s finished, so there is nothing to review", run.ID))
	}
	sample := draw(run, forks, cases)
	book, err := update(run, func(book *Book) {
		if book.Sample.Among != sample.Among || book.Sample.Cases < sample.Cases {
			book.Sample = sample
		}
	})
	return sample, book, err
}

func draw(run *runs.Run, finished []fork, cases int) Sample {
	lot := func(fields ...string) string { return canon.Hash(append([]string{"review", run.ID}, fields...)...) }
	byLot := map[string][]fork{}
	for _, f := range finished {
		unit := f.Case
		if run.Plan.Cases == 1 {
			unit = strconv.Itoa(f.Trial)
		}
		place := lot(unit)
		byLot[place] = append(byLot[place], f)
	}
	sample := Sample{Cases: min(cases, len(byLot)), Among: len(finished)}
	for _, place := range slices.Sorted(maps.Keys(byLot))[:sample.Cases] {
		forks := byLot[place]
		// The variants come in another order in each case. They take one trial if they can, as they share answers within it.
		slices.SortFunc(forks, func(a, b fork) int {
			return cmp.Or(
				cmp.Compare(lot(place, "variant", a.Variant), lot(place, "variant", b.Variant)),
				cmp.Compare(lot(place, "trial", strconv.Itoa(a.Trial)), lot(place, "trial", strconv.Itoa(b.Trial))))
		})
		for _, f := range slices.CompactFunc(forks, func(a, b fork) bool { return a.Variant == b.Variant }) {
			sample.Forks = append(sample.Forks, Drawn{f.ID, f.key()})
		}
	}
	return sample
}
