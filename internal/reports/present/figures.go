package present

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/stats"
)

// unknown stands for a figure that is NULL.
const unknown = "–"

// percent never rounds a share that is not all or none to 100% or 0%.
func percent(share *float64) string {
	switch {
	case share == nil:
		return unknown
	case *share > 0.9995 && *share < 1-1e-9:
		return ">99.9%"
	case *share < 0.0005 && *share > 1e-9:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

func interval(lo, hi *float64) string {
	if lo == nil || hi == nil {
		return unknown
	}
	// Rounding must not close an interval at either end.
	return fmt.Sprintf("%.1f–%.1f%%", min(100**lo, 99.9), max(100**hi, 0.1))
}

// points writes a difference of shares in percentage points, and never rounds one to zero.
func points(diff *float64) string {
	if diff == nil {
		return unknown
	}
	size := math.Abs(100 * *diff)
	switch {
	case size < 1e-9:
		return "0.0"
	case size < 0.05:
		return fmt.Sprintf("%+.*f", int(math.Ceil(-math.Log10(size))), 100**diff)
	}
	return fmt.Sprintf("%+.1f", 100**diff)
}

func pointsInterval(lo, hi *float64) string {
	if lo == nil || hi == nil {
		return unknown
	}
	return points(lo) + " to " + points(hi)
}

func decimal(value *float64) string {
	if value == nil {
		return unknown
	}
	return fmt.Sprintf("%.2f", *value)
}

func pValue(p *float64) string {
	switch {
	case p == nil:
		return unknown
	case *p < 0.001:
		return "<0.001"
	case *p > stats.Alpha && *p < stats.Alpha+0.001:
		// Rounded down, it would read as enough for a verdict.
		return fmt.Sprintf("%.3f", stats.Alpha+0.001)
	}
	return fmt.Sprintf("%.3f", *p)
}

// pClause is a p-value within a sentence.
func pClause(p *float64) string { return strings.Replace("p = "+pValue(p), "= <", "< ", 1) }

// listSome joins the first few items, and counts the rest.
func listSome(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func dollars(amount *float64) string {
	switch {
	case amount == nil:
		return unknown
	case *amount == 0 || *amount >= 1:
		return fmt.Sprintf("$%.2f", *amount)
	case *amount < 0.00005:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", *amount)
}

func count(n *int64) string {
	if n == nil {
		return unknown
	}
	return strconv.FormatInt(*n, 10)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
