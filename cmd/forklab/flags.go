package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
)

const defaultStore = ".forklab"

func storeFlag() cli.Flag {
	return &cli.StringFlag{Name: "store", Value: defaultStore, EnvVars: []string{"FORKLAB_STORE"}, Usage: "keep runs in `DIR`"}
}

func lab(c *cli.Context) harness.Lab {
	return harness.Lab{Store: runs.Store{Dir: c.String("store")}}
}

// choiceFlag takes one of some words. The first is the default.
func choiceFlag(name, usage string, choices ...string) cli.Flag {
	return &cli.StringFlag{
		Name: name, Value: choices[0], Usage: usage + ": " + strings.Join(choices, ", "),
		Action: func(_ *cli.Context, value string) error {
			if !slices.Contains(choices, value) {
				return fmt.Errorf("--%s is %q; use one of %s", name, value, strings.Join(choices, ", "))
			}
			return nil
		},
	}
}

// countFlag takes a whole number from 1. Left out, it is zero.
func countFlag(name, usage, defaultText string) cli.Flag {
	return &cli.IntFlag{
		Name: name, Usage: usage, DefaultText: defaultText,
		Action: func(_ *cli.Context, value int) error {
			if value < 1 {
				return fmt.Errorf("--%s is %d; use 1 or more", name, value)
			}
			return nil
		},
	}
}

func jobsFlag() cli.Flag { return countFlag("jobs", "keep `N` forks in flight", "8") }

func formatFlag() cli.Flag {
	return choiceFlag("format", "write as `FORMAT`", "text", "markdown", "json")
}

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, not to standard output", TakesFile: true}
}

func runFlag() cli.Flag {
	return &cli.StringFlag{Name: "run", Usage: "use `RUN`: an id or part of one, a scenario's name, or a run's folder", DefaultText: "the latest"}
}

// planFlags choose which of a scenario's forks run.
func planFlags() []cli.Flag {
	return []cli.Flag{
		jobsFlag(),
		maskFlag(),
		ignoreFlag(),
		countFlag("trials", "repeat each case `N` times", "the scenario's"),
		&cli.StringSliceFlag{Name: "variant", Usage: "run only the variant `NAME`; may be repeated"},
		countFlag("limit", "run only the first `N` cases", "all"),
		countFlag("sample", "run only `N` cases, chosen by the scenario's seed", "all"),
	}
}

func options(c *cli.Context) harness.Options {
	return harness.Options{
		Calls: harness.Calls(c.String("calls")), Jobs: c.Int("jobs"), Trials: c.Int("trials"),
		Variants: c.StringSlice("variant"), Limit: c.Int("limit"), Sample: c.Int("sample"), Shard: parseShard(c.String("shard")),
		UntilDecided: c.Bool("until-decided"), Margin: c.Float64("margin") / 100,
	}
}

// output lets produce write the command's result. A file is replaced only if it succeeds.
func output(c *cli.Context, produce func(io.Writer, present.Style) error) error {
	style := present.Style{Format: c.String("format"), By: c.String("by")}
	path := c.String("output")
	if path == "" {
		style.Color = terminal.HasColor(os.Stdout)
		return produce(os.Stdout, style)
	}
	var result bytes.Buffer
	if err := produce(&result, style); err != nil {
		return err
	}
	return replaceFile(path, result.Bytes())
}
