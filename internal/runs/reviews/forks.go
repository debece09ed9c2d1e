package reviews

import (
	"slices"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const keyPrefix = "fork-"

// fork is a row of the table `forks`.
type fork struct {
	ID
	isDone bool
	digest string
}

// key names the fork and what it did, says nothing of its variant, and is left alone by a spreadsheet.
func (f fork) key() string {
	return keyPrefix + canon.Digest(f.Variant, f.Case, strconv.Itoa(f.Trial), f.digest)
}

func forksOf(run *runs.Run) (forks []fork, err error) {
	results, err := rundata.OpenResults(run)
	if err != nil {
		return nil, err
	}
	defer results.Close()
	table, err := results.Table("forks")
	if err != nil {
		return nil, err
	}
	for i := range table.Batches() {
		batch, err := table.Batch(i)
		if err != nil {
			return nil, err
		}
		column := func(name string) rundata.Vector {
			return batch.Vector(slices.IndexFunc(table.Columns, func(c rundata.Column) bool { return c.Name == name }))
		}
		variant, id, trial, status, digest := column("variant"), column("case_id"), column("trial"), column("status"), column("digest")
		for row := range batch.Rows {
			forks = append(forks, fork{
				ID:     ID{strings.Clone(variant.Text(row)), strings.Clone(id.Text(row)), int(trial.Int(row))},
				isDone: status.Text(row) == runs.Done,
				digest: strings.Clone(digest.Text(row)),
			})
		}
	}
	return forks, nil
}
