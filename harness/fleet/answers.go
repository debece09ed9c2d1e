package fleet

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// The recording and the reused journals travel whole, so that a worker finds in them just what the client would.

const referenceObject = "reference"

func reusedObject(index int) string { return fmt.Sprint("reused/", index) }

func (in *inputs) sendAnswers(ctx context.Context, to folder, reused []string) error {
	for i, dir := range reused {
		run, err := runs.Open(dir)
		if err == nil {
			err = to.sendFile(ctx, reusedObject(i), rundata.JournalPath(run))
		}
		if err != nil {
			return err
		}
		in.Reused = append(in.Reused, run.Manifest)
	}
	if in.Manifest.Reference == "" {
		return nil
	}
	in.Reference = filepath.Base(in.Manifest.Reference)
	return to.sendFile(ctx, referenceObject, in.Manifest.Reference)
}

// openAnswers indexes them once for all of a run's batches.
func (in *inputs) openAnswers(ctx context.Context, scratch string) (err error) {
	for i, manifest := range in.Reused {
		run := &runs.Run{Dir: filepath.Join(scratch, reusedObject(i)), Manifest: manifest}
		if err := in.folder.fetchFile(ctx, reusedObject(i), rundata.JournalPath(run)); err != nil {
			return err
		}
		journal, _, err := rundata.Salvage(run)
		if err != nil {
			return err
		}
		in.answers.Reused = append(in.answers.Reused, journal)
	}
	if in.Reference == "" {
		return nil
	}
	path := filepath.Join(scratch, referenceObject+filepath.Ext(in.Reference))
	if err := in.folder.fetchFile(ctx, referenceObject, path); err != nil {
		return err
	}
	in.answers.Reference, err = rundata.OpenRecording(path)
	return err
}

func (in *inputs) closeAnswers() {
	in.answers.Reference.Close()
	for _, journal := range in.answers.Reused {
		journal.Close()
	}
}
