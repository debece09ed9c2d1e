package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/cmd/forklab/internal/proxy"
	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
)

func proxyCommand() *cli.Command {
	return &cli.Command{
		Name: "proxy", Usage: "record and replay the model calls of any program, with no change to its code", ArgsUsage: "--recording FILE -- COMMAND…",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "recording", Usage: "keep the calls in `FILE`", TakesFile: true},
			callsFlag(),
			&cli.StringFlag{Name: "models", Usage: "send live calls to the models in `FILE`", DefaultText: "where the SDKs' variables point", TakesFile: true},
			&cli.StringFlag{Name: "tools", Usage: "record the uses of the tools that `FILE` declares", TakesFile: true},
			&cli.BoolFlag{Name: "retry-errors", Usage: "send a tool's use again that an earlier run got no answer to"},
			maskFlag(),
			ignoreFlag(),
			&cli.BoolFlag{Name: "sandbox", Usage: "confine the program to this folder, with the proxy as its only network"},
			&cli.BoolFlag{Name: "prune", Usage: "if the program succeeds, drop the recorded calls that it did not make"},
			&cli.StringFlag{Name: "allow", Usage: "with `LABEL` diverged, do not fail a replay that leaves recorded calls unused"},
		},
		Action: runProxy,
	}
}

func checkProxyFlags(c *cli.Context) error {
	switch {
	case c.String("recording") == "":
		return errors.New("name the file for the calls, as in `forklab proxy --recording calls.jsonl -- pytest`")
	case c.IsSet("allow") && c.String("allow") != runs.Diverged:
		return fmt.Errorf("--allow is %q; use diverged, or --calls auto to answer misses live", c.String("allow"))
	case c.Bool("prune") && c.String("calls") == string(harness.Recorded):
		return errors.New("--calls recorded never changes the recording; leave it out to use --prune")
	}
	return wantArgs(c, 1, -1)
}

func runProxy(c *cli.Context) error {
	if err := checkProxyFlags(c); err != nil {
		return err
	}
	running, endProgram := context.WithCancel(c.Context)
	defer endProgram()
	launch, err := prepareProxied(running, c)
	if err != nil {
		return fmt.Errorf("the program cannot be started: %w", err)
	}
	defer launch.Close()
	p, err := proxy.Start(c.Context, proxy.Options{
		Recording: c.String("recording"), Calls: c.String("calls"), Models: c.String("models"), Masks: c.StringSlice("mask"), Listener: launch.Listener,
		Ignored: c.StringSlice("ignore"), Tools: c.String("tools"), RetryErrors: c.Bool("retry-errors"), Prune: c.Bool("prune"), EndProgram: endProgram,
	})
	if err != nil {
		return err
	}
	ending, ran := launch.RunInForeground(p.Environment(launch.Inherited()))
	summary, err := p.Finish(c.Bool("prune") && ran == nil)
	if ending == nil {
		return errors.Join(fmt.Errorf("the program cannot be started: %w", ran), err)
	}
	if err != nil {
		return err
	}
	describeProxied(c, summary)
	status := ending.Sys().(syscall.WaitStatus)
	switch {
	case summary.Missed > 0, len(summary.Refusals) > 0 && c.String("calls") == string(harness.Recorded):
		return gateFailed
	case status.Signaled():
		return exitCode(128 + int(status.Signal()))
	case status.ExitStatus() != 0:
		return exitCode(status.ExitStatus())
	case len(summary.Failures)+len(summary.Refusals) > 0 || c.Err() != nil:
		return unfinished
	case summary.LeftOver > 0 && c.String("calls") == string(harness.Recorded) && !c.IsSet("allow"):
		return gateFailed
	}
	return nil
}

func describeProxied(c *cli.Context, s proxy.Summary) {
	const maxShown = 5
	for _, refusal := range s.Refusals[:min(len(s.Refusals), maxShown)] {
		notef("forklab: a request was refused: %s", refusal)
	}
	for _, warning := range s.Warnings[:min(len(s.Warnings), maxShown)] {
		notef("forklab: warning: %s", warning)
	}
	for _, use := range s.InDoubt[:min(len(s.InDoubt), maxShown)] {
		notef("forklab: warning: %s was sent and never answered, so it may have taken effect; only --retry-errors sends it again", use)
	}
	if s.Stuck {
		notef("forklab: the program was ended, since it kept retrying a call that missed")
	}
	for _, flaw := range s.OldRules {
		notef("forklab: the recording goes by an older rule, under which %s; recording again with --prune would mend it", flaw)
	}
	for _, failure := range s.Failures[:min(len(s.Failures), maxShown)] {
		notef("forklab: a call got no answer, so it is not recorded: %s", failure)
	}
	for _, miss := range s.Misses {
		notef("forklab: call %d missed the recording: %s", miss.Call, miss.Reason)
		for _, difference := range miss.Differences[:min(len(miss.Differences), 2)] {
			notef("%s", difference.Describe())
		}
		if len(miss.Masks) > 0 {
			notef("  if that part varies from run to run, record and replay with %s", repeated("--mask", miss.Masks))
			describeReach(c.String("recording"), miss.Masks)
		}
	}
	counts := fmt.Sprintf("%d recorded, %d live", s.Recorded, s.Live)
	for _, count := range []struct {
		n    int
		what string
	}{{s.ToolUses, "of them to tools"}, {s.CaughtUp, "sent again to catch up"}, {s.Masked, "matched under a mask"}, {s.Missed, "missed"}, {len(s.Refusals), "refused"}, {s.LeftOver, "left over"}, {s.Pruned, "pruned"}} {
		if count.n > 0 {
			counts += fmt.Sprintf(", %d %s", count.n, count.what)
		}
	}
	switch path, offline := c.String("recording"), c.String("calls") == string(harness.Recorded); {
	case s.Missed > 0, offline && len(s.Refusals) > 0:
		notef("forklab: %s: %s (calls: %s)\nif the change is meant, record again:\n  %s", path, runs.Approximate, counts, recordAgain(c))
	case offline && s.LeftOver > 0:
		notef("forklab: %s: %s (calls: %s)\nto run only part of the program, pass --allow diverged; if those calls are gone for good, drop them:\n  %s", path, runs.Diverged, counts, recordAgain(c))
	case offline && len(s.Failures) == 0:
		notef("forklab: %s: %s (calls: %s)", path, runs.Exact, counts)
	case s.Recorded+s.Live+len(s.Failures)+len(s.Refusals) == 0:
		notef("forklab: warning: no call reached the proxy; the program's client must take its address from %s", loopback.AddressVariables())
	default:
		notef("forklab: %s (calls: %s)", path, counts)
	}
}

func recordAgain(c *cli.Context) string {
	words := []string{"forklab proxy", repeated("--recording", []string{c.String("recording")})}
	if c.IsSet("models") {
		words = append(words, repeated("--models", []string{c.String("models")}))
	}
	if c.IsSet("tools") {
		words = append(words, repeated("--tools", []string{c.String("tools")}))
	}
	if c.IsSet("mask") {
		words = append(words, repeated("--mask", c.StringSlice("mask")))
	}
	if c.IsSet("ignore") {
		words = append(words, repeated("--ignore", c.StringSlice("ignore")))
	}
	if c.Bool("sandbox") {
		words = append(words, "--sandbox")
	}
	words = append(words, "--prune --")
	for _, argument := range c.Args().Slice() {
		words = append(words, terminal.Quote(argument))
	}
	return strings.Join(words, " ")
}

func repeated(flag string, values []string) string {
	var words []string
	for _, value := range values {
		words = append(words, flag, terminal.Quote(value))
	}
	return strings.Join(words, " ")
}
