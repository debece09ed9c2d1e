package reviewed

import (
	"slices"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/reviews"
)

// How a variant's reviews came to be taken for a random sample.
const (
	// all of its finished forks have one.
	all = "all"
	// drawn are the first so many of the sample that forklab drew, and gaps are some of it.
	drawn = "drawn"
	gaps  = "gaps"
	// own were chosen by the user, and look random.
	own = "own"
)

// Why a variant has no random sample.
const (
	noReviews = "there are no reviews"
	picked    = "the reviews were not chosen at random, as a correction needs"
	notRandom = "the reviewed forks are graded too unlike the others to be a random sample"
	outgrown  = "more forks have finished since the sample was drawn, so it must be drawn again with `forklab review`"
)

const (
	// implausible is the p-value at which reviews are not believed to be random.
	implausible = 0.001
	// fewReviews of a drawn sample may be there by chance, as part of a sample of the user's own.
	fewReviews = 10
)

// A selection is the reviews of one variant that may correct its score, or the reason why none may.
type selection struct {
	forks        []reviews.ID
	kind, reason string
}

// selector tells a random sample from reviews of the doubtful cases.
type selector struct {
	sample   reviews.Sample
	verdicts map[reviews.ID]reviews.Review
	imports  []reviews.Import
	finished int
	// picked has the forks that came in no sheet but one that was declared to be picked.
	picked map[reviews.ID]bool
	// split has the cases of which some forks passed and some failed.
	split map[string]bool
}

func newSelector(book *reviews.Book, finished []grade) selector {
	s := selector{sample: book.Sample, verdicts: book.ByFork(), imports: book.Imports, finished: len(finished), picked: map[reviews.ID]bool{}, split: map[string]bool{}}
	for _, sheet := range book.Imports {
		for _, id := range sheet.Forks {
			wasPicked, known := s.picked[id]
			s.picked[id] = sheet.Picked && (wasPicked || !known)
		}
	}
	for i := 1; i < len(finished); i++ {
		if finished[i].Case == finished[i-1].Case && finished[i].passed != finished[i-1].passed {
			s.split[finished[i].Case] = true
		}
	}
	return s
}

// choose takes the finished forks of one variant.
func (s selector) choose(variant string, forks []grade) selection {
	var reviewed []reviews.ID
	for _, fork := range forks {
		if _, has := s.verdicts[fork.ID]; has {
			reviewed = append(reviewed, fork.ID)
		}
	}
	inside, size, hasGaps := s.drawnPart(variant)
	// A few reviews that lie in the sample by chance do not show that it was worked through.
	isFollowed := len(inside) == len(reviewed) || len(inside) >= fewReviews && 2*len(inside) >= min(size, len(reviewed))
	switch {
	case len(reviewed) == 0:
		return selection{reason: noReviews}
	case len(reviewed) == len(forks):
		return selection{forks: reviewed, kind: all}
	case !isFollowed:
		return s.chooseOwn(variant, forks)
	case s.sample.Among != s.finished:
		return selection{reason: outgrown}
	}
	unpicked := slices.DeleteFunc(slices.Clone(inside), func(id reviews.ID) bool { return s.picked[id] })
	if !hasGaps && len(unpicked) > 0 {
		return selection{forks: inside, kind: drawn}
	}
	return s.checked(selection{forks: unpicked, kind: gaps}, forks)
}

// drawnPart gives a variant's forks of the sample that have a review, and how many it has there.
func (s selector) drawnPart(variant string) (inside []reviews.ID, size int, hasGaps bool) {
	for _, fork := range s.sample.Forks {
		if fork.Variant != variant {
			continue
		}
		size++
		if _, has := s.verdicts[fork.ID]; has {
			inside = append(inside, fork.ID)
			hasGaps = hasGaps || len(inside) < size
		}
	}
	return inside, size, hasGaps
}

// chooseOwn judges each sheet by itself, so that some doubtful cases cannot hide in a larger sample.
func (s selector) chooseOwn(variant string, forks []grade) selection {
	chosen, isChosen, anyRefused := selection{kind: own}, map[reviews.ID]bool{}, false
	for _, sheet := range s.imports {
		ids := slices.DeleteFunc(slices.Clone(sheet.Forks), func(id reviews.ID) bool {
			_, stands := s.verdicts[id]
			return id.Variant != variant || !stands
		})
		switch {
		case sheet.Picked:
		case !s.looksRandom(ids, forks):
			anyRefused = true
		default:
			for _, id := range ids {
				isChosen[id] = true
			}
		}
	}
	for _, fork := range forks {
		if isChosen[fork.ID] {
			chosen.forks = append(chosen.forks, fork.ID)
		}
	}
	if anyRefused && len(chosen.forks) == 0 {
		return selection{reason: notRandom}
	}
	return s.checked(chosen, forks)
}

func (s selector) checked(chosen selection, forks []grade) selection {
	switch {
	case len(chosen.forks) == 0:
		return selection{reason: picked}
	case !s.looksRandom(chosen.forks, forks):
		return selection{reason: notRandom}
	}
	return chosen
}

// looksRandom tests for what makes a case look doubtful: its grade, a partial score, and forks that disagree.
func (s selector) looksRandom(chosen []reviews.ID, forks []grade) bool {
	// Trials of a case are not independent draws, so one stands for them all.
	oneCase := forks[0].Case == forks[len(forks)-1].Case
	isDrawn, hasCase := map[reviews.ID]bool{}, map[string]bool{}
	for _, id := range chosen {
		if oneCase || !hasCase[id.Case] {
			isDrawn[id] = true
			hasCase[id.Case] = true
		}
	}
	for _, isMarked := range []func(grade) bool{
		func(g grade) bool { return g.passed },
		func(g grade) bool { return g.score > 0 && g.score < 1 },
		func(g grade) bool { return s.split[g.Case] },
	} {
		var hits, marked int
		for _, fork := range forks {
			if isMarked(fork) {
				marked++
				hits += int(bit(isDrawn[fork.ID]))
			}
		}
		if stats.DrawTest(hits, len(isDrawn), marked, len(forks)) < implausible {
			return false
		}
	}
	return true
}
