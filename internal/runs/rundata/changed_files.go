package rundata

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/minds"
)

// ChangedFiles has a diff for each file that the fork left other than it found it, in order of path.
func (f *Fork) ChangedFiles() (files []minds.Row) {
	for _, row := range f.State {
		if folder.IsDiff(row) {
			files = append(files, row)
		}
	}
	slices.SortFunc(files, func(a, b minds.Row) int { return strings.Compare(a.Key, b.Key) })
	return files
}

// DigestsOfFiles maps each changed file to a digest of its diff, which is all that a recording keeps of it.
func (f *Fork) DigestsOfFiles() map[string]string {
	files := f.ChangedFiles()
	if files == nil {
		return f.FileDigests
	}
	digests := make(map[string]string, len(files))
	for _, file := range files {
		digests[file.Key] = canon.Digest(file.Text)
	}
	return digests
}
