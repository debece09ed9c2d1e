package scenarios

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
)

// caseSource is a case table's file, and how its rows become cases.
type caseSource struct {
	File    string                `json:"file"`
	Sheet   string                `json:"sheet"`
	ID      string                `json:"id"`
	Cluster string                `json:"cluster"`
	Where   map[string]*tree.Node `json:"where"`

	// names are the columns that it names, and filters is Where in written order.
	names   []need
	filters []filter
}

// filter keeps the rows whose cell has one of the values.
type filter struct {
	need
	values map[string]bool
	// seen has some of the values that rows have, for when none is kept.
	seen map[string]bool
}

// parseCaseSource gives a source without a file for cases that are written in place.
func parseCaseSource(node *tree.Node, needed []string, problems *problem.List) (source caseSource) {
	if node.IsScalar() {
		return caseSource{File: tree.Beside(node.File, node.Text)}
	}
	// A lone map is otherwise one case, which may have a column named file.
	file := node.Get("file")
	if file == nil || !sheet.IsTable(file.Text) && slices.Contains(needed, "file") {
		return source
	}
	tree.Decode(node, "cases", &source, problems)
	if file.Is(tree.Null) {
		problems.Add(file.Problem("give the table's path", "cases.file has no value"))
	}
	source.File = tree.Beside(node.File, source.File)
	source.ID = cellName(source.ID)
	source.Cluster = cellName(source.Cluster)
	for key, name := range map[string]string{"id": source.ID, "cluster": source.Cluster} {
		if name != "" {
			source.names = append(source.names, need{name, placeOf(node.Get(key))})
		}
	}
	for name, values := range node.Get("where").Pairs {
		f := parseFilter(name, values, problems)
		source.names = append(source.names, f.need)
		source.filters = append(source.filters, f)
	}
	return source
}

func parseFilter(name string, values *tree.Node, problems *problem.List) filter {
	f := filter{need: need{cellName(name), placeOf(values)}, values: map[string]bool{}, seen: map[string]bool{}}
	if len(values.Elements()) == 0 {
		problems.Add(values.Problem(`give a value or a list of them, or "" for an empty cell`, "where has no value for %q", name))
	}
	for _, value := range values.Elements() {
		switch {
		case value.Is(tree.Null):
			f.values[""] = true
		case value.IsScalar():
			f.values[plainValue(value.Text)] = true
		default:
			problems.Add(value.Problem("give a value or a list of them, and name a nested one as a.b", "where cannot compare %q with a list or map", name))
		}
	}
	return f
}

var decimalNumber = regexp.MustCompile(`^-?\d+\.\d+$`)

// plainValue undoes the ways in which tools spell one value: 1.0 for 1, and True for true.
func plainValue(text string) string {
	text = strings.TrimSpace(text)
	switch {
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.ToLower(text)
	case strings.HasSuffix(text, ".0") && decimalNumber.MatchString(text):
		return strings.TrimSuffix(text, ".0")
	}
	return text
}

// keeps reports whether a case passes every filter. A cell that is a list passes if one of its items does.
func (s caseSource) keeps(c Case) bool {
	const maxSeen = 20
	kept := true
	for _, f := range s.filters {
		cells := []gjson.Result{c.cell(f.column)}
		if list := unquoted(cells[0]); list.IsArray() {
			cells = append(list.Array(), cells[0])
		}
		matches := false
		for _, cell := range cells {
			value := plainValue(cellText(cell))
			matches = matches || f.values[value]
			if len(f.seen) < maxSeen && len(value) < 80 {
				f.seen[strconv.Quote(value)] = true
			}
		}
		kept = kept && matches
	}
	return kept
}

// noneKept explains filters that leave no case.
func (s caseSource) noneKept() problem.Problem {
	var found []string
	for _, f := range s.filters {
		found = append(found, f.column+" has "+strings.Join(slices.Sorted(maps.Keys(f.seen)), ", "))
	}
	return s.filters[0].at.problem("use values that rows have ("+strings.Join(found, "; ")+")", "there are no cases: where keeps no row")
}
