package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/forklab/forklab/internal/base/problem"
)

// MaxForks bounds variants × cases × trials of an import.
const MaxForks = 10_000_000

// Case is a case with the columns on which all its rows agree.
type Case struct {
	ID, Cluster string
	Columns     map[string]string
}

// Study is rows laid out as a plan. Variants and cases are in the order first seen.
type Study struct {
	// Name is that of the one Inspect task, or of the first file.
	Name              string
	Variants, Metrics []string
	Cases             []Case
	Trials            int
	// Cells has the rows of each variant and case, by trial. One that is missing is nil.
	Cells map[Cell][]*Row
}

// Cell is a variant and a case.
type Cell struct{ Variant, Case string }

// Load reads files as one study. Its error lists every mistake by file and line.
func Load(paths []string, scorer string) (*Study, error) {
	var problems problem.List
	var files [][]Row
	for _, path := range paths {
		files = append(files, Read(path, scorer, &problems))
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	s := &Study{Name: (&reader{path: paths[0]}).stem(), Cells: map[Cell][]*Row{}}
	rows := s.join(files)
	s.gather(rows, &problems)
	if s.numberTrials(rows, &problems); float64(len(s.Variants))*float64(len(s.Cases))*float64(s.Trials) > MaxForks {
		problems.Add(problem.Problem{File: paths[0], Mend: "check that variants share their case ids",
			What: fmt.Sprintf("%d variants × %d cases × %d trials is more than the limit of %d forks", len(s.Variants), len(s.Cases), s.Trials, MaxForks)})
	}
	return s, problems.Err()
}

// join keeps Inspect logs apart: the cases of several tasks by the task's name,
// and two logs of one task and model by their files' names.
func (s *Study) join(files [][]Row) []Row {
	tasks, logs := map[string]bool{}, map[[2]string]int{}
	for _, rows := range files {
		tasks[rows[0].Task] = true
		logs[[2]string{rows[0].Task, rows[0].Variant}]++
	}
	if len(tasks) == 1 {
		s.Name = cmp.Or(files[0][0].Task, s.Name)
	}
	rows := slices.Concat(files...)
	for i := range rows {
		row := &rows[i]
		if row.Task != "" && logs[[2]string{row.Task, row.Variant}] > 1 {
			row.Variant = (&reader{path: row.File}).stem()
		}
		if row.Task != "" && len(tasks) > 1 {
			if row.Case = row.Task + "/" + row.Case; row.Columns != nil {
				row.Columns["task"] = row.Task
			}
		}
	}
	return rows
}

func (s *Study) gather(rows []Row, problems *problem.List) {
	variants, at, varying := map[string]bool{}, map[string]int{}, map[string]bool{}
	spellings := map[string]string{}
	for i := range rows {
		row := &rows[i]
		if !variants[row.Variant] {
			variants[row.Variant], s.Variants = true, append(s.Variants, row.Variant)
			folded := strings.ToLower(norm.NFKC.String(row.Variant))
			if spellings[folded] = cmp.Or(spellings[folded], row.Variant); spellings[folded] != row.Variant {
				problems.Add(row.problem("spell one variant one way", "the variant %+q is written %+q earlier", row.Variant, spellings[folded]))
			}
		}
		if _, seen := at[row.Case]; !seen {
			at[row.Case], s.Cases = len(s.Cases), append(s.Cases, Case{ID: row.Case, Columns: map[string]string{}})
		}
		c := &s.Cases[at[row.Case]]
		if c.Cluster = cmp.Or(c.Cluster, row.Cluster); row.Cluster != "" && row.Cluster != c.Cluster {
			problems.Add(row.problem("give a case one cluster", "the case %q is in the cluster %q here, and in %q earlier", c.ID, row.Cluster, c.Cluster))
		}
		for column, value := range row.Columns {
			if known, ok := c.Columns[column]; ok && known != value {
				varying[column] = true
			}
			c.Columns[column] = value
		}
		for _, score := range row.Scores {
			if score.Name != "" && score.Name != "score" && !slices.Contains(s.Metrics, score.Name) {
				s.Metrics = append(s.Metrics, score.Name)
			}
		}
		cell := Cell{row.Variant, row.Case}
		s.Cells[cell] = append(s.Cells[cell], row)
		s.Trials = max(s.Trials, len(s.Cells[cell]))
	}
	for _, c := range s.Cases {
		maps.DeleteFunc(c.Columns, func(column, _ string) bool { return varying[column] })
	}
	// A lone scorer is the score.
	if len(s.Metrics) == 1 {
		s.Metrics = nil
	}
}

func (r *Row) problem(mend, format string, args ...any) problem.Problem {
	return problem.Problem{File: r.File, Line: r.Line, What: fmt.Sprintf(format, args...), Mend: mend}
}

// compareTrials orders numbers by value, before any other label.
func compareTrials(a, b string) int {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	switch {
	case errX == nil && errY == nil:
		return cmp.Compare(x, y)
	case errX == nil:
		return -1
	case errY == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

// numberTrials counts trials from 1 in the order of their labels, which may start
// at 0 or be seeds. Where the cells share their labels, a missing trial leaves a gap.
func (s *Study) numberTrials(rows []Row, problems *problem.List) {
	seen := map[string]bool{}
	for _, row := range rows {
		seen[row.Trial] = true
	}
	labels := slices.CompactFunc(slices.SortedFunc(maps.Keys(seen), compareTrials), func(a, b string) bool { return compareTrials(a, b) == 0 })
	for cell, found := range s.Cells {
		slices.SortStableFunc(found, func(a, b *Row) int { return compareTrials(a.Trial, b.Trial) })
		var placed []*Row
		for i, row := range found {
			if i > 0 && compareTrials(found[i-1].Trial, row.Trial) == 0 {
				problems.Add(row.problem("remove one, or tell repeats apart in a `trial` column", "the variant %q has a second result for the case %q in the same trial", cell.Variant, cell.Case))
			}
			position, _ := slices.BinarySearchFunc(labels, row.Trial, compareTrials)
			for len(labels) == s.Trials && len(placed) < position {
				placed = append(placed, nil)
			}
			placed = append(placed, row)
		}
		s.Cells[cell] = placed
	}
}
