package present

import (
	"fmt"
	"strings"
)

const userScope = "user"

// bystanderRow has the calls that a variant's forks made for the judge or the
// simulated user. The view `usage` counts them with the mind's own.
type bystanderRow struct {
	Variant, Scope                   string
	Calls, Truncated, Empty, Refused int
	Cost                             *float64
}

// bystanderTotals adds up each scope that made a call, and names it for a sentence.
func (s *summary) bystanderTotals() (totals []bystanderRow) {
	for _, who := range [][2]string{{judgeRole, "the judge"}, {userScope, "the simulated user"}} {
		total := bystanderRow{Scope: who[1], Cost: new(0.0)}
		for _, row := range s.bystanders {
			if row.Scope == who[0] {
				total.Calls, total.Cost = total.Calls+row.Calls, sumIfKnown(total.Cost, row.Cost)
				total.Truncated, total.Empty, total.Refused = total.Truncated+row.Truncated, total.Empty+row.Empty, total.Refused+row.Refused
			}
		}
		if total.Calls > 0 {
			totals = append(totals, total)
		}
	}
	return totals
}

func (s *summary) describeBystanders(d *document) {
	var items []string
	for _, total := range s.bystanderTotals() {
		cost := "cost unknown"
		if total.Cost != nil {
			cost = "cost " + dollars(total.Cost)
		}
		items = append(items, fmt.Sprintf("%s (%s in all, %s)", total.Scope, plural(total.Calls, "call"), cost))
	}
	if items != nil {
		d.sayf("The variants' tokens, cost and calls include %s.", strings.Join(items, " and "))
	}
}
