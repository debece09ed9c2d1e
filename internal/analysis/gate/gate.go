// Package gate works out what `check` decides on: how a run compares with a
// baseline, and which labels each of its forks has.
package gate

import (
	"context"
	"os"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Baseline is what a run is compared with: an earlier run's journal, or a recording.
type Baseline struct {
	Name string
	Log  *rundata.Log
	// Run is nil for a recording, and Files for a run.
	Run   *runs.Run
	Files *Files
}

// Files is what the scenario's files know, and neither a run nor a recording does.
type Files struct {
	// Variants, Cases and Trials are those of the whole scenario now, whatever part of it ran.
	Variants, Cases []string
	Trials          int
	// Before and Now stand in for the digests that an older recording lacks.
	Before, Now Written
	// EditedScorers are the scorers' files that differ from the baseline's.
	EditedScorers []string
}

// Written returns a digest of each expectation of a fork, by the id of its
// stimulus. Those over the whole fork have the id "".
type Written func(rundata.ForkID) (map[string][]string, error)

// Contrast is a run against a baseline. In its rows, `a` is the baseline's variant and `b` the run's.
type Contrast struct {
	Baseline string    `json:"baseline"`
	Variants []Variant `json:"variants"`
	// Comparisons are of each variant's scores. Others are of passes, of the
	// variants pooled, and of the expectations that both sides have.
	Comparisons []Comparison `json:"comparisons"`
	Others      []Comparison `json:"other_comparisons"`
	Flips       []Flip       `json:"flipped"`
	Inventory

	// Before and After are the forks that were compared.
	Before, After rundata.Side `json:"-"`
}

// Variant has a variant's means over the cases that both sides scored, and the cost of all its forks.
type Variant struct {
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

// Flip is a case whose score or share of passes changed.
type Flip struct {
	Variant      string  `json:"variant"`
	Case         string  `json:"case_id"`
	Before       float64 `json:"before"`
	After        float64 `json:"after"`
	PassedBefore float64 `json:"passed_before"`
	PassedAfter  float64 `json:"passed_after"`
	Fell         bool    `json:"fell"`
}

// Compare contrasts a run, whose journal is given, with a baseline. While the
// two are joined as one run, inspect may query more of it.
func Compare(ctx context.Context, run *runs.Run, journal *rundata.Log, baseline Baseline, inspect func(*analysis.DB) error) (*Contrast, error) {
	c := &Contrast{Baseline: baseline.Name}
	c.Before.Log = baseline.Log
	c.After.Log = journal
	if err := c.match(run, baseline); err != nil {
		return nil, err
	}
	if c.Incomparable != "" {
		return c, nil
	}
	added, err := c.audit(run, baseline)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "forklab-contrast-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	store := runs.Store{Dir: scratch}
	joined, err := rundata.Join(store, run, c.Before, c.After)
	if err != nil {
		return nil, err
	}
	db, err := analysis.Open(ctx, joined)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if c.Variants, err = analysis.Select[Variant](ctx, db, variantsQuery); err != nil {
		return nil, err
	}
	if c.Flips, err = analysis.Select[Flip](ctx, db, flipsQuery); err != nil {
		return nil, err
	}
	if err := inspect(db); err != nil {
		return nil, err
	}
	if len(added) == 0 {
		return c, c.test(ctx, db, "")
	}
	// New expectations that pass could make up for old ones that now fail.
	original := c.After
	original.Edit = added.remove
	rejoined, err := rundata.Join(store, run, c.Before, original)
	if err != nil {
		return nil, err
	}
	both, err := analysis.Open(ctx, joined, rejoined)
	if err != nil {
		return nil, err
	}
	defer both.Close()
	return c, c.test(ctx, both, rejoined.ID)
}
