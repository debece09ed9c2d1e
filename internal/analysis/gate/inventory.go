package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Inventory is what the two sides do not have in common.
type Inventory struct {
	AddedVariants   []string `json:"added_variants,omitempty"`
	RemovedVariants []string `json:"removed_variants,omitempty"`
	AddedCases      int      `json:"added_cases"`
	RemovedCases    int      `json:"removed_cases"`
	// Lost is all that the baseline has and that is now gone, changed or beyond telling.
	Lost []Change `json:"lost,omitempty"`
	// Noted are additions, and edits that are known to have changed no grade.
	Noted []Change `json:"noted,omitempty"`
	// Incomparable says why no score could be compared.
	Incomparable string `json:"incomparable,omitempty"`
}

// Change is one difference between what the baseline tests and what the run does.
type Change struct {
	// What is scenario, variant, case, trial, step, metric, expectation, scorer, judge or cluster.
	What string `json:"what"`
	// How is removed, changed, moved, added, or unknown where a change cannot be ruled out.
	How string `json:"how"`
	// Names are the things themselves. Cases are those in which they changed, where cases can differ.
	Names []string `json:"names,omitempty"`
	Cases []string `json:"cases,omitempty"`
	// Reason says more, where that is needed.
	Reason string `json:"reason,omitempty"`
}

// How a thing changed.
const (
	Removed = "removed"
	Changed = "changed"
	Moved   = "moved"
	Added   = "added"
	Unknown = "unknown"
)

// note lists the names that only one side has.
func (v *Inventory) note(what string, before, now []string) (removed, added []string) {
	removed = without(before, now)
	added = without(now, before)
	if removed != nil {
		v.Lost = append(v.Lost, Change{What: what, How: Removed, Names: removed})
	}
	if added != nil {
		v.Noted = append(v.Noted, Change{What: what, How: Added, Names: added})
	}
	return removed, added
}

// without returns each name that others lacks, once.
func without(names, others []string) (rest []string) {
	seen := make(map[string]bool, len(others))
	for _, name := range others {
		seen[name] = true
	}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			rest = append(rest, name)
		}
	}
	return rest
}

// design is the variants, cases and trials of a side.
type design struct {
	variants, cases []string
	trials          int
}

func designOfLog(log *rundata.Log) (d design) {
	for _, id := range log.Forks() {
		if id.Phase == rundata.Main {
			d.variants = append(d.variants, id.Variant)
			d.cases = append(d.cases, id.Case)
			d.trials = max(d.trials, id.Trial)
		}
	}
	d.variants = without(d.variants, nil)
	d.cases = without(d.cases, nil)
	return d
}

func designOfRun(run *runs.Run) (design, error) {
	d := design{trials: run.Plan.Trials}
	for _, v := range run.Plan.Variants {
		d.variants = append(d.variants, v.Name)
	}
	cases, err := rundata.TakenCases(run)
	for _, c := range cases {
		d.cases = append(d.cases, c.ID)
	}
	return d, err
}

func trialNames(trials int) (names []string) {
	for trial := range trials {
		names = append(names, fmt.Sprint(trial+1))
	}
	return names
}

// match pairs variants by name, or two lone ones whatever their names, and lists what is left over.
func (c *Contrast) match(run *runs.Run, baseline Baseline) error {
	before := designOfLog(baseline.Log)
	ran, err := designOfRun(run)
	if err != nil {
		return err
	}
	now := ran
	if files := baseline.Files; files != nil {
		// What a flag leaves out of a check is not gone.
		now = design{files.Variants, files.Cases, files.Trials}
		if run.Plan.Sequence != nil && !run.Plan.Filtered {
			now.cases = ran.cases
		}
		c.note("trial", trialNames(before.trials), trialNames(now.trials))
		// Replayed trials are the recorded ones again, so more or fewer of them would pass for a change.
		c.Before.Trials = min(before.trials, ran.trials)
		c.After.Trials = c.Before.Trials
	}
	removedCases, addedCases := c.note("case", before.cases, now.cases)
	c.RemovedCases = len(removedCases)
	c.AddedCases = len(addedCases)
	removedVariants, addedVariants := c.note("variant", before.variants, now.variants)
	if len(before.variants) == 1 && len(now.variants) == 1 {
		c.Before.Variants = before.variants
		c.After.Variants = now.variants
	} else {
		c.RemovedVariants = removedVariants
		c.AddedVariants = addedVariants
		c.After.Variants = without(ran.variants, addedVariants)
		c.Before.Variants = c.After.Variants
	}
	switch {
	case without(ran.cases, addedCases) == nil:
		c.Incomparable = fmt.Sprintf("%s has no case in common with %s, so there is nothing to compare; cases are matched by their `id`", run.Name, baseline.Name)
	case c.After.Variants == nil:
		c.Incomparable = fmt.Sprintf("%s has no variant in common with %s, which has %s; variants are matched by name", run.Name, baseline.Name, strings.Join(before.variants, ", "))
	}
	return nil
}

// Counterpart returns the id that a fork of the run has in the baseline, if it is compared.
func (c *Contrast) Counterpart(id rundata.ForkID) (rundata.ForkID, bool) {
	i := slices.Index(c.After.Variants, id.Variant)
	if i >= 0 {
		id.Variant = c.Before.Variants[i]
	}
	return id, i >= 0 || id.Phase == rundata.Warmup
}
