package fleet

import (
	"errors"
	"slices"

	"github.com/forklab/forklab/harness/internal/stopping"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// A run that goes until it is decided is one workflow for each round, and the client applies the rule between them.

var errOneCase = errors.New("a fleet spreads cases, and this run has one; take its trials until they are decided on one machine")

// checkRounds refuses what a later round could only get from an earlier one's worker.
func checkRounds(s *scenarios.Scenario) error {
	if len(s.Cases) == 1 {
		return errOneCase
	}
	if s.Setup == nil {
		return nil
	}
	clusters := map[string]string{}
	for _, c := range s.Cases {
		row := s.Setup.RowOf(c)
		if cluster, seen := clusters[row]; seen && (cluster == "" || cluster != c.Cluster) {
			return errors.New("with --until-decided, a fleet needs the cases of a setup to be one cluster, or each round would pay for that setup again; run it on one machine")
		}
		clusters[row] = c.Cluster
	}
	return nil
}

func roundsOf(s scenarios.Scenario, cases []rundata.Case) (rounds [][]rundata.Case, err error) {
	if len(cases) == 1 {
		return nil, errOneCase
	}
	for _, c := range cases {
		s.Cases = append(s.Cases, scenarios.Case{ID: c.ID, Cluster: c.Cluster})
	}
	begun := 0
	for _, forks := range stopping.RoundEnds(&s) {
		rounds = append(rounds, cases[begun:forks/s.Trials])
		begun = forks / s.Trials
	}
	return rounds, nil
}

func startsOf(run *runs.Run, batches [][]rundata.Case) (starts []int) {
	if run.Plan.Sequence == nil {
		return nil
	}
	forks := 0
	for _, cases := range batches {
		starts = append(starts, forks)
		forks += len(cases) * run.Plan.Trials
	}
	return starts
}

func releasedForks(run *runs.Run) (released []int) {
	if run.Plan.Sequence == nil {
		return nil
	}
	for _, standing := range run.Plan.Sequence.Variants {
		released = append(released, standing.Released)
	}
	return released
}

// released counts the batches of the rounds so far.
func (in *inputs) released(run *runs.Run) int {
	if run.Plan.Sequence == nil {
		return in.Batches
	}
	batches, _ := slices.BinarySearch(in.Starts, slices.Max(releasedForks(run)))
	return batches
}

// dropDecided makes a batch a plain run of the variants that its round has.
func (in *inputs) dropDecided(m *runs.Manifest, a assignment) error {
	if m.Plan.Sequence == nil {
		return nil
	}
	s, err := scenarioOf(*m)
	if err != nil {
		return err
	}
	variants, planned := s.Variants, m.Plan.Variants
	s.Variants = nil
	m.Plan.Variants = nil
	m.Plan.Sequence = nil
	for i, forks := range a.Released {
		if forks > in.Starts[a.Batch] {
			s.Variants = append(s.Variants, variants[i])
			m.Plan.Variants = append(m.Plan.Variants, planned[i])
		}
	}
	m.Scenario, err = encode(s)
	return err
}
