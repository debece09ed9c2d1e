package rundata

import (
	"github.com/forklab/forklab/runs"
)

// Release replaces the sequence of a run that stops once it is decided. The
// manifest has it before any of its new forks begins, so a kill loses none.
func Release(w *Writer, sequence *runs.Sequence) error {
	if err := w.journal.drain(); err != nil {
		return err
	}
	w.mutex.Lock()
	w.Plan.Sequence = sequence
	countPlan(&w.Manifest, sequence.Cases)
	w.tables.plan = w.Plan
	w.tables.totals.Planned = w.Totals.Planned
	w.mutex.Unlock()
	return writeManifest(w.Dir, w.Manifest)
}

// EachFork reads back the forks that a run has so far.
func EachFork(w *Writer, see func(*Fork)) error {
	if err := w.journal.drain(); err != nil {
		return err
	}
	log, err := OpenJournal(&w.Run)
	if err != nil {
		return err
	}
	defer log.Close()
	for _, id := range log.Forks() {
		fork, err := log.Fork(id)
		if err != nil {
			return err
		}
		see(fork)
	}
	return nil
}

// countPlan sets how many cases and forks a run has, of so many stored cases.
func countPlan(m *runs.Manifest, cases int) {
	m.Plan.Cases = 0
	m.Totals.Planned = 0
	for variant := range m.Plan.Variants {
		forks := released(m.Plan, variant, cases)
		m.Plan.Cases = max(m.Plan.Cases, (forks+m.Plan.Trials-1)/max(m.Plan.Trials, 1))
		m.Totals.Planned += forks
	}
	if m.Plan.Sequence == nil {
		m.Plan.Cases = cases
	}
}

// released counts a variant's forks, which are the first of each case × each trial.
func released(plan runs.Plan, variant, cases int) int {
	if plan.Sequence == nil || variant >= len(plan.Sequence.Variants) {
		return cases * plan.Trials
	}
	return plan.Sequence.Variants[variant].Released
}

// TakenCases is Cases without those that a run never reached, as it was decided before them.
func TakenCases(r *runs.Run) ([]Case, error) {
	cases, err := Cases(r)
	return cases[:taken(r.Plan, len(cases))], err
}

func taken(plan runs.Plan, cases int) int {
	if plan.Sequence == nil {
		return cases
	}
	return min(max(plan.Cases, 0), cases)
}
