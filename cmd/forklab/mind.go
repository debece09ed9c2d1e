package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
)

func mindCommand() *cli.Command {
	return &cli.Command{
		Name: "mind", Usage: "keep a named mind, and talk to it over time",
		Subcommands: []*cli.Command{
			{
				Name: "create", Usage: "store a new mind", ArgsUsage: "NAME", Action: withArgs(1, 1, createMind),
				Flags: append(mindFlags(), &cli.StringFlag{Name: "kind", Usage: "make a mind of `KIND`", DefaultText: "chat with models, cognitive without"}),
			},
			sendCommand(),
			grantCommand(),
			{Name: "list", Usage: "list the stored minds", Flags: []cli.Flag{formatFlag()}, Action: withArgs(0, 0, listMinds)},
			{Name: "show", Usage: "show a mind's settings and state", ArgsUsage: "NAME", Flags: []cli.Flag{formatFlag()}, Action: showStored("mind:")},
			{
				Name: "history", Usage: "list what a mind was sent, what it did and why", ArgsUsage: "NAME", Action: withArgs(1, 1, mindHistory),
				Flags: []cli.Flag{formatFlag(), countFlag("last", "list only the last `N` commits", "all"), &cli.BoolFlag{Name: "events", Usage: "list every event"}},
			},
			{Name: "attempts", Usage: "list the sends that changed nothing, and why", ArgsUsage: "NAME", Flags: []cli.Flag{formatFlag()}, Action: withArgs(1, 1, listAttempts)},
			exportMindCommand(),
			importMindCommand(),
			{
				Name: "replay", Usage: "give a mind's stimuli again to a sandboxed copy, and label every step", ArgsUsage: "NAME", Action: withArgs(1, 1, replayMind),
				Flags: append(labelFlags(), &cli.StringFlag{Name: "from", Usage: "start at `SNAPSHOT`", DefaultText: "the mind's beginning"}),
			},
			{Name: "verify", Usage: "check every commit of a mind, and name the first that is broken or unguarded", ArgsUsage: "NAME", Action: withArgs(1, 1, verifyMind)},
		},
	}
}

// withArgs checks the number of arguments, and hands an action the stored minds.
func withArgs(least, most int, action func(*cli.Context, stored.Keeper) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := wantArgs(c, least, most); err != nil {
			return err
		}
		return action(c, lab(c).Stored())
	}
}

// printResult prints a result, unless getting it failed.
func printResult[T any](c *cli.Context, report func(io.Writer, T, present.Style) error, result T, err error) error {
	if err != nil {
		return err
	}
	return output(c, func(out io.Writer, style present.Style) error { return report(out, result, style) })
}

func mindFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "settings", Usage: "take mind, models and config from `FILE`, a scenario that need have no stimuli", TakesFile: true},
		&cli.StringFlag{Name: "models", Usage: "take the models from `FILE`", TakesFile: true},
		&cli.StringFlag{Name: "model", Usage: "serve every role with the model `NAME`"},
	}
}

func mindOptions(c *cli.Context) stored.MindOptions {
	return stored.MindOptions{Kind: c.String("kind"), Settings: c.String("settings"), Models: c.String("models"), Model: c.String("model")}
}

func nameFlag(noun string) cli.Flag {
	return &cli.StringFlag{Name: "name", Usage: "call the new " + noun + " `NAME` (required)"}
}

// named refuses an action without --name, in fewer words than the library would.
func named(action func(*cli.Context, stored.Keeper) error) func(*cli.Context, stored.Keeper) error {
	return func(c *cli.Context, s stored.Keeper) error {
		if !c.IsSet("name") {
			return fmt.Errorf("usage: %s %s --name NAME; see --help", c.Command.HelpName, c.Command.ArgsUsage)
		}
		return action(c, s)
	}
}

func announce(verb string, m stored.Mind, err error) error {
	if err != nil {
		return err
	}
	fmt.Printf("%s the %s mind %s\n", verb, m.Kind, m.Name)
	for _, note := range m.Origin.Notes {
		notef("note: %s", note)
	}
	return nil
}

func createMind(c *cli.Context, s stored.Keeper) error {
	m, err := s.Create(c.Context, c.Args().First(), mindOptions(c))
	return announce("created", m, err)
}

func listMinds(c *cli.Context, s stored.Keeper) error {
	all, err := s.Minds(stored.Page{})
	warnOfEach(all.Unreadable)
	return printResult(c, present.Minds, all.Items, err)
}

func warnOfEach(unreadable []string) {
	for _, why := range unreadable {
		notef("warning: %s", why)
	}
}

func listAttempts(c *cli.Context, s stored.Keeper) error {
	all, err := s.Attempts(c.Args().First(), "", stored.Page{})
	return printResult(c, present.Attempts, all.Items, err)
}

func showStored(prefix string) cli.ActionFunc {
	return withArgs(1, 1, func(c *cli.Context, s stored.Keeper) error {
		view, err := s.View(c.Context, prefix+c.Args().First())
		view.Name = c.Args().First()
		return printResult(c, present.View, view, err)
	})
}

func mindHistory(c *cli.Context, s stored.Keeper) error {
	var page stored.Page
	if last := c.Int("last"); last > 0 {
		first, err := s.History(c.Args().First(), stored.Page{Limit: 1})
		if err != nil {
			return err
		}
		page.Offset = max(first.Total-last, 0)
	}
	history, err := s.History(c.Args().First(), page)
	report := func(out io.Writer, commits []stored.Commit, style present.Style) error {
		return present.History(out, commits, c.Bool("events"), style)
	}
	return printResult(c, report, history.Items, err)
}

func replayMind(c *cli.Context, s stored.Keeper) error {
	replay, err := s.Replay(c.Context, c.Args().First(), c.String("from"), c.Bool("live"))
	if err := printResult(c, present.Replay, replay, err); err != nil {
		return err
	}
	allowed := map[string]bool{runs.Exact: true, runs.NotRun: true}
	for _, label := range c.StringSlice("allow") {
		allowed[label] = true
	}
	for _, step := range replay.Steps {
		if !allowed[step.Label] {
			return gateFailed
		}
	}
	switch {
	case replay.Compatibility == stored.Incompatible:
		return badInput
	case replay.Error != "":
		return unfinished
	}
	return nil
}

func verifyMind(c *cli.Context, s stored.Keeper) error {
	commits, err := s.Verify(c.Args().First())
	if errors.Is(err, stored.ErrDamaged) {
		complain(err)
		return gateFailed
	}
	if err == nil {
		fmt.Printf("%s: intact; commits verified: %d\n", c.Args().First(), commits)
	}
	return err
}
