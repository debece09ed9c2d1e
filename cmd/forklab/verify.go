package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// replaysExactly replays what has just been recorded, and explains it if that is not exact.
func replaysExactly(c *cli.Context, s *scenarios.Scenario, recorded *runs.Run) (bool, error) {
	return repeats(c, s.Path, recorded, func(scratch harness.Lab, offline harness.Options) (*runs.Run, error) {
		return toCheck.startIn(c, scratch, s, offline)
	})
}

func repeats(c *cli.Context, path string, recorded *runs.Run, again func(harness.Lab, harness.Options) (*runs.Run, error)) (bool, error) {
	if recorded.Totals.Done == 0 || c.Err() != nil {
		return true, nil
	}
	// The replay has a store of its own, so that the recorded run stays the latest.
	dir, err := os.MkdirTemp("", "forklab-replay-")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	offline := options(c)
	offline.Calls = harness.Recorded
	// The recording says where to stop.
	offline.UntilDecided = false
	offline.Margin = 0
	scratch := lab(c)
	scratch.Store = runs.Store{Dir: dir}
	replay, err := again(scratch, offline)
	switch {
	case c.Err() != nil:
		return false, unfinished
	case err != nil:
		return false, fmt.Errorf("%s is written, but replaying it failed: %w", recorded.Recording, err)
	case namesFleet(c) && replay.StopReason != "":
		notef("%s is written, but replaying it stopped: %s; run `forklab check`", recorded.Recording, replay.StopReason)
		return false, unfinished
	case replay.Totals.Label == runs.Exact:
		return true, nil
	}
	varying, err := varyingForks(recorded, replay)
	if len(varying) > 0 {
		explainVariation(path, recorded.Recording, varying)
	}
	return len(varying) == 0, err
}

// varyingForks leaves out the forks that did not finish in the first place.
func varyingForks(recorded, replay *runs.Run) (varying []*rundata.Fork, err error) {
	first, err := rundata.OpenJournal(recorded)
	if err != nil {
		return nil, err
	}
	defer first.Close()
	second, err := rundata.OpenJournal(replay)
	if err != nil {
		return nil, err
	}
	defer second.Close()
	for _, id := range first.Forks() {
		was, err := first.Fork(id)
		now, replayErr := second.Fork(id)
		if err = cmp.Or(err, replayErr); err != nil {
			return nil, err
		}
		if was.Status == runs.Done && now != nil && now.Label != runs.Exact {
			varying = append(varying, &rundata.Fork{ForkID: id, Error: now.Error, Mismatch: now.Mismatch})
		}
	}
	return varying, nil
}

func explainVariation(path, recording string, forks []*rundata.Fork) {
	notef("%s is not repeatable: a replay right after recording was not exact in %d of its forks", path, len(forks))
	f := forks[max(slices.IndexFunc(forks, func(f *rundata.Fork) bool { return f.Mismatch != nil }), 0)]
	m := f.Mismatch
	if m == nil {
		notef("the replay failed: %s", f.Error)
		return
	}
	notef("at step %d of variant %s, case %s, trial %d (%s), %s", m.Step, cmp.Or(f.Variant, "(any)"), f.Case, f.Trial, f.Phase, m.Reason)
	if m.Path != "" {
		notef("%s", m.Describe())
	}
	switch {
	case len(m.Masks) > 0:
		notef("if that part does not matter to the model's answer, add this to the scenario and record again:\nmasks:")
		for _, mask := range m.Masks {
			notef("  - '%s'", strings.ReplaceAll(mask, "'", "''"))
		}
		describeReach(recording, m.Masks)
	case m.Label == runs.Approximate:
		notef("no narrow mask covers that; have the mind take its time and randomness from the `now` and `seed` that it is given")
	default:
		notef("masks cover requests only; keep what varies out of the mind's replies, events and state, or set `compare: shape` if it is only numbers")
	}
}
