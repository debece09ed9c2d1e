package blame

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const (
	findingFile    = "blame.json"
	findingFormat  = "forklab.blame"
	findingVersion = 1
)

type storedFinding struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Finding
}

// Store keeps a finding in the folder of its search's run.
func Store(run *runs.Run, f *Finding) error {
	data, err := json.Marshal(storedFinding{findingFormat, findingVersion, *f})
	if err != nil {
		return err
	}
	return rundata.Attach(run, findingFile, data)
}

// Load returns the finding that a run holds, or nil if it holds none.
func Load(run *runs.Run) (*Finding, error) {
	data, err := rundata.ReadFile(run, findingFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var stored storedFinding
	err = json.Unmarshal(data, &stored)
	if stored.Version > findingVersion {
		return nil, &runs.TooNewError{Path: filepath.Join(run.Dir, findingFile), Version: stored.Version, Known: findingVersion}
	}
	if err != nil || stored.Format != findingFormat {
		return nil, fmt.Errorf("%s of the run %s is damaged; search again with `forklab blame --reuse %s`", findingFile, run.ID, run.ID)
	}
	return &stored.Finding, nil
}
