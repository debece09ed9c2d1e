package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// gitBaselines reads each scenario's recording as it was at ref. One that did
// not exist then is nil; that none did is an error, since nothing would be compared.
func gitBaselines(ctx context.Context, all []*scenarios.Scenario, ref string) ([]*rundata.Log, error) {
	logs, found := make([]*rundata.Log, len(all)), false
	for i, s := range all {
		path, err := filepath.EvalSymlinks(s.Recording)
		if err != nil {
			return nil, err
		}
		dir, name := filepath.Dir(path), filepath.Base(path)
		commit, err := git(ctx, dir, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
		if err != nil {
			return nil, fmt.Errorf("--against: git finds no commit %q in %s (%w); name a branch, tag or commit, and in a shallow clone fetch it first", ref, dir, err)
		}
		blob, err := git(ctx, dir, "rev-parse", "--verify", strings.TrimSpace(string(commit))+":./"+name)
		if err != nil {
			continue
		}
		data, err := git(ctx, dir, "cat-file", "blob", strings.TrimSpace(string(blob)))
		if err != nil {
			return nil, fmt.Errorf("reading %s at %s: %w", s.Recording, ref, err)
		}
		if logs[i], err = rundata.ParseRecording(ref+":"+s.Recording, data); err != nil {
			return nil, err
		}
		found = true
	}
	if !found {
		return nil, fmt.Errorf("--against: %s has none of the recordings, such as %s, so there is nothing to compare; name a later commit, or leave --against out", ref, all[0].Recording)
	}
	return logs, nil
}

func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}

// printAgainst prints how a run differs from a baseline, and returns where it is worse.
func printAgainst(c *cli.Context, run *runs.Run, baseline present.Baseline) (worse []present.Regression, err error) {
	err = output(c, func(out io.Writer, style present.Style) (err error) {
		worse, err = present.Against(context.WithoutCancel(c.Context), out, run, baseline, style)
		return err
	})
	return worse, err
}

// requireScores keeps a scenario that has lost all its expectations from passing as no worse.
func requireScores(c *cli.Context, run *runs.Run, baseline *rundata.Log) error {
	if baseline == nil || completion(run) != nil {
		return nil
	}
	rates, err := passRates(c, run)
	if err != nil || slices.ContainsFunc(rates, func(r passRate) bool { return r.Scored > 0 }) {
		return err
	}
	for _, id := range baseline.Forks() {
		fork, err := baseline.Fork(id)
		if err != nil {
			return err
		}
		if id.Phase == rundata.Main && fork.Score != nil {
			return fmt.Errorf("%s had scores at %s and has none now, so there is nothing to compare; restore its expectations, or check it without --against", run.Name, c.String("against"))
		}
	}
	return nil
}

// compareRuns is `report RUN --against RUN`.
func compareRuns(c *cli.Context, run *runs.Run) error {
	earlier, err := lab(c).Store.Find(c.String("against"))
	if err != nil {
		return err
	}
	if earlier.ID == run.ID {
		return fmt.Errorf("--against names the run %s itself; `forklab runs` lists the others", run.ID)
	}
	journal, err := rundata.OpenJournal(earlier)
	if err != nil {
		return err
	}
	defer journal.Close()
	_, err = printAgainst(c, run, present.Baseline{Name: earlier.ID, Log: journal, Run: earlier})
	return err
}

func writeJUnit(c *cli.Context, checks []present.Checked) error {
	path := c.String("junit")
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	if err := present.JUnit(context.WithoutCancel(c.Context), &data, checks, c.StringSlice("allow")); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}
