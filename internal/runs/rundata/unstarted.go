package rundata

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/runs"
)

const (
	// Unstarted is the table of a run that stopped with very many forks to go. A row is a stretch of
	// one variant's forks, which stands for that many rows of `forks`.
	Unstarted        = "unstarted"
	unstartedColumns = "run variant first:int forks:int failure error"

	// mostListed is how many forks that never started may each get a row in the file of `forks`.
	mostListed = 10_000
)

func (t *tableSet) countUnstarted() (forks int) {
	for variant := range t.plan.Variants {
		for from, to := range t.unstarted(variant) {
			forks += to - from
		}
	}
	return forks
}

// addUnstarted counts the rest of the plan as stopped.
func (t *tableSet) addUnstarted(reason string) error {
	if t.countUnstarted() > mostListed && !t.listsAll {
		return t.addStretches(reason)
	}
	for variant, v := range t.plan.Variants {
		for from, to := range t.unstarted(variant) {
			for fork := from; fork < to; fork++ {
				id := ForkID{Main, v.Name, t.cases.ID(fork / t.plan.Trials), fork%t.plan.Trials + 1}
				t.addResult(&Fork{ForkID: id, Status: runs.Stopped, Failure: t.stopTypes[reason], Error: reason})
			}
		}
	}
	return nil
}

func (t *tableSet) addStretches(reason string) error {
	table, err := newTableWriter(t.dir, Unstarted, ColumnsOf(Unstarted))
	if err != nil {
		return err
	}
	t.tables[Unstarted] = table
	for variant, v := range t.plan.Variants {
		for from, to := range t.unstarted(variant) {
			table.text(t.run).text(v.Name).int(from).int(to - from).orNull(t.stopTypes[reason]).orNull(reason)
			t.totals.Stopped += to - from
			sum := canon.Sum(v.Name, strconv.Itoa(from), strconv.Itoa(to))
			t.totals.Outcome += binary.BigEndian.Uint64(sum[:])
		}
	}
	return nil
}

// removeOldStretches removes those that a resumed run had when it stopped before.
func (t *tableSet) removeOldStretches() error {
	err := os.Remove(filepath.Join(t.dir, Unstarted+tableExtension))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
