package gate

import (
	"context"
	_ "embed"
	"slices"

	"github.com/forklab/forklab/analysis"
)

// The verdicts of a comparison.
const (
	Better       = "better"
	Worse        = "worse"
	Inconclusive = "inconclusive"
)

// FewestForAVerdict is the smallest sample of passes and failures in which a test can reach 5%.
const FewestForAVerdict = 6

// rounding is the largest difference of two means that is not a change.
const rounding = 1e-9

//go:embed comparison.sql
var comparisonQuery string

// Comparison is the paired difference of one figure, with the columns of the view `comparisons`.
type Comparison struct {
	// A and B are empty where the variants are Pooled.
	A      string `json:"a"`
	B      string `json:"b"`
	Metric string `json:"metric"`
	Pooled bool   `json:"pooled,omitempty"`
	// Passes says that the figure is the share of forks that met all of the metric's expectations.
	Passes bool `json:"passes,omitempty"`
	// WithoutAdded says that expectations which the baseline lacks are left out.
	WithoutAdded bool     `json:"without_added,omitempty"`
	Diff         *float64 `json:"diff"`
	SE           *float64 `json:"se"`
	Lo           *float64 `json:"lo"`
	Hi           *float64 `json:"hi"`
	P            *float64 `json:"p"`
	PHolm        *float64 `json:"p_holm"`
	Verdict      string   `json:"verdict"`
	// Collapsed is a fall from all to none, which is worse whatever the test says.
	Collapsed   bool   `json:"collapsed,omitempty"`
	Test        string `json:"test,omitempty"`
	N           int    `json:"n"`
	Wins        int    `json:"wins"`
	Losses      int    `json:"losses"`
	CasesNeeded *int64 `json:"cases_needed"`
}

// IsScore reports whether the figure is the mean of all expectations.
func (c Comparison) IsScore() bool { return c.Metric == "score" && !c.Passes && !c.WithoutAdded }

// FellBy reports whether the figure fell by more than a share.
func (c Comparison) FellBy(share float64) bool { return c.Diff != nil && *c.Diff < -share-rounding }

// Unseen is the largest fall that the interval leaves open. Without an interval, any fall is.
func (c Comparison) Unseen() float64 {
	if c.Lo == nil {
		return 1
	}
	return max(-*c.Lo, 0)
}

// All lists every comparison that the gate rests on.
func (c *Contrast) All() []Comparison { return slices.Concat(c.Comparisons, c.Others) }

// test fills in the comparisons. withoutAdded is the id of a second joined run in db, if there is one.
func (c *Contrast) test(ctx context.Context, db *analysis.DB, withoutAdded string) error {
	rows, err := analysis.Select[Comparison](ctx, db, comparisonQuery, withoutAdded, FewestForAVerdict)
	c.Comparisons = []Comparison{}
	c.Others = []Comparison{}
	for _, row := range rows {
		if row.Pooled || row.Passes || row.WithoutAdded {
			c.Others = append(c.Others, row)
		} else {
			c.Comparisons = append(c.Comparisons, row)
		}
	}
	return err
}
