package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/forklab/forklab/harness/internal/stopping"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// A run that goes until it is decided is one workflow for each round, and the client applies the rule between them.
// A check of its recording knows where each variant stopped, and so has one round.

func growsByRounds(run *runs.Run) bool {
	return run.Plan.Sequence != nil && run.Command != checkCommand
}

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

// sendPositions puts each batch's cases in the order of release, and says where they stand in it.
func sendPositions(ctx context.Context, to folder, cases []rundata.Case, batches [][]rundata.Case) error {
	positionOf := make(map[string]int, len(cases))
	for i, c := range cases {
		positionOf[c.ID] = i
	}
	for number, batch := range batches {
		slices.SortFunc(batch, func(a, b rundata.Case) int { return positionOf[a.ID] - positionOf[b.ID] })
		var positions []int
		for _, c := range batch {
			positions = append(positions, positionOf[c.ID])
		}
		if err := to.batch(number).writeJSON(ctx, positionsObject, positions); err != nil {
			return err
		}
	}
	return nil
}

func startsOf(run *runs.Run, batches [][]rundata.Case) (starts []int) {
	if !growsByRounds(run) {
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
	if !growsByRounds(run) {
		return in.Batches
	}
	batches, _ := slices.BinarySearch(in.Starts, slices.Max(releasedForks(run)))
	return batches
}

// cutSequence releases to a batch what the run has released of its cases, which are at some positions among the run's.
func cutSequence(plan runs.Plan, released, positions []int) *runs.Sequence {
	cut := runs.Sequence{Cases: len(positions)}
	for i, v := range plan.Variants {
		standing := runs.Standing{Variant: v.Name}
		for _, position := range positions {
			standing.Released += min(max(released[i]-position*plan.Trials, 0), plan.Trials)
		}
		cut.Variants = append(cut.Variants, standing)
	}
	return &cut
}
