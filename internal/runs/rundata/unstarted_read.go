package rundata

import (
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"github.com/forklab/forklab/internal/base/lookup"
	"github.com/forklab/forklab/runs"
)

// stretch is a row of Unstarted. end counts its forks and those of the rows above it.
type stretch struct {
	variant, failure, reason string
	first, forks, end        int
}

// unstartedRows spells stretches out as rows of `forks`, a batch at a time.
type unstartedRows struct {
	run       *runs.Run
	cases     *CaseIDs
	stretches []stretch
	rows      int
}

func (r *Results) hasStretches() bool {
	if r.run.Ended() {
		return r.run.Checksums[Unstarted+tableExtension] != ""
	}
	_, err := os.Stat(filepath.Join(r.scratch, Unstarted+tableExtension))
	return err == nil
}

func (r *Results) readUnstarted() (*unstartedRows, error) {
	table, err := r.Stored(Unstarted)
	if err != nil {
		return nil, err
	}
	u := &unstartedRows{run: r.run}
	if u.cases, err = r.CaseIDs(); err != nil {
		return nil, err
	}
	texts := map[string]string{}
	keep := func(text string) string {
		if _, kept := texts[text]; !kept {
			text = strings.Clone(text)
			texts[text] = text
		}
		return texts[text]
	}
	planned, fits := u.cases.Len()*r.run.Plan.Trials, true
	err = table.Scan("variant first forks failure error", func(v []Vector, row int) {
		s := stretch{variant: keep(v[0].Text(row)), first: int(v[1].Int(row)), forks: int(v[2].Int(row))}
		s.failure = keep(v[3].TextOrNone(row))
		s.reason = keep(v[4].TextOrNone(row))
		fits = fits && s.first >= 0 && s.forks > 0 && s.forks <= planned-s.first
		u.rows += s.forks
		s.end = u.rows
		u.stretches = append(u.stretches, s)
	})
	if err == nil && !fits {
		err = fmt.Errorf("%s has forks that are not in the run's plan; restore the run from a copy", table.file.Name())
	}
	return u, err
}

// UnstartedInBegunCases visits the forks that Stored lacks, of the cases of which it has some. A variant's case may come in parts.
func (r *Results) UnstartedInBegunCases(visit func(variant, caseID string, forks int)) error {
	if !r.hasStretches() {
		return nil
	}
	u, err := r.unstarted()
	if err != nil {
		return err
	}
	listed, err := r.Stored("forks")
	if err != nil {
		return err
	}
	index, begun := lookup.New(u.cases.Len(), u.cases.ID), make([]bool, u.cases.Len())
	err = listed.Scan("case_id", func(v []Vector, row int) {
		if c, found := index.Find(v[0].Text(row)); found {
			begun[c] = true
		}
	})
	trials := r.run.Plan.Trials
	for _, s := range u.stretches {
		end := s.first + s.forks
		for c := s.first / trials; c*trials < end; c++ {
			if begun[c] {
				visit(s.variant, u.cases.ID(c), min(end, (c+1)*trials)-max(s.first, c*trials))
			}
		}
	}
	return err
}

func (u *unstartedRows) batches() int { return (u.rows + batchRows - 1) / batchRows }

func (u *unstartedRows) batch(index int, columns []Column) Batch {
	start := index * batchRows
	rows := min(batchRows, u.rows-start)
	of, forks := make([]*stretch, rows), make([]int, rows)
	at := sort.Search(len(u.stretches), func(i int) bool { return u.stretches[i].end > start })
	for row := range rows {
		if u.stretches[at].end == start+row {
			at++
		}
		s := &u.stretches[at]
		of[row] = s
		forks[row] = s.first + s.forks - (s.end - start - row)
	}
	trials := u.run.Plan.Trials
	orNull := func(text func(int) string) Vector {
		return Vector{IsNull: func(row int) bool { return text(row) == "" }, Text: text}
	}
	known := map[string]Vector{
		"run":     {IsNull: never, Text: func(int) string { return u.run.ID }},
		"variant": {IsNull: never, Text: func(row int) string { return of[row].variant }},
		"case_id": {IsNull: never, Text: func(row int) string { return u.cases.ID(forks[row] / trials) }},
		"trial":   {IsNull: never, Int: func(row int) int64 { return int64(forks[row]%trials + 1) }},
		"status":  {IsNull: never, Text: func(int) string { return runs.Stopped }},
		"failure": orNull(func(row int) string { return of[row].failure }),
		"error":   orNull(func(row int) string { return of[row].reason }),
	}
	return Batch{Rows: rows, vector: func(column int) Vector {
		if v, ok := known[columns[column].Name]; ok {
			return v
		}
		return orNull(func(int) string { return "" })
	}}
}
