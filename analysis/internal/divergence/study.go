package divergence

import (
	"strings"

	"github.com/forklab/forklab/internal/base/lookup"
	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// study is a run's plan. Its forks are numbered by case, trial and variant.
type study struct {
	run       *runs.Run
	results   *rundata.Results
	variants  map[string]int
	cases     *rundata.CaseIDs
	caseIndex *lookup.Index
	// clusterOf has the first case of each case's cluster. A case without one stands alone.
	clusterOf []int32
	trials    int
	byShape   bool
	slabs     slabs
	// hasUses says that some fork has.
	hasUses bool
	points  points
}

func newStudy(run *runs.Run, results *rundata.Results, slabCount int) (s *study, err error) {
	s = &study{run: run, results: results, variants: map[string]int{}, trials: run.Plan.Trials, byShape: moves.ByShape(run), points: newPoints()}
	s.slabs = slabs{count: slabCount, dealt: map[string][][]piece{}}
	for i, v := range run.Plan.Variants {
		s.variants[v.Name] = i
	}
	if s.cases, err = results.CaseIDs(); err != nil {
		return nil, err
	}
	s.caseIndex = lookup.New(s.cases.Len(), s.cases.ID)
	return s, s.loadClusters()
}

func (s *study) loadClusters() error {
	table, err := s.results.Stored("cases")
	if err != nil {
		return err
	}
	s.clusterOf = make([]int32, 0, s.cases.Len())
	firsts := map[string]int32{}
	return table.Scan("cluster", func(v []rundata.Vector, row int) {
		first := int32(len(s.clusterOf))
		if !v[0].IsNull(row) {
			if known, ok := firsts[v[0].Text(row)]; ok {
				first = known
			} else {
				firsts[strings.Clone(v[0].Text(row))] = first
			}
		}
		s.clusterOf = append(s.clusterOf, first)
	})
}

func (s *study) fork(c, trial, variant int) int { return (c*s.trials+trial)*len(s.variants) + variant }

// scanForks visits the rows that belong to a planned fork.
func (s *study) scanForks(name, columns string, visit visitor) error {
	table, err := s.results.Stored(name)
	if err != nil {
		return err
	}
	return table.Scan("variant case_id trial "+columns, func(v []rundata.Vector, row int) {
		if v[0].IsNull(row) {
			return
		}
		variant, knownVariant := s.variants[v[0].Text(row)]
		c, knownCase := s.caseIndex.Find(v[1].Text(row))
		if trial := int(v[2].Int(row)); knownVariant && knownCase && trial >= 1 && trial <= s.trials {
			visit(s.fork(c, trial-1, variant), v[3:], row)
		}
	})
}

// example returns two forks of a case: of one trial, or for a variant against itself of that and the next.
func (s *study) example(pair Pair, caseID string, trial int) []int {
	c, _ := s.caseIndex.Find(caseID)
	otherTrial := trial - 1
	if pair.A == pair.B {
		otherTrial++
	}
	return []int{s.fork(c, trial-1, pair.A), s.fork(c, otherTrial, pair.B)}
}
