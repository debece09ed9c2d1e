package scenarios

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
)

// defaultCase is the id of the one case of a scenario without a table.
const defaultCase = "default"

// maxFilled bounds the text that one case puts into a script.
const maxFilled = 256 << 20

// Case is one row of inputs.
type Case struct {
	ID string
	// Cluster groups cases that are not independent. It may be empty.
	Cluster string
	// Row is a JSON object whose keys are the columns, in lower case.
	Row string

	at place
}

// readCases returns nil when the cases cannot fill the script.
func readCases(node *tree.Node, needs []need, problems *problem.List) []Case {
	before := len(*problems)
	t := caseTable{problems: problems, lines: map[string]int{}, lastRow: map[string]int{}, uses: map[string]int{}}
	for _, n := range needs {
		if isBuiltIn(n.column) {
			continue
		}
		if t.uses[n.column] == 0 {
			t.needed = append(t.needed, n.column)
		}
		t.uses[n.column]++
	}
	t.source = parseCaseSource(node, t.needed, problems)
	switch {
	case len(*problems) > before:
	case node == nil:
		t.cases = []Case{{ID: defaultCase, Row: "{}"}}
	case t.source.File != "":
		t.readFile()
	default:
		for _, row := range node.Elements() {
			t.add(row)
		}
	}
	if t.rows > 0 {
		t.checkSource()
	}
	switch {
	case len(t.cases) > 0:
		t.checkColumns(needs)
		t.checkCells()
	case len(*problems) > before:
	case t.rows > 0:
		problems.Add(t.source.noneKept())
	default:
		problems.Add(node.Problem("add a row", "there are no cases"))
	}
	if len(*problems) > before {
		return nil
	}
	return t.cases
}

type caseTable struct {
	problems *problem.List
	source   caseSource
	// needed are the cells that the script uses, and uses how often.
	needed []string
	uses   map[string]int

	// rows counts those that `where` leaves out too. lastRow has the last one with each column.
	rows    int
	columns []string
	lastRow map[string]int
	cases   []Case
	// lines has the line of each id, and repeats how often each row without one was seen.
	lines   map[string]int
	repeats map[string]int
}

func (t *caseTable) readFile() {
	source := sheet.Source{Path: t.source.File, Sheet: t.source.Sheet}
	for _, name := range t.needed {
		source.Needed = appendNew(source.Needed, normalise(name))
	}
	for _, n := range t.source.names {
		source.Needed = appendNew(source.Needed, normalise(n.column))
	}
	err := sheet.Read(source, t.add)
	var several problem.List
	var one problem.Problem
	switch {
	case errors.As(err, &several):
		*t.problems = append(*t.problems, several...)
	case errors.As(err, &one):
		t.problems.Add(one)
	}
}

func (t *caseTable) add(written *tree.Node) {
	if !written.Is(tree.Map) {
		t.problems.Add(written.Problem("write a map of columns to values", "this case is not a map"))
		return
	}
	t.rows++
	row := &tree.Node{Kind: tree.Map, Items: written.Items, Keys: make([]string, len(written.Keys))}
	for i, key := range written.Keys {
		column := normalise(key)
		switch t.lastRow[column] {
		case 0:
			t.columns = append(t.columns, column)
		case t.rows:
			t.problems.Add(written.Problem("rename one", "two columns are named %q", column))
		}
		t.lastRow[column] = t.rows
		row.Keys[i] = column
	}
	c := Case{Row: string(row.JSON()), at: placeOf(written)}
	if !t.source.keeps(c) {
		return
	}
	c.Cluster = strings.TrimSpace(cellText(c.cell(cmp.Or(t.source.Cluster, "cluster"))))
	c.ID = strings.TrimSpace(cellText(c.cell(cmp.Or(t.source.ID, "id"))))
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

// hasColumn reports whether some row has the column that a name is, or reaches into.
func (t *caseTable) hasColumn(name string) bool {
	name = normalise(name)
	return slices.ContainsFunc(t.columns, func(column string) bool { return sheet.Serves(column, name) })
}

// checkSource refuses names that no row has: a misspelt cluster would leave the intervals too narrow.
func (t *caseTable) checkSource() {
	for _, n := range t.source.names {
		if !t.hasColumn(n.column) {
			t.problems.Add(n.at.problem(problem.Choose(n.column, t.columns), "the cases have no column %q", n.column))
			continue
		}
		if n.column != t.source.ID && n.column != t.source.Cluster {
			continue
		}
		for _, c := range t.cases {
			if cell := c.cell(n.column); !cell.Exists() {
				t.problems.Add(c.missing(n.column))
			} else if strings.TrimSpace(cellText(cell)) == "" {
				t.problems.Add(c.at.problem("fill it, since it is named as `id` or `cluster`", "this case's %q is empty", n.column))
			}
		}
	}
}

func (t *caseTable) checkColumns(needs []need) {
	for _, n := range needs {
		switch has := t.hasColumn(n.column); {
		case isBuiltIn(n.column) && has:
			t.problems.Add(n.at.problem("rename the column", "{{%s}} is built in, and the cases also have a column of that name", n.column))
		case isBuiltIn(n.column) || has:
		case len(t.columns) == 0:
			t.problems.Add(n.at.problem(`add `+"`cases`"+` with that column, or write \{{`+n.column+`}} for the text itself`, "unknown placeholder {{%s}}", n.column))
		default:
			t.problems.Add(n.at.problem(problem.Choose(n.column, t.columns), "unknown placeholder {{%s}}: the cases have no such column", n.column))
		}
	}
}

// checkCells finds the cases that cannot fill the script.
func (t *caseTable) checkCells() {
	names := slices.DeleteFunc(slices.Clone(t.needed), func(name string) bool { return !t.hasColumn(name) })
	for _, c := range t.cases {
		filled := 0
		for _, name := range names {
			cell := c.cell(name)
			filled += len(cell.Raw) * t.uses[name]
			if !cell.Exists() {
				t.problems.Add(c.missing(name))
			} else if err := checkJSONText(cell); err != nil {
				t.problems.Add(c.at.problem("simplify it", "in this case's %q, %v", name, err))
			}
		}
		if filled > maxFilled {
			t.problems.Add(c.at.problem("use its long cells in fewer places", "this case fills the script with more than the limit of %d MiB", maxFilled>>20))
		}
	}
}
