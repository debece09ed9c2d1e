package rundata

import (
	"bufio"
	"cmp"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// CaseList gives a run's cases one at a time, so that a large table is in memory only once.
type CaseList interface {
	Len() int
	ID(position int) string
	At(position int) Case
}

type caseSlice []Case

func (s caseSlice) Len() int               { return len(s) }
func (s caseSlice) ID(position int) string { return s[position].ID }
func (s caseSlice) At(position int) Case   { return s[position] }

func writeCases(dir string, cases CaseList) error {
	file, err := renameio.NewPendingFile(filepath.Join(dir, casesFile), renameio.WithTempDir(dir), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	out := bufio.NewWriterSize(file, 64<<10)
	encoder := newEncoder(out)
	for i := range cases.Len() {
		err = cmp.Or(err, encoder.Encode(cases.At(i)))
	}
	if err := cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// CaseIDs are the ids of the table `cases` in its order, packed into one text.
type CaseIDs struct {
	text string
	// starts has the text's end too.
	starts []int
}

// Len is the number of cases.
func (c *CaseIDs) Len() int { return len(c.starts) - 1 }

// ID returns that of the case at a position, from 0.
func (c *CaseIDs) ID(position int) string { return c.text[c.starts[position]:c.starts[position+1]] }

// CaseIDs reads the ids of the run's cases.
func (r *Results) CaseIDs() (*CaseIDs, error) { return r.caseIDs() }

func (r *Results) readCaseIDs() (*CaseIDs, error) {
	table, err := r.Stored("cases")
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	starts := make([]int, 1, table.Batches()*batchRows+1)
	err = table.Scan("case_id", func(v []Vector, row int) {
		text.WriteString(v[0].Text(row))
		starts = append(starts, text.Len())
	})
	return &CaseIDs{text.String(), starts}, err
}
