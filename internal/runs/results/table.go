package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
)

var requiredColumns = []string{"variant", "case_id", "score"}

func (r *reader) readTable() error {
	return sheet.Read(sheet.Source{Path: r.path, Needed: requiredColumns}, r.addRow)
}

func (r *reader) addRow(node *tree.Node) {
	cells := map[string]string{}
	for key, value := range node.Pairs {
		column := strings.ToLower(strings.TrimSpace(key))
		if _, doubled := cells[column]; doubled {
			r.wrong(0, "rename one", fmt.Sprintf("two columns are named %q", column))
		}
		if value.IsScalar() || value.Is(tree.Null) {
			cells[column] = strings.TrimSpace(value.Text)
		}
		if value.Is(tree.Null) {
			cells[column] = ""
		}
	}
	// tau-bench's result files name no variant, and have their own words for the rest.
	if _, named := cells["variant"]; !named && node.Get("task_id") != nil && node.Get("reward") != nil {
		cells = map[string]string{"variant": r.stem(), "case_id": cells["task_id"], "score": cells["reward"], "trial": cells["trial"]}
	}
	for _, column := range requiredColumns {
		if cell, has := cells[column]; !has || cell == "" && column != "score" {
			if !slices.Contains(r.lacking, column) {
				r.lacking = append(r.lacking, column)
				r.wrong(node.Line, "every row needs variant, case_id and score (empty or null if the trial failed)", "this row has no "+column)
			}
			return
		}
	}
	row := Row{Variant: cells["variant"], Case: cells["case_id"], Trial: cells["trial"], Cluster: cells["cluster"], File: r.path, Line: node.Line, Columns: cells}
	switch score, ok := parseScore(cells["score"]); {
	case !ok:
		r.wrong(node.Line, "use a number from 0 to 1, a percentage with its %, or true or false", fmt.Sprintf("the score is %.40q", cells["score"]))
	case math.IsNaN(score):
		row.Error = "the file has no score for it"
	default:
		row.Scores = []Score{{Value: score}}
	}
	if reply, has := cells["reply"]; has {
		row.Input = cells["input"]
		row.Reply = &reply
	}
	for _, column := range append([]string{"trial", "cluster"}, requiredColumns...) {
		delete(cells, column)
	}
	r.rows = append(r.rows, row)
}
