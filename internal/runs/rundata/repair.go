package rundata

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/runs"
)

// Repair checks every file of a run that has ended. It rebuilds damaged tables
// from the journal and returns their files' names. Any other damage is an error.
func Repair(r *runs.Run) (rebuilt []string, err error) {
	w := &Writer{Run: runs.Run{Dir: r.Dir}}
	if err := w.acquire(); err != nil {
		return nil, err
	}
	defer w.release()
	if w.Manifest, err = readManifest(w.Dir); err != nil || !w.Ended() {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(w.Checksums)) {
		if err := verify(&w.Run, name); err != nil && !strings.HasSuffix(name, tableExtension) {
			return nil, err
		} else if err != nil {
			rebuilt = append(rebuilt, name)
		}
	}
	if rebuilt != nil {
		if err := w.rebuildTables(); err != nil {
			return nil, err
		}
	}
	r.Manifest = w.Manifest
	return rebuilt, nil
}

func (w *Writer) rebuildTables() (err error) {
	if _, err := derive(&w.Run, w.Dir, w.StopReason); err != nil {
		return err
	}
	for _, table := range append(TableNames(), Unstarted) {
		name := table + tableExtension
		if table == Unstarted && w.Checksums[name] == "" {
			continue
		}
		if w.Checksums[name], err = checksum(filepath.Join(w.Dir, name)); err != nil {
			return err
		}
	}
	return writeManifest(w.Dir, w.Manifest)
}
