package results

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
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
	// Name is that of the one Inspect task, or else the first file's.
	Name              string
	Variants, Metrics []string
	Cases             []Case
	Trials            int
	// Cells has the rows of each variant and case, by trial. One that is missing is nil.
	Cells map[Cell][]*Row
	// Notes say where the figures may differ from the other tool's.
	Notes []string

	// mostPlanned has the most trials that each variant planned for any case.
	mostPlanned map[string]int
}

// Cell is a variant and a case.
type Cell struct{ Variant, Case string }

// Load reads files as one study. Its error lists every mistake by file and line.
func Load(paths []string, scorer string) (*Study, error) {
	var problems problem.List
	var files []*reader
	for _, path := range paths {
		files = append(files, readFile(path, scorer, &problems))
	}
	if len(problems) == 0 {
		checkScorers(files)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	s := &Study{Name: cmp.Or(files[0].name, files[0].stem()), Cells: map[Cell][]*Row{}, mostPlanned: map[string]int{}}
	rows := s.join(files)
	s.gather(rows, &problems)
	s.numberTrials(rows, &problems)
	if float64(len(s.Variants))*float64(len(s.Cases))*float64(s.Trials) > MaxForks {
		problems.Add(problem.Problem{File: paths[0], Mend: "check that variants share their case ids",
			What: fmt.Sprintf("%d variants × %d cases × %d trials is more than the limit of %d forks", len(s.Variants), len(s.Cases), s.Trials, MaxForks)})
	}
	return s, problems.Err()
}

// checkScorers refuses logs of one task whose scores would be means of different things.
func checkScorers(files []*reader) {
	first := map[string]*reader{}
	for _, file := range files {
		if file.metrics == nil {
			continue
		}
		task := file.rows[0].Task
		other := cmp.Or(first[task], file)
		first[task] = other
		switch {
		case slices.Equal(slices.Sorted(slices.Values(file.metrics)), slices.Sorted(slices.Values(other.metrics))):
		case len(file.metrics) == 1 && len(other.metrics) == 1:
			file.note("Its scorer is %s, and that of %s is %s.", file.metrics[0], filepath.Base(other.path), other.metrics[0])
		default:
			file.wrong(0, "choose one that both have with --scorer",
				fmt.Sprintf("the log has the scorers %s, and %s has %s", strings.Join(file.metrics, ", "), other.path, strings.Join(other.metrics, ", ")))
		}
	}
}

// join keeps logs apart: the cases of several tasks by the task's name, and
// variants that two logs of one task both have by their files' names.
func (s *Study) join(files []*reader) (rows []Row) {
	tasks := map[string]bool{}
	logs := map[[2]string]int{}
	variants := make([]map[string]bool, len(files))
	for i, file := range files {
		s.Notes = append(s.Notes, file.notes...)
		tasks[file.rows[0].Task] = true
		variants[i] = map[string]bool{}
		for _, row := range file.rows {
			variants[i][row.Variant] = true
		}
		for variant := range variants[i] {
			logs[[2]string{file.rows[0].Task, variant}]++
		}
	}
	if len(tasks) == 1 {
		s.Name = cmp.Or(files[0].rows[0].Task, s.Name)
	}
	for i, file := range files {
		label := labelOf(file, files)
		for _, row := range file.rows {
			switch {
			case !file.isLog || logs[[2]string{row.Task, row.Variant}] == 1:
			case len(variants[i]) == 1:
				row.Variant = label
			default:
				row.Variant = label + "/" + row.Variant
			}
			if row.Task != "" && len(tasks) > 1 {
				row.Case = row.Task + "/" + row.Case
				if row.Columns == nil {
					row.Columns = map[string]string{}
				}
				row.Columns["task"] = row.Task
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// labelOf names a file among the others, by its whole path if it must.
func labelOf(file *reader, all []*reader) string {
	if slices.ContainsFunc(all, func(other *reader) bool { return other != file && other.stem() == file.stem() }) {
		return filepath.ToSlash(file.path)
	}
	return file.stem()
}

// Planned is how many trials a cell was to have. A log may have fewer epochs than another, and lacks nothing by that.
func (s *Study) Planned(cell Cell) int {
	for _, row := range s.Cells[cell] {
		if row != nil && row.Planned > 0 {
			return min(max(row.Planned, len(s.Cells[cell])), s.Trials)
		}
	}
	return min(cmp.Or(s.mostPlanned[cell.Variant], s.Trials), s.Trials)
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
		s.mostPlanned[row.Variant] = max(s.mostPlanned[row.Variant], row.Planned)
		cell := Cell{row.Variant, row.Case}
		s.Cells[cell] = append(s.Cells[cell], row)
		s.Trials = max(s.Trials, len(s.Cells[cell]))
	}
	for _, c := range s.Cases {
		maps.DeleteFunc(c.Columns, func(column, _ string) bool { return varying[column] })
	}
	// A lone scorer is the score.
	if len(s.Metrics) == 1 && !slices.ContainsFunc(rows, func(row Row) bool { return row.Verdict != nil }) {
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
