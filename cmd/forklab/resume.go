package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/harness/fleet"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "finish a run that was stopped or killed, and the command that began it, paying for no answer twice", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			jobsFlag(), batchesFlag(), formatFlag(), minPassFlag(), mixedCodeFlag(),
			&cli.BoolFlag{Name: "retry-errors", Usage: "repeat every failed fork, not just those that a provider left without an answer"},
			&cli.Float64Flag{Name: "max-cost", Usage: "set limits.cost to `USD` for the whole run", DefaultText: "the run's"},
			&cli.IntFlag{Name: "max-calls", Usage: "set limits.calls to `N` for the whole run", DefaultText: "the run's"},
		},
		Action: resume,
	}
}

func mixedCodeFlag() cli.Flag {
	return &cli.BoolFlag{Name: "allow-mixed-code", Usage: "count forks together although the agent or a scorer was edited between them, and mark the run"}
}

func resume(c *cli.Context) error {
	settings, err := resumeOptions(c)
	if err != nil {
		return err
	}
	named, err := runArgument(c)
	if err != nil {
		return err
	}
	if named.Plan.Sequence != nil && c.IsSet("min-pass") {
		return errGateOnPart
	}
	invoked := c
	all := []*runs.Run{named}
	if in := named.Invocation; in != nil && in.Command != "check" {
		all = runsOf(c, named)
		invoked, err = asInvoked(c, in)
	}
	if err != nil {
		return err
	}
	var lost error
	for i, run := range all {
		// Scenarios start in order, so this one's run was made, and has been removed.
		if run == nil && slices.ContainsFunc(all[i:], isBegun) {
			notef("warning: the run of %s is no longer in the store, so it counts as unfinished", nearby(named.Invocation.Scenarios[i]))
			lost = unfinished
			continue
		}
		if i > 0 && c.Err() != nil {
			return unfinished
		}
		if i > 0 {
			fmt.Println()
		}
		switch run {
		case named:
			all[i], err = finish(invoked, run, settings)
		case nil:
			all[i], err = begin(invoked, *named.Invocation, i)
		default:
			// A new cap is for the run that was named.
			all[i], err = finish(invoked, run, harness.ResumeOptions{RetryErrors: settings.RetryErrors, AllowMixedCode: settings.AllowMixedCode})
		}
		if err != nil {
			return err
		}
	}
	all = slices.DeleteFunc(all, func(run *runs.Run) bool { return !isBegun(run) })
	return cmp.Or(resumedVerdict(invoked, all), lost)
}

func isBegun(run *runs.Run) bool { return run != nil }

func finish(c *cli.Context, earlier *runs.Run, settings harness.ResumeOptions) (*runs.Run, error) {
	rebuilt, err := rundata.Repair(earlier)
	switch {
	case err != nil:
		return nil, err
	case rebuilt != nil:
		notef("rebuilt %s from the journal", strings.Join(rebuilt, ", "))
	case earlier.Ended() && earlier.Totals.Done == earlier.Totals.Planned:
		notef("note: every fork of the run %s had finished already", earlier.ID)
	}
	run, err := withProgress(c, earlier.Name, func(o harness.Options) (*runs.Run, error) {
		settings.Jobs = o.Jobs
		settings.Progress = o.Progress
		return resumeRun(c, earlier, settings)
	})
	if err != nil {
		return nil, err
	}
	if run.Recording != "" && earlier.Totals.Done < earlier.Totals.Planned {
		notef("recorded %d of %d forks in %s", run.Totals.Done, run.Totals.Planned, run.Recording)
	}
	if err := printReport(c, run); err != nil {
		return nil, err
	}
	if run.Totals.Errored > 0 && !settings.RetryErrors {
		notef("note: `forklab resume %s --retry-errors` repeats the forks that failed", run.ID)
	}
	return run, nil
}

// begin runs a scenario that a command was cut off before.
func begin(c *cli.Context, in runs.Invocation, index int) (*runs.Run, error) {
	path := nearby(in.Scenarios[index])
	notef("note: `forklab %s` has no run of %s, so that starts now", in.Command, path)
	s, err := lab(c).Load(path)
	if err != nil {
		return nil, err
	}
	addMasks(c, s)
	reused, err := reusedRun(c)
	if err != nil {
		return nil, err
	}
	start := startRun
	if in.Command == "record" {
		start = startRecord
	}
	run, err := startOne(c, s, func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) { return start(c, s, o) }, reused, in, index)
	if err != nil {
		return nil, err
	}
	return run, printReport(c, run)
}

// resumedVerdict is the exit code that the command would have had without the break.
func resumedVerdict(c *cli.Context, all []*runs.Run) error {
	if run := all[0]; run.Command == "check" || run.Command == "replay" {
		return cmp.Or(passGate(c, run), labelGate(c, run), restOfCheck(run))
	}
	var verdict error
	for _, run := range all {
		if run.Command != "record" || run.Status != runs.Done {
			continue
		}
		exact, err := repeats(c, run.Path, run, func(scratch harness.Lab, offline harness.Options) (*runs.Run, error) {
			if f, _ := fleet.Of(run); f != nil && namesFleet(c) {
				return checkAgain(c, scratch, run, offline)
			}
			// The run has only the forks that the flags chose.
			return scratch.Replay(c.Context, run, harness.Options{Calls: offline.Calls, Jobs: offline.Jobs})
		})
		if err != nil {
			return err
		}
		if !exact {
			verdict = gateFailed
		}
	}
	return cmp.Or(verdict, passGate(c, all...), completion(all...))
}

// checkAgain has a fleet check what it has recorded, since this machine may be unable to run the mind.
func checkAgain(c *cli.Context, scratch harness.Lab, run *runs.Run, offline harness.Options) (*runs.Run, error) {
	s, err := lab(c).Load(filepath.Join(run.ScenarioDir, filepath.Base(run.Path)))
	if err != nil {
		return nil, err
	}
	addMasks(c, s)
	return toCheck.startIn(c, scratch, s, offline)
}

// restOfCheck keeps one finished run from passing for a check that had more to decide.
func restOfCheck(run *runs.Run) error {
	in := run.Invocation
	if in == nil || in.Command != "check" {
		return nil
	}
	if len(in.Scenarios) == 1 && !slices.ContainsFunc(in.Flags, func(word string) bool { return strings.HasPrefix(word, "--against=") }) {
		return nil
	}
	notef("this run is only a part of what its `forklab check` decides; run that command again for its verdict")
	return unfinished
}

func resumeOptions(c *cli.Context) (harness.ResumeOptions, error) {
	o := harness.ResumeOptions{RetryErrors: c.Bool("retry-errors"), AllowMixedCode: c.Bool("allow-mixed-code")}
	if cost := c.Float64("max-cost"); !(cost >= 0) || math.IsInf(cost, 0) {
		return o, fmt.Errorf("--max-cost is %v; use an amount of dollars, such as 2.50", cost)
	} else if c.IsSet("max-cost") {
		o.MaxCost = &cost
	}
	if calls := c.Int("max-calls"); calls < 0 {
		return o, fmt.Errorf("--max-calls is %d; use 0 or more", calls)
	} else if c.IsSet("max-calls") {
		o.MaxCalls = &calls
	}
	return o, nil
}
