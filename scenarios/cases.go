package scenarios

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

// defaultCase is the id of the one case of a scenario without a table.
const defaultCase = "default"

// Case is one row of inputs.
type Case struct {
	ID string
	// Cluster groups cases that are not independent. It may be empty.
	Cluster string
	// Row is a JSON object whose keys are the columns, in lower case.
	Row string

	at place
}

func (c Case) cell(column string) (cell gjson.Result) {
	gjson.Parse(c.Row).ForEach(func(key, value gjson.Result) bool {
		if key.Str == column {
			cell = value
		}
		return !cell.Exists()
	})
	return cell
}

// cellText gives a number, list or map as the JSON that was written.
func cellText(cell gjson.Result) string {
	if cell.Type == gjson.String || cell.Type == gjson.Null {
		return cell.Str
	}
	return cell.Raw
}

// readCases returns nil when the cases cannot fill the script.
func readCases(node *tree.Node, needs []need, problems *problem.List) []Case {
	before := len(*problems)
	t := caseTable{problems: problems, lines: map[string]int{}}
	for _, n := range needs {
		if !isBuiltIn(n.column) {
			t.needed = appendNew(t.needed, n.column)
		}
	}
	switch {
	case node == nil:
		t.cases = []Case{{ID: defaultCase, Row: "{}"}}
	case node.IsScalar():
		t.readFile(beside(node.File, node.Text))
	default:
		t.addAll(node)
	}
	if len(*problems) == before && len(t.cases) == 0 {
		problems.Add(node.Problem("add a row", "there are no cases"))
	}
	if len(t.cases) > 0 {
		t.checkColumns(needs)
	}
	if len(*problems) > before {
		return nil
	}
	return t.cases
}

type caseTable struct {
	problems *problem.List
	needed   []string
	columns  []string
	cases    []Case
	// lines has the line of each id, and repeats how often each row without one was seen.
	lines   map[string]int
	repeats map[string]int
}

func (t *caseTable) readFile(path string) {
	extension := strings.ToLower(filepath.Ext(path))
	if extension == ".yaml" || extension == ".yml" {
		if root := tree.ReadYAML(path, t.problems); root != nil {
			t.addAll(root)
		}
		return
	}
	text, err := textfile.Read(path, textfile.MaxTable)
	switch {
	case !slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl"}, extension):
		t.problems.Add(problem.Problem{File: path, What: "this kind of file cannot be a case table", Mend: "save it as .csv, .tsv, .jsonl, .json or .yaml"})
	case err != nil:
	case extension == ".csv" || extension == ".tsv":
		err = sheet.Read(path, text, t.needed, t.add)
	default:
		err = sheet.ReadJSON(path, text, t.add)
	}
	var p problem.Problem
	if errors.As(err, &p) {
		t.problems.Add(p)
	}
}

func (t *caseTable) addAll(list *tree.Node) {
	for _, row := range list.Elements() {
		t.add(row)
	}
}

func (t *caseTable) add(written *tree.Node) {
	if !written.Is(tree.Map) {
		t.problems.Add(written.Problem("write a map of columns to values", "this case is not a map"))
		return
	}
	row := &tree.Node{Kind: tree.Map, Items: written.Items, Keys: make([]string, len(written.Keys))}
	for i, key := range written.Keys {
		column := normalise(key)
		if slices.Contains(row.Keys[:i], column) {
			t.problems.Add(written.Problem("rename one", "two columns are named %q", column))
		}
		row.Keys[i], t.columns = column, appendNew(t.columns, column)
	}
	c := Case{Row: string(row.JSON()), at: placeOf(written)}
	c.ID, c.Cluster = strings.TrimSpace(cellText(c.cell("id"))), strings.TrimSpace(cellText(c.cell("cluster")))
	if c.ID == "" {
		c.ID = t.contentID(c)
	}
	if first, doubled := t.lines[c.ID]; doubled {
		t.problems.Add(written.Problem("give each case its own", "the id %q is also on line %d", c.ID, first))
	}
	t.lines[c.ID] = written.Line
	t.cases = append(t.cases, c)
}

// contentID keeps a case's recorded calls when rows or columns are reordered.
func (t *caseTable) contentID(c Case) string {
	var cells []string
	gjson.Parse(c.Row).ForEach(func(key, value gjson.Result) bool {
		if text := cellText(value); text != "" {
			cells = append(cells, key.Raw+text)
		}
		return true
	})
	slices.Sort(cells)
	id := canon.Digest(cells...)[:12]
	if _, seen := t.lines[id]; !seen {
		return id
	}
	if t.repeats == nil {
		t.repeats = map[string]int{}
	}
	t.repeats[id]++
	return id + "-" + strconv.Itoa(t.repeats[id]+1)
}

func (t *caseTable) checkColumns(needs []need) {
	for _, n := range needs {
		switch has := slices.Contains(t.columns, n.column); {
		case isBuiltIn(n.column) && has:
			t.problems.Add(n.at.problem("rename the column", "{{%s}} is built in, and the cases also have a column of that name", n.column))
		case isBuiltIn(n.column) || has:
		case len(t.columns) == 0:
			t.problems.Add(n.at.problem(`add `+"`cases`"+` with that column, or write \{{`+n.column+`}} for the text itself`, "unknown placeholder {{%s}}", n.column))
		default:
			t.problems.Add(n.at.problem(problem.Choose(n.column, t.columns), "unknown placeholder {{%s}}: the cases have no such column", n.column))
		}
	}
	for _, column := range t.needed {
		if !slices.Contains(t.columns, column) {
			continue
		}
		for _, c := range t.cases {
			if !c.cell(column).Exists() {
				t.problems.Add(c.at.problem("add it", "this case has no %q", column))
			}
		}
	}
}
