package harness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/lookup"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/scenarios"
)

// plan is a scenario cut down to the variants, cases and trials that will run.
type plan struct {
	*scenarios.Scenario
	// whole is the scenario before the cut, and filtered says that forks of it were left out.
	whole    *scenarios.Scenario
	filtered bool
	shard    *sharding
	study    *sequenced
	// selects, in a plan that has all the cases but not all forks, says whether a fork is within the filter.
	selects func(rundata.ForkID) bool

	variantNames, setupIDs map[string]bool
	caseIndex              *lookup.Index
}

func newPlan(s *scenarios.Scenario, options Options) (*plan, error) {
	if min(options.Jobs, options.Trials, options.Limit, options.Sample) < 0 {
		return nil, errors.New("jobs, trials, limit and sample cannot be negative")
	}
	if !slices.Contains([]Calls{"", Auto, Live, Recorded}, options.Calls) {
		return nil, fmt.Errorf("calls is %q; use auto, live or recorded", options.Calls)
	}
	cut := *s
	cut.Trials = cmp.Or(options.Trials, s.Trials)
	var names []string
	for _, v := range s.Variants {
		names = append(names, v.Name)
	}
	for _, name := range options.Variants {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no variant %q; %s", s.Name, name, problem.Choose(name, names))
		}
	}
	if len(options.Variants) > 0 {
		cut.Variants = slices.DeleteFunc(slices.Clone(s.Variants), func(v scenarios.Variant) bool { return !slices.Contains(options.Variants, v.Name) })
	}
	cut.Cases = sample(s.Cases, options.Sample, s.Seed)
	cut.Cases = cut.Cases[:min(cmp.Or(options.Limit, len(cut.Cases)), len(cut.Cases))]
	if forks := float64(len(cut.Variants)*len(cut.Cases)) * float64(cut.Trials); forks > scenarios.MaxForks {
		return nil, fmt.Errorf("the run would have %.0f forks, and the limit is %d; use fewer trials", forks, scenarios.MaxForks)
	}
	p := &plan{Scenario: &cut, whole: s, filtered: len(cut.Variants) < len(s.Variants) || len(cut.Cases) < len(s.Cases) || cut.Trials < s.Trials}
	if p.filtered && len(cut.Cases) == len(s.Cases) {
		p.selects = func(id rundata.ForkID) bool {
			named := len(options.Variants) == 0 || id.Phase == rundata.Warmup || slices.Contains(options.Variants, id.Variant)
			return named && (cut.Trials >= s.Trials || id.Trial <= cut.Trials)
		}
	}
	p.index()
	return p.cutShard(options.Shard)
}

// sample ranks cases by a hash of their ids, so a larger sample holds a smaller one.
func sample(cases []scenarios.Case, n int, seed int64) []scenarios.Case {
	if n == 0 || n >= len(cases) {
		return cases
	}
	ranks := make([]string, len(cases))
	for i, c := range cases {
		ranks[i] = canon.Digest(strconv.FormatInt(seed, 10), c.ID)
	}
	last := slices.Sorted(slices.Values(ranks))[n-1]
	var chosen []scenarios.Case
	for i, c := range cases {
		if ranks[i] <= last {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func (p *plan) index() {
	p.variantNames = map[string]bool{}
	p.setupIDs = map[string]bool{}
	p.caseIndex = lookup.New(len(p.Cases), caseList(p.Cases).ID)
	for _, v := range p.Variants {
		p.variantNames[v.Name] = true
	}
	if p.Setup != nil {
		for _, c := range p.Cases {
			p.setupIDs[p.Setup.RowOf(c)] = true
		}
		setup := *p.Setup
		setup.Cases = slices.DeleteFunc(slices.Clone(setup.Cases), func(row scenarios.Case) bool { return !p.setupIDs[row.ID] })
		p.Setup = &setup
	}
}

func (p *plan) has(id rundata.ForkID) bool {
	if id.Phase == rundata.Warmup {
		return p.Warmup != nil
	}
	hasRow := p.hasCase(id.Case)
	if id.Phase == rundata.Setup {
		hasRow = p.setupIDs[id.Case]
	}
	return p.variantNames[id.Variant] && hasRow && id.Trial <= p.Trials
}

func (p *plan) hasCase(id string) bool {
	_, found := p.caseIndex.Find(id)
	return found
}
