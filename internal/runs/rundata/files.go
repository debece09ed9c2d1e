// Package rundata reads and writes what is in a run's folder, and recordings.
//
// While a run goes on, its append-only journal is the truth. The Arrow files
// derive from it and appear by atomic rename. A recording has the same kinds of
// line as a journal, in a stable order.
package rundata

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/runs"
)

const (
	journalFile = "journal.jsonl"
	casesFile   = "cases.jsonl"
)

// Case is one row of inputs. Row is a JSON object.
type Case struct {
	ID      string          `json:"id"`
	Cluster string          `json:"cluster,omitempty"`
	Row     json.RawMessage `json:"row"`
}

// Cases returns the run's planned cases in order.
func Cases(r *runs.Run) ([]Case, error) {
	if err := verify(r, casesFile); err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(r.Dir, casesFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	cases := make([]Case, 0, r.Plan.Cases)
	for decoder := json.NewDecoder(bufio.NewReader(file)); decoder.More(); {
		var c Case
		if err := decoder.Decode(&c); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", file.Name(), err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// ReadFile returns a file that was added to the run with Writer.WriteFile.
func ReadFile(r *runs.Run, name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		return nil, err
	}
	return data, verify(r, name)
}

// Attach adds a file to a run, and to its checksums if it has ended.
func Attach(r *runs.Run, name string, data []byte) (err error) {
	path := filepath.Join(r.Dir, name)
	if err := renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(r.Dir)); err != nil || !r.Ended() {
		return err
	}
	r.Checksums[name], err = checksum(path)
	if err != nil {
		return err
	}
	return writeManifest(r.Dir, r.Manifest)
}

func readManifest(dir string) (runs.Manifest, error) {
	run, err := runs.Open(dir)
	if err != nil {
		return runs.Manifest{}, err
	}
	return run.Manifest, nil
}

func writeManifest(dir string, m runs.Manifest) error {
	var data bytes.Buffer
	encoder := newEncoder(&data)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, runformat.ManifestFile), data.Bytes(), 0o644, renameio.WithTempDir(dir))
}
