package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Record runs a scenario and writes its recording. Forks that the options leave
// out, or that fail, keep the entries that they had. One process records a scenario at a time.
func (l Lab) Record(ctx context.Context, s *scenarios.Scenario, options Options) (*runs.Run, error) {
	release, err := claimScenario(s.Path)
	if err != nil {
		return nil, err
	}
	defer release()
	was, _ := os.Stat(s.Recording)
	j, err := newJob("record", s, options)
	defer j.close()
	if err != nil {
		return nil, err
	}
	j.offer = l.newOffer(j.options, s.Name)
	run, err := l.execute(ctx, s, j)
	if err != nil {
		return nil, err
	}
	return run, writeRecording(s, run, was, j.replaced)
}

// claimScenario refuses a second record before it has paid for anything. It locks the scenario's own
// file, which leaves nothing behind. What slips past that, writeRecording catches.
func claimScenario(path string) (release func(), err error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if locked, err := lock.TryLock(); !locked && err == nil {
		return nil, fmt.Errorf("another process is recording %s; wait for it, or stop it", path)
	}
	return func() { _ = lock.Close() }, nil
}

// writeRecording replaces the file that was describes, and old has open. Both are nil if there is none.
func writeRecording(s *scenarios.Scenario, run *runs.Run, was os.FileInfo, old *rundata.Log) error {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	if run.Totals.Done == 0 && len(journal.Keys()) == 0 {
		return nil
	}
	if !run.Plan.Filtered && run.Totals.Done == run.Totals.Planned {
		old = nil
	}
	header := rundata.Header{Scenario: s.Name, Models: modelIDs(s), Identity: run.Identity, Sequence: recordedSequence(run, old)}
	switch err := rundata.ReplaceRecording(s.Recording, was, header, journal, old); {
	case errors.Is(err, rundata.ErrReplaced):
		return fmt.Errorf("%s was replaced while the run %s went on, and stays as it is; to put in that run's answers, record again with `--reuse %[2]s`", s.Recording, run.ID)
	case err != nil:
		return &BrokenError{run.ID, err}
	}
	return nil
}

// awaitsRecording is true if the process died between the end of a run and the writing of its recording.
func awaitsRecording(run *runs.Run) bool {
	info, err := os.Stat(run.Recording)
	return run.Recording != "" && (err != nil || info.ModTime().Before(run.Finished))
}

// claimRecording is claimScenario for a run that is resumed.
func claimRecording(run *runs.Run) (release func(), err error) {
	if run.Recording == "" {
		return func() {}, nil
	}
	return claimScenario(filepath.Join(run.ScenarioDir, filepath.Base(run.Path)))
}

// finishRecording never lets an old run replace the work of a newer one.
func (l Lab) finishRecording(run *runs.Run, s *scenarios.Scenario) error {
	s.Recording = run.Recording
	was, err := os.Stat(s.Recording)
	if err != nil {
		return writeRecording(s, run, nil, nil)
	}
	for later, err := range l.Store.All() {
		if err == nil && later.ID > run.ID && later.Recording == run.Recording && later.Totals.Done > 0 {
			return fmt.Errorf("the run %s has ended, but the later run %s has made %s since, so that stays; `forklab record %s --reuse %[1]s` replaces it",
				run.ID, later.ID, run.Recording, run.Path)
		}
	}
	old, err := rundata.OpenRecording(s.Recording)
	if err != nil {
		return err
	}
	defer old.Close()
	return writeRecording(s, run, was, old)
}

// recordedSequence says where each variant of the new recording stops. Those that the run left out stop where they did.
func recordedSequence(run *runs.Run, old *rundata.Log) *runs.Sequence {
	if old == nil || !run.Plan.Filtered {
		return run.Plan.Sequence
	}
	if old.Header.Sequence == nil || run.Plan.Sequence == nil {
		return old.Header.Sequence
	}
	merged := *run.Plan.Sequence
	merged.Variants = slices.Clone(merged.Variants)
	for _, was := range old.Header.Sequence.Variants {
		if !slices.ContainsFunc(merged.Variants, func(now runs.Standing) bool { return now.Variant == was.Variant }) {
			merged.Variants = append(merged.Variants, was)
		}
	}
	return &merged
}
