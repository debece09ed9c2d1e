package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// positionsFile has the place of each of a shard's cases in the whole plan.
const positionsFile = "positions.json"

// Shard is part Index, counted from 1, of Count parts of a plan. The zero Shard is the whole plan.
type Shard struct{ Index, Count int }

// sharding is what a shard's plan knows of the plan that it is part of.
type sharding struct {
	Shard
	// whole and positions are nil in a resumed shard.
	whole     *plan
	positions []int
}

// cutShard deals the cases out in the order of their ids, so that shards are
// even whatever the table's order. The cases of one setup row stay together.
func (p *plan) cutShard(shard Shard) (*plan, error) {
	if shard == (Shard{}) {
		return p, nil
	}
	if shard.Index < 1 || shard.Index > shard.Count {
		return nil, fmt.Errorf("there is no shard %d/%d; K in K/N counts from 1 to N", shard.Index, shard.Count)
	}
	unit := func(c scenarios.Case) string {
		if p.Setup != nil && p.Setup.Key != "" {
			return p.Setup.RowOf(c)
		}
		return c.ID
	}
	owners := map[string]int{}
	for _, c := range p.Cases {
		owners[unit(c)] = 0
	}
	for i, id := range slices.Sorted(maps.Keys(owners)) {
		owners[id] = i%shard.Count + 1
	}
	cut := *p.Scenario
	cut.Cases = nil
	part := &plan{Scenario: &cut, whole: p.whole, filtered: true, shard: &sharding{Shard: shard, whole: p, positions: []int{}}}
	for i, c := range p.Cases {
		if owners[unit(c)] == shard.Index {
			cut.Cases, part.shard.positions = append(cut.Cases, c), append(part.shard.positions, i)
		}
	}
	part.index()
	return part, nil
}

// describe notes in a new run what Merge needs to know.
func (s *sharding) describe(m *runs.Manifest, files map[string][]byte) error {
	if s == nil {
		return nil
	}
	wholeFiles, err := inputFiles(s.whole.Scenario)
	if err != nil {
		return err
	}
	m.Plan.Shard = &runs.Shard{Index: s.Index, Count: s.Count, Definition: definition(s.whole.Scenario, wholeFiles), Filtered: s.whole.filtered}
	files[positionsFile], err = plainJSON(s.positions)
	return err
}

func resumedShard(stored *runs.Shard) *sharding {
	if stored == nil {
		return nil
	}
	return &sharding{Shard: Shard{stored.Index, stored.Count}}
}

// caps are a shard's share of the run's limits, so that all shards together keep them.
func (p *plan) caps() (cost *float64, calls *int) {
	cost, calls = p.Limits.Cost, p.Limits.Calls
	if p.shard != nil && cost != nil {
		cost = new(*cost / float64(p.shard.Count))
	}
	if p.shard != nil && calls != nil {
		calls = new((*calls + p.shard.Count - p.shard.Index) / p.shard.Count)
	}
	return cost, calls
}

// audited returns the plan against which a check looks for forks that have left
// the scenario, or nil if this run is not the one to do so. Of shards, the first is.
func (p *plan) audited() *plan {
	if p.shard != nil && p.shard.Index == 1 {
		p = p.shard.whole
	}
	if p == nil || p.filtered && p.selects == nil {
		return nil
	}
	return p
}
