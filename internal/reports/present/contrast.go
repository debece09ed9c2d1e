package present

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Baseline is what a run is compared with: an earlier run's journal, or a recording.
type Baseline struct {
	Name string
	Log  *rundata.Log
	// Run is nil for a recording.
	Run *runs.Run
}

// Regression is a metric in which a variant is worse than in the baseline.
type Regression struct{ Variant, Metric, Message string }

// contrast is a run against a baseline. In its rows, `a` is the baseline's variant and `b` the run's.
type contrast struct {
	Baseline    string          `json:"baseline"`
	Variants    []contrastRow   `json:"variants"`
	Comparisons []comparisonRow `json:"comparisons"`
	Divergence  []divergenceRow `json:"divergence,omitempty"`
	Flips       []flipRow       `json:"flipped"`
	Requests    []requestChange `json:"request_changes"`
	// The rest has no counterpart, and is not compared.
	AddedVariants   []string `json:"added_variants,omitempty"`
	RemovedVariants []string `json:"removed_variants,omitempty"`
	AddedCases      int      `json:"added_cases"`
	RemovedCases    int      `json:"removed_cases"`

	plan runs.Plan
}

// contrastRow has a variant's means over the cases that both sides scored, and the cost of all its forks.
type contrastRow struct {
	A          string   `json:"a"`
	B          string   `json:"b"`
	Before     *float64 `json:"before"`
	After      *float64 `json:"after"`
	CostBefore *float64 `json:"cost_before"`
	CostAfter  *float64 `json:"cost_after"`
	// The forks behind those costs, and those that failed.
	ForksBefore  int `json:"forks_before"`
	ForksAfter   int `json:"forks_after"`
	ErrorsBefore int `json:"errors_before"`
	ErrorsAfter  int `json:"errors_after"`
}

type flipRow struct {
	Variant string  `json:"variant"`
	Case    string  `json:"case_id"`
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
}

// Against writes how a run differs from a baseline, each variant paired with its
// namesake. For a check, its labels come first. A baseline without a Log is
// reported as absent.
func Against(ctx context.Context, out io.Writer, run *runs.Run, baseline Baseline, style Style) ([]Regression, error) {
	s, err := summaryOf(ctx, run, style)
	if err != nil {
		return nil, err
	}
	var d document
	if baseline.Run == nil {
		d = s.document(style)
	}
	if baseline.Log == nil {
		d.warnf("%s has no recording at %s, so its scores are not compared.", run.Name, baseline.Name)
		return nil, write(out, style, s, d)
	}
	if s.Against, err = contrastOf(ctx, run, baseline); err != nil {
		return nil, err
	}
	// A reader who sees only the title must not take "exact" for a pass.
	if len(d) > 0 && len(s.Against.regressions()) > 0 {
		if title, ok := d[0].(heading); ok {
			d[0] = title + heading("; scores worse than at "+baseline.Name)
		}
	}
	s.Against.describe(&d, run.Name)
	if baseline.Run != nil {
		s.describeModelGraded(&d)
		for _, r := range []*runs.Run{baseline.Run, run} {
			if r.Status != runs.Done {
				d.warnf("The run %s is %s, so its results are partial.", r.ID, r.Status)
			}
		}
		s.describeSlices(&d, style.By)
	}
	return s.Against.regressions(), write(out, style, s, d)
}

func contrastOf(ctx context.Context, run *runs.Run, baseline Baseline) (*contrast, error) {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	c := &contrast{Baseline: baseline.Name, plan: run.Plan}
	before, after := rundata.Side{Log: baseline.Log}, rundata.Side{Log: journal}
	if before.Variants, after.Variants, err = c.match(run, baseline); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "forklab-contrast-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	joined, err := rundata.Join(runs.Store{Dir: scratch}, run, before, after)
	if err != nil {
		return nil, err
	}
	db, err := analysis.Open(ctx, joined)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	q := &querier{ctx: ctx, db: db}
	c.Variants = load[contrastRow](q, true, gate.VariantsQuery)
	c.Comparisons = load[comparisonRow](q, true, gate.ComparisonsQuery)
	c.Flips = load[flipRow](q, true, gate.FlipsQuery)
	// A recording keeps too little of a fork for distances.
	c.Divergence = load[divergenceRow](q, baseline.Run != nil, gate.DivergenceQuery)
	if q.err != nil {
		return nil, q.err
	}
	c.Requests, err = requestChanges(before, after)
	return c, err
}

// match pairs variants by name, or two lone ones whatever their names, and counts what is left over.
func (c *contrast) match(run *runs.Run, baseline Baseline) (before, after []string, err error) {
	cases, err := rundata.Cases(run)
	if err != nil {
		return nil, nil, err
	}
	var earlier []string
	earlierCases := map[string]bool{}
	for _, id := range baseline.Log.Forks() {
		if id.Phase != rundata.Main {
			continue
		}
		if earlierCases[id.Case] = true; !slices.Contains(earlier, id.Variant) {
			earlier = append(earlier, id.Variant)
		}
	}
	for _, row := range cases {
		if !earlierCases[row.ID] {
			c.AddedCases++
		}
	}
	if c.AddedCases == len(cases) {
		return nil, nil, fmt.Errorf("%s has no case in common with %s, so there is nothing to compare; cases are matched by their `id`", run.Name, baseline.Name)
	}
	c.RemovedCases = len(earlierCases) - (len(cases) - c.AddedCases)
	if len(earlier) == 1 && len(run.Plan.Variants) == 1 {
		return earlier, []string{run.Plan.Variants[0].Name}, nil
	}
	for _, v := range run.Plan.Variants {
		if slices.Contains(earlier, v.Name) {
			after = append(after, v.Name)
		} else {
			c.AddedVariants = append(c.AddedVariants, v.Name)
		}
	}
	if after == nil {
		return nil, nil, fmt.Errorf("%s has no variant in common with %s, which has %s; variants are matched by name", run.Name, baseline.Name, strings.Join(earlier, ", "))
	}
	c.RemovedVariants = slices.DeleteFunc(earlier, func(name string) bool { return slices.Contains(after, name) })
	return after, after, nil
}
