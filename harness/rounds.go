package harness

import (
	"math/rand/v2"
	"slices"

	"github.com/forklab/forklab/scenarios"
)

// leastRound is the fewest forks of each variant in a round.
const leastRound = 256

// rounds is the order in which a plan's forks are released. Each round is a seeded
// random sample of the cases, in every variant, so a run that stops early has not
// just seen the top of a sorted file. A variant may be one round ahead of the
// slowest, which bounds the answers that wait to be shared.
type rounds struct {
	// size counts the forks of one variant in a round.
	size int
	// cases are in the order of release. With a setup, its rows are, and casesOf has the cases of each.
	cases, setups dealt
	casesOf       map[string][]int

	firstTrial, lastTrial int
}

// dealt is some of a table's rows, by their positions in it.
type dealt struct {
	table     []scenarios.Case
	positions []int
}

func (d dealt) at(i int) scenarios.Case { return d.table[d.positions[i]] }

func newRounds(p *scenarios.Scenario, jobs int) *rounds {
	r := &rounds{size: max(leastRound, jobs), firstTrial: 1, lastTrial: p.Trials}
	random := rand.New(rand.NewPCG(uint64(p.Seed), 0))
	r.cases = inRounds(p.Cases, max(r.size/p.Trials, 1), random)
	// A fleet's first batch has no cases, and nor may a shard.
	if p.Setup == nil || len(p.Cases) == 0 {
		return r
	}
	r.casesOf = map[string][]int{}
	for _, position := range r.cases.positions {
		row := p.Setup.RowOf(p.Cases[position])
		r.casesOf[row] = append(r.casesOf[row], position)
	}
	r.setups = inRounds(p.Setup.Cases, max(r.size*len(p.Setup.Cases)/(len(p.Cases)*p.Trials), 1), random)
	return r
}

// inRounds deals cases into rounds at random. Within one they keep the order of their file.
func inRounds(cases []scenarios.Case, perRound int, random *rand.Rand) dealt {
	positions := make([]int, len(cases))
	for i := range positions {
		positions[i] = i
	}
	if len(cases) > perRound {
		random.Shuffle(len(positions), func(i, j int) { positions[i], positions[j] = positions[j], positions[i] })
	}
	for round := range slices.Chunk(positions, perRound) {
		slices.Sort(round)
	}
	return dealt{cases, positions}
}

// released is how many forks a variant may have started, when the slowest has started so many.
func (r *rounds) released(slowest int) int { return (slowest/r.size + 2) * r.size }
