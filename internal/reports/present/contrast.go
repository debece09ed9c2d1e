package present

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Demands are what a comparison must meet besides having no verdict of `worse`.
type Demands struct {
	Strict bool
	// MaxDrop is in percentage points.
	MaxDrop *float64
}

// Outcome is what a comparison with a baseline means for a check.
type Outcome struct {
	Failures []Failure
	// Scored says that some score had a counterpart.
	Scored bool
}

// contrast is a gate.Contrast as a report has it.
type contrast struct {
	*gate.Contrast
	Divergence []divergenceRow `json:"divergence,omitempty"`
	Requests   []requestChange `json:"request_changes"`
	CouldMiss  *blindSpot      `json:"could_miss,omitempty"`
	Failures   []Failure       `json:"failures,omitempty"`

	plan    runs.Plan
	demands Demands
	// isGate is false for a comparison of two runs, which fails nothing.
	isGate bool
}

// Against writes how a run differs from a baseline, each variant paired with its
// namesake. For a check, its labels come first. A baseline without a Log is
// reported as absent.
func Against(ctx context.Context, out io.Writer, run *runs.Run, baseline gate.Baseline, demands Demands, style Style) (Outcome, error) {
	s, err := summaryOf(ctx, run, style)
	if err != nil {
		return Outcome{}, err
	}
	var d document
	if baseline.Run == nil {
		d = s.document(style)
	}
	if baseline.Log == nil {
		d.warnf("%s has no recording at %s, so its scores are not compared.", run.Name, baseline.Name)
		return Outcome{}, write(out, style, s, d)
	}
	c, err := contrastOf(ctx, run, baseline, demands)
	if err != nil {
		return Outcome{}, err
	}
	if c.Incomparable != "" && (!demands.Strict || c.Lost == nil) {
		return Outcome{}, errors.New(c.Incomparable)
	}
	s.Against = c
	// A reader who sees only the title must not take "exact" for a pass.
	if len(d) > 0 {
		if title, ok := d[0].(heading); ok {
			d[0] = title + heading(c.titleNote())
		}
	}
	c.describe(&d, run.Name)
	if baseline.Run != nil {
		s.describeModelGraded(&d)
		for _, r := range []*runs.Run{baseline.Run, run} {
			if r.Status != runs.Done {
				d.warnf("The run %s is %s, so its results are partial.", r.ID, r.Status)
			}
		}
		s.describeSlices(&d, style.By)
	}
	scored := slices.ContainsFunc(c.Comparisons, func(row gate.Comparison) bool { return row.N > 0 })
	return Outcome{Failures: c.Failures, Scored: scored}, write(out, style, s, d)
}

func contrastOf(ctx context.Context, run *runs.Run, baseline gate.Baseline, demands Demands) (*contrast, error) {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	c := &contrast{plan: run.Plan, demands: demands, isGate: baseline.Run == nil}
	c.Contrast, err = gate.Compare(ctx, run, journal, baseline, func(db *analysis.DB) error {
		q := &querier{ctx: ctx, db: db}
		// A recording keeps too little of a fork for distances.
		c.Divergence = load[divergenceRow](q, baseline.Run != nil, gate.DivergenceQuery)
		return q.err
	})
	if err != nil {
		return nil, err
	}
	c.Failures = c.failures()
	c.CouldMiss = c.blindSpot()
	c.Requests, err = requestChanges(c.Contrast)
	return c, err
}

// Gone writes that a scenario of the baseline is no longer among those checked.
func Gone(out io.Writer, path, baseline string, demands Demands, style Style) (Outcome, error) {
	c := &contrast{Contrast: &gate.Contrast{Baseline: baseline}, demands: demands, isGate: true}
	c.Lost = []gate.Change{{What: "scenario", How: gate.Removed, Names: []string{path}, Reason: "it was deleted, renamed or moved"}}
	c.Failures = c.failures()
	d := document{heading(path + ": gone" + c.titleNote())}
	c.describeInventory(&d)
	data := map[string]any{"scenario": path, "status": "gone", "against": c}
	return Outcome{Failures: c.Failures}, write(out, style, data, d)
}
