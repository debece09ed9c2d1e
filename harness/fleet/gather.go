package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// removedObject has the forks that a check's recording has and its scenario lacks. They are in no batch.
const removedObject = "removed.json"

// sendRemoved keeps those forks safe, since gathering empties the journal in which the harness has put them.
func sendRemoved(ctx context.Context, to folder, run *runs.Run) error {
	if run.Command != checkCommand {
		return nil
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	var removed []*rundata.Fork
	for _, id := range journal.Forks() {
		fork, err := journal.Fork(id)
		if err != nil {
			return err
		}
		if fork.Status == rundata.Removed {
			removed = append(removed, fork)
		}
	}
	return to.writeJSON(ctx, removedObject, removed)
}

func gatherRemoved(ctx context.Context, from folder, w *rundata.Writer) error {
	if w.Command != checkCommand {
		return nil
	}
	var removed []*rundata.Fork
	err := from.readJSON(ctx, removedObject, &removed)
	for _, fork := range removed {
		err = cmp.Or(err, w.AppendFork(fork))
	}
	return err
}

// gather fills a run with what its first batches have come to.
func gather(ctx context.Context, from folder, w *rundata.Writer, batches int) error {
	s, err := scenarioOf(w.Manifest)
	if err := cmp.Or(err, gatherRemoved(ctx, from, w)); err != nil {
		return err
	}
	tools := remote.NoToolsSeen()
	var notes []string
	for number := range batches {
		a, err := furthest(ctx, from.batch(number))
		if err == nil && a.Bytes > 0 {
			err = a.download(ctx, from.batch(number), w, number == warmupBatch)
		}
		if err != nil {
			return err
		}
		tools.Add(a.Tools)
		notes = union(notes, a.Notes)
		w.OldRules = union(w.OldRules, a.OldRules)
	}
	w.Notes = union(w.Notes, slices.Concat(tools.Warnings(s.Tools), notes))
	return nil
}

func (a attempt) download(ctx context.Context, batch folder, w *rundata.Writer, isWarmup bool) error {
	data, err := a.journal(ctx, batch)
	if err != nil {
		return err
	}
	journal, err := rundata.ParseJournal(batch.prefix, data)
	if err != nil {
		return err
	}
	files, err := batch.sub("files").readAll(ctx)
	for name, data := range files {
		err = cmp.Or(err, w.WriteFile(name, data))
	}
	if err = cmp.Or(err, w.Absorb(journal)); err != nil || !isWarmup {
		return err
	}
	warmup, err := journal.Warmup()
	if warmup == nil {
		return err
	}
	return w.AppendFork(warmup)
}

func union(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(slices.Clip(texts), text)
		}
	}
	return texts
}
