package rundata

import (
	"cmp"
	"slices"

	"github.com/forklab/forklab/runs"
)

// Side is one of two sets of forks to compare: a run's journal, or a recording.
type Side struct {
	Log *Log
	// Variants are those to compare, each with the one at its position on the other side.
	Variants []string
	// Trials, if not zero, leaves out the later ones.
	Trials int
	// Edit, if set, changes each fork before it is joined.
	Edit func(*Fork)
}

// Join makes one run of the variants of two sides, over the cases and trials
// of the run that after's forks come from. They are named `before/NAME` and
// `after/NAME`, and the view `pairs` pairs only counterparts. A fork that a side
// lacks counts as stopped.
func Join(store runs.Store, run *runs.Run, before, after Side) (*runs.Run, error) {
	cases, err := TakenCases(run)
	if err != nil {
		return nil, err
	}
	planned := make(map[string]bool, len(cases))
	for _, c := range cases {
		planned[c.ID] = true
	}
	m := runs.Manifest{Command: "contrast", Name: run.Name, Scenario: run.Scenario, Plan: run.Plan}
	m.Plan.Variants = nil
	m.Plan.Sequence = nil
	m.Plan.Trials = cmp.Or(after.Trials, m.Plan.Trials)
	sides := []Side{before, after}
	prefixes := []string{"before/", "after/"}
	ids := make([][]ForkID, len(sides))
	for i, side := range sides {
		for _, name := range side.Variants {
			m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: prefixes[i] + name})
		}
		for _, id := range side.Log.Forks() {
			if planned[id.Case] && side.has(id) {
				ids[i] = append(ids[i], id)
				m.Plan.Trials = max(m.Plan.Trials, id.Trial)
			}
		}
	}
	w, err := Create(store, m, cases, nil)
	if err != nil {
		return nil, err
	}
	for i, side := range sides {
		err = cmp.Or(err, side.copyForks(w, ids[i], prefixes[i]))
		side.leaveOutUnreleased(w, prefixes[i])
	}
	joined, finishErr := w.Finish("", func(*runs.Manifest) {})
	return joined, cmp.Or(err, finishErr)
}

// leaveOutUnreleased keeps the forks that a stopping rule spared from passing for unfinished ones.
func (s Side) leaveOutUnreleased(w *Writer, prefix string) {
	if s.Log.Header.Sequence == nil {
		return
	}
	for _, name := range s.Variants {
		for i := range w.tables.cases.Len() {
			id := w.tables.cases.ID(i)
			for trial := 1; trial <= w.Plan.Trials; trial++ {
				if _, begun := s.Log.forks[ForkID{Main, name, id, trial}]; !begun {
					LeaveOut(w, ForkID{Main, prefix + name, id, trial})
				}
			}
		}
	}
}

func (s Side) has(id ForkID) bool {
	return id.Phase == Main && slices.Contains(s.Variants, id.Variant) && (s.Trials == 0 || id.Trial <= s.Trials)
}

func (s Side) copyForks(w *Writer, ids []ForkID, prefix string) error {
	for _, id := range ids {
		fork, err := s.Log.Fork(id)
		if err != nil {
			return err
		}
		if fork.Status == Removed {
			continue
		}
		if s.Edit != nil {
			s.Edit(fork)
		}
		fork.Variant = prefix + fork.Variant
		if err := w.AppendFork(fork); err != nil {
			return err
		}
	}
	return nil
}
