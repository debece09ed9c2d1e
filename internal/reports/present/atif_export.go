package present

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// ExportTrajectories writes each main fork of the runs as an ATIF file in the folder at path.
// With withRunID, the run's id starts each name.
func ExportTrajectories(ctx context.Context, chosen []*runs.Run, path string, withRunID bool) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is in the way: atif is written to a folder; give another path", path)
	}
	return writeWhole(path, func(scratch string) error {
		for _, run := range chosen {
			prefix := ""
			if withRunID {
				prefix = fileWord(run.ID) + "."
			}
			if err := exportForks(ctx, run, scratch, prefix); err != nil {
				return err
			}
		}
		return nil
	})
}

func exportForks(ctx context.Context, run *runs.Run, folder, prefix string) error {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	for _, id := range journal.Forks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		fork, err := journal.Transcript(id)
		if err != nil {
			return err
		}
		if id.Phase != rundata.Main || fork.Status == rundata.Removed {
			continue
		}
		t, err := newTrajectory(run, journal, fork)
		if err != nil {
			return err
		}
		var data bytes.Buffer
		if err := write(&data, Style{Format: "json"}, t, nil); err != nil {
			return err
		}
		name := fmt.Sprintf("%s%s.%s.%d.json", prefix, fileWord(id.Variant), fileWord(id.Case), id.Trial)
		if err := os.WriteFile(filepath.Join(folder, name), data.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

const maxFileWord = 60

var (
	// plainWord has no capitals, which some file systems do not tell apart.
	plainWord = regexp.MustCompile(`^[a-z0-9_=-]+$`)
	unsafeRun = regexp.MustCompile(`[^A-Za-z0-9_=-]+`)
)

// fileWord makes a name safe as part of a file's, and keeps different names different.
func fileWord(name string) string {
	if len(name) <= maxFileWord && plainWord.MatchString(name) {
		return name
	}
	safe := unsafeRun.ReplaceAllString(name, "_")
	return safe[:min(len(safe), maxFileWord)] + "+" + canon.Digest(name)[:12]
}
