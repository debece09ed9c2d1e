package present

import (
	"fmt"
	"io"
)

// DryRun is what a run would do, and the form of `run --dry-run --format json`.
type DryRun struct {
	Scenario string `json:"scenario"`
	Variants int    `json:"variants"`
	Cases    int    `json:"cases"`
	Trials   int    `json:"trials"`
	Forks    int    `json:"forks"`
	// CutShort forks could not be followed to their end.
	CutShort int        `json:"cut_short"`
	Models   []Forecast `json:"models"`
	MaxCost  *float64   `json:"max_cost"`
	MaxCalls *int       `json:"max_calls"`
}

// Forecast is what a run would ask of one model. An unknown cost is nil.
type Forecast struct {
	Model       string   `json:"model"`
	Recorded    int      `json:"recorded_calls"`
	Live        int      `json:"live_calls"`
	InputTokens int64    `json:"input_tokens"`
	CostLow     *float64 `json:"cost_low"`
	CostHigh    *float64 `json:"cost_high"`
}

// Write writes the dry run's report.
func (r DryRun) Write(out io.Writer, style Style) error {
	var d document
	d.add(heading(fmt.Sprintf("%s: %s × %s × %s = %s (dry run)",
		r.Scenario, plural(r.Variants, "variant"), plural(r.Cases, "case"), plural(r.Trials, "trial"), plural(r.Forks, "fork"))))
	all := Forecast{Model: "(all)", CostLow: new(0.0), CostHigh: new(0.0)}
	g := grid{header: []string{"model", "recorded calls", "live calls", "tokens in", "estimated cost"}, numeric: 1}
	for _, m := range r.Models {
		g.rows = append(g.rows, m.row())
		all.Recorded, all.Live, all.InputTokens = all.Recorded+m.Recorded, all.Live+m.Live, all.InputTokens+m.InputTokens
		all.CostLow, all.CostHigh = sumIfKnown(all.CostLow, m.CostLow), sumIfKnown(all.CostHigh, m.CostHigh)
	}
	if len(r.Models) != 1 {
		g.rows = append(g.rows, all.row())
	}
	if d.add(g); all.Live > 0 {
		d.sayf("Costs run from empty replies to replies at max_tokens. Tool calls would add calls.")
	}
	if r.CutShort > 0 {
		d.warnf("%s could not be followed to the end without real replies, so the run may make more calls.", plural(r.CutShort, "fork"))
	}
	if r.MaxCalls != nil && all.Live > *r.MaxCalls {
		d.warnf("limits.calls (%d) would stop the run.", *r.MaxCalls)
	}
	if r.MaxCost != nil && (all.CostHigh == nil || *all.CostHigh > *r.MaxCost) {
		d.warnf("limits.cost (%s) may stop the run.", dollars(r.MaxCost))
	}
	if r.Models == nil {
		r.Models = []Forecast{}
	}
	return write(out, style, r, d)
}

func sumIfKnown(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func (f Forecast) row() []string {
	cost := dollars(f.CostLow)
	switch {
	case f.CostLow == nil:
		cost = "no price"
	case f.CostHigh == nil:
		cost += " or more"
	case dollars(f.CostHigh) != cost:
		cost += " to " + dollars(f.CostHigh)
	}
	return []string{f.Model, fmt.Sprint(f.Recorded), fmt.Sprint(f.Live), fmt.Sprint(f.InputTokens), cost}
}
