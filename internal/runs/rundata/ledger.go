package rundata

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/forklab/forklab/runs"
)

const (
	ledgerFile    = "budget.json"
	ledgerFormat  = "forklab.budget"
	ledgerVersion = 1
	// ledgerBytes is the file's fixed size. One small write replaces it whole, and needs no new disk space.
	ledgerBytes = 128
)

type ledgerEntry struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Calls   int     `json:"calls"`
	Cost    float64 `json:"cost"`
}

// Used returns what SetUsed last stored. It is zero for a file that a power cut
// left empty: the journal still accounts for every answer.
func (w *Writer) Used() (calls int, cost float64, err error) {
	path := filepath.Join(w.Dir, ledgerFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return 0, 0, nil
	}
	var entry ledgerEntry
	switch {
	case err != nil:
	case json.Unmarshal(data, &entry) != nil || entry.Format != ledgerFormat:
		err = fmt.Errorf("%s is damaged; delete it, and only the journalled answers count towards the run's caps", path)
	case entry.Version > ledgerVersion:
		err = &runs.TooNewError{Path: path, Version: entry.Version, Known: ledgerVersion}
	}
	return entry.Calls, entry.Cost, err
}

// SetUsed stores what the run has used of its caps. One goroutine calls it at a time.
func (w *Writer) SetUsed(calls int, cost float64) (err error) {
	if w.ledger == nil {
		if w.ledger, err = os.OpenFile(filepath.Join(w.Dir, ledgerFile), os.O_WRONLY|os.O_CREATE, 0o644); err != nil {
			return err
		}
	}
	_, err = w.ledger.WriteAt(fmt.Appendf(nil, "%-*s\n", ledgerBytes-1, jsonText(ledgerEntry{ledgerFormat, ledgerVersion, calls, cost})), 0)
	return err
}
