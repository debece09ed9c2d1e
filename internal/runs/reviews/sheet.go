package reviews

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/runs"
)

// verdictWords has what people type, and what spreadsheets make of TRUE and FALSE in other languages.
var verdictWords = map[bool][]string{
	true:  {"yes", "y", "true", "t", "pass", "passed", "✓", "✔", "✅", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина"},
	false: {"no", "n", "false", "f", "fail", "failed", "✗", "✘", "❌", "falsch", "faux", "falso", "onwaar", "ложь"},
}

var blankWords = []string{"", "null", "na", "n/a", "nan"}

// Sheet is the rows of a table of reviews that have a verdict.
type Sheet struct {
	// Run is the one that the rows say they are of, or empty.
	Run string
	// Blank counts the rows that have no verdict.
	Blank int

	rows []row
}

// row has its cells as they came back, which a spreadsheet may have rewritten.
type row struct {
	node                    *tree.Node
	variant, id, trial, key string
	passed                  bool
}

// ReadSheet reads a table with `variant`, `case_id`, `trial` and `passed`. Its error lists every mistake by line.
func ReadSheet(path string) (*Sheet, error) {
	s := &Sheet{}
	var problems problem.List
	columns := map[string]bool{}
	needed := []string{"variant", "case_id", "passed"}
	err := sheet.Read(sheet.Source{Path: path, Needed: needed}, func(node *tree.Node) {
		cells := cellsOf(node, &problems)
		for column := range cells {
			columns[column] = true
		}
		s.add(node, cells, &problems)
	})
	if err != nil {
		return nil, err
	}
	// A row may leave out its empty cells, so a lack of `passed` is a lack of verdicts.
	for _, column := range needed[:2] {
		if len(columns) > 0 && !columns[column] {
			what := fmt.Sprintf("there is no column %q, only %s", column, strings.Join(slices.Sorted(maps.Keys(columns)), ", "))
			return nil, problem.Problem{File: path, What: what, Mend: "reviews need variant, case_id, trial and passed"}
		}
	}
	if len(problems) == 0 && len(s.rows) == 0 {
		return nil, problem.Problem{File: path, What: "no row has a verdict", Mend: "write yes or no in the column `passed`, and save the file"}
	}
	return s, problems.Err()
}

func cellsOf(node *tree.Node, problems *problem.List) map[string]string {
	cells := map[string]string{}
	for key, value := range node.Pairs {
		column := strings.ToLower(strings.TrimSpace(key))
		if _, doubled := cells[column]; doubled {
			problems.Add(problem.Problem{File: node.File, What: fmt.Sprintf("two columns are named %q", column), Mend: "rename one"})
		}
		switch {
		case value.IsScalar():
			cells[column] = strings.TrimSpace(value.Text)
		case value.Is(tree.Null):
			cells[column] = ""
		default:
			cells[column] = string(value.JSON())
		}
	}
	return cells
}

func (s *Sheet) add(node *tree.Node, cells map[string]string, problems *problem.List) {
	word := strings.ToLower(cells["passed"])
	isNamed := cells["variant"] != "" || cells["case_id"] != ""
	if slices.Contains(blankWords, word) {
		if isNamed {
			s.Blank++
		}
		return
	}
	passed, isVerdict := parseVerdict(word)
	switch run := cells["run"]; {
	case cells["variant"] == "" || cells["case_id"] == "":
		problems.Add(node.Problem("fill them in, or empty its `passed`", "this row has a verdict, and lacks its variant or case_id"))
	case !isVerdict:
		problems.Add(node.Problem("write yes or no, true or false, or 1 or 0, or leave it empty", "`passed` is %.40q", cells["passed"]))
	case run != "" && s.Run != "" && run != s.Run:
		problems.Add(node.Problem("keep a sheet for each run", "this row is of the run %.40q, and an earlier one of %.40q", run, s.Run))
	default:
		if run != "" {
			s.Run = run
		}
		s.rows = append(s.rows, row{node, cells["variant"], cells["case_id"], cells["trial"], cells["fork"], passed})
	}
}

func parseVerdict(word string) (passed, isVerdict bool) {
	if value, isNumber := numberIn(word); isNumber {
		return value == 1, value == 0 || value == 1
	}
	// Text may have a mark in front, a box is a formula in some spreadsheets, and an emoji has a selector.
	word = strings.Trim(word, "'=()\ufe0f")
	passed = slices.Contains(verdictWords[true], word)
	return passed, passed || slices.Contains(verdictWords[false], word)
}

// Reviews finds each row's fork in a run. It leaves out and counts those that did not finish, which have no grade to check.
func (s *Sheet) Reviews(run *runs.Run) (found []Review, unfinished int, err error) {
	forks, err := forksOf(run)
	if err != nil {
		return nil, 0, err
	}
	index := newIndex(run, forks)
	var problems problem.List
	first := map[ID]row{}
	for _, r := range s.rows {
		f, fault := index.find(r)
		earlier, isRepeat := first[f.ID]
		switch {
		case fault != nil:
			problems.Add(*fault)
		case isRepeat && earlier.passed != r.passed:
			problems.Add(r.node.Problem("keep one verdict for a fork", "this row and line %d give %s opposite verdicts", earlier.node.Line, f.ID))
		case isRepeat:
		case f.isDone:
			first[f.ID] = r
			found = append(found, Review{ID: f.ID, Passed: r.passed})
		default:
			unfinished++
		}
	}
	return found, unfinished, problems.Err()
}
