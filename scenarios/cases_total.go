package scenarios

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	spreadsheets = []string{".csv", ".tsv", ".xlsx"}
	totalLabels  = []string{"total", "totals", "grand total", "subtotal", "sum", "average"}
)

// warnOfTotal keeps the row all the same, since "Total" may be a case.
func (l *loader) warnOfTotal(cases []Case) {
	if len(cases) < 2 {
		return
	}
	last := cases[len(cases)-1]
	if !slices.Contains(spreadsheets, strings.ToLower(filepath.Ext(last.at.file))) {
		return
	}
	if label := firstText(last); slices.Contains(totalLabels, strings.TrimSuffix(strings.ToLower(label), ":")) {
		l.warnAt(last.at, "the last row starts with %q, and counts as a case; if it only sums up the others, delete it", label)
	}
}

func firstText(c Case) (text string) {
	gjson.Parse(c.Row).ForEach(func(_, cell gjson.Result) bool {
		text = cellText(cell)
		return text == ""
	})
	return text
}
