package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Safe(fmt.Sprintf(format, args...)))
}

// loadAll checks every scenario that the arguments name before any of them runs.
func loadAll(c *cli.Context) ([]*scenarios.Scenario, error) {
	if err := wantArgs(c, 1, -1); err != nil {
		return nil, err
	}
	// A table of millions of rows takes seconds to check, and Ctrl-C need not wait for that.
	var all []*scenarios.Scenario
	loaded := make(chan error, 1)
	go func() {
		var err error
		all, err = loadEach(c)
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return all, err
	case <-c.Done():
		notef("interrupted before %s", c.Args().First())
		return nil, unfinished
	}
}

func loadEach(c *cli.Context) ([]*scenarios.Scenario, error) {
	var all []*scenarios.Scenario
	var mistakes []error
	for _, path := range c.Args().Slice() {
		files, subfolders, err := scenarios.Find(path)
		mistakes = append(mistakes, err)
		for _, folder := range subfolders {
			if !slices.Contains(c.Args().Slice(), folder) {
				notef("note: the scenarios in %s are not included; name that folder too", folder)
			}
		}
		for _, file := range files {
			s, err := lab(c).Load(file)
			addMasks(c, s)
			all, mistakes = append(all, s), append(mistakes, err)
		}
	}
	return all, errors.Join(mistakes...)
}

// runAll starts each scenario in turn and prints its report.
func runAll(c *cli.Context, all []*scenarios.Scenario, start starter) ([]*runs.Run, error) {
	return runEach(c, all, start, func(_ int, run *runs.Run) error { return printReport(c, run) })
}

type starter func(*scenarios.Scenario, harness.Options) (*runs.Run, error)

func runEach(c *cli.Context, all []*scenarios.Scenario, start starter, report func(i int, run *runs.Run) error) (done []*runs.Run, err error) {
	reused, err := reusedRun(c)
	if err != nil {
		return nil, err
	}
	invocation := newInvocation(c, all, reused)
	for i, s := range all {
		if c.Err() != nil {
			notef("interrupted before %s", s.Path)
			return done, unfinished
		}
		run, err := startOne(c, s, start, reused, *invocation, i)
		if err != nil {
			return done, err
		}
		if i > 0 {
			fmt.Println()
		}
		done = append(done, run)
		if err := report(i, run); err != nil {
			return done, err
		}
	}
	return done, nil
}

// startOne runs the scenario at an index of an invocation.
func startOne(c *cli.Context, s *scenarios.Scenario, start starter, reused *runs.Run, invocation runs.Invocation, index int) (*runs.Run, error) {
	invocation.Index = index
	present.Anticipate(len(s.Variants)*len(s.Cases)*s.Trials, c.Command.Name == "check")
	return withProgress(c, s.Name, func(o harness.Options) (*runs.Run, error) {
		o.Reuse = reused
		o.Offer = offerReuse(c, s.Path)
		o.Invocation = &invocation
		return start(s, o)
	})
}

func printReport(c *cli.Context, run *runs.Run) error {
	if run.Totals.Planned == 0 && run.Totals.Label != runs.Diverged {
		notef("note: the shard %s has no cases; merge needs it all the same", run.Dir)
		return nil
	}
	// An interrupted run still gets its report.
	ctx := context.WithoutCancel(c.Context)
	return output(c, func(out io.Writer, style present.Style) error { return present.Report(ctx, out, run, style) })
}

// completion gives exit code 3 unless every fork of every run finished.
func completion(all ...*runs.Run) error {
	if slices.ContainsFunc(all, func(run *runs.Run) bool { return run.Totals.Done < run.Totals.Planned }) {
		return unfinished
	}
	return nil
}
