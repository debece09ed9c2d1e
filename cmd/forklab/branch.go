package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/runs"
)

const maxReplyBytes = 1 << 20

func branchCommand() *cli.Command {
	return &cli.Command{
		Name: "branch", Usage: "repeat one fork up to a call, and go on live from there", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "variant", Usage: "repeat a fork of the variant `NAME`", DefaultText: "the only one"},
			&cli.StringFlag{Name: "case", Usage: "repeat a fork of the case `ID`", DefaultText: "the only one"},
			countFlag("trial", "repeat trial `N`", "the only one"),
			countFlag("call", "make call `K` the first live one", "required"),
			countFlag("trials", "go on from there `N` times", "1"),
			&cli.StringFlag{Name: "model", Usage: "let the model `NAME` take over"},
			&cli.StringFlag{Name: "reply", Usage: "answer that call with `FILE`", TakesFile: true},
			jobsFlag(), formatFlag(),
		},
		Action: func(c *cli.Context) error {
			source, err := runToRepeat(c)
			if err != nil {
				return err
			}
			if !c.IsSet("call") {
				return errors.New("add --call K; `forklab show` prints the numbers of a fork's calls")
			}
			at := harness.Branch{Variant: c.String("variant"), Case: c.String("case"), Trial: c.Int("trial"), Call: c.Int("call"), Model: c.String("model")}
			if c.IsSet("reply") {
				if at.Reply, err = readReply(c.String("reply")); err != nil {
					return err
				}
			}
			run, err := withProgress(c, source.Name, func(o harness.Options) (*runs.Run, error) {
				// Here --variant names the fork to repeat, and is no filter.
				o.Variants = nil
				return lab(c).Branch(c.Context, source, at, o)
			})
			if err != nil {
				return err
			}
			if err := printReport(c, run); err != nil {
				return err
			}
			return completion(run)
		},
	}
}

// runToRepeat is runArgument, but by default passes over what blame stored, so that the same command means the same fork.
func runToRepeat(c *cli.Context) (*runs.Run, error) {
	if c.Args().Present() {
		return runArgument(c)
	}
	for run, err := range lab(c).Store.All() {
		if err != nil || run.Command != "blame" {
			return run, err
		}
	}
	return runArgument(c)
}

func readReply(path string) (string, error) {
	text, err := textfile.Read(path, maxReplyBytes)
	if err == nil && strings.TrimSpace(string(text)) == "" {
		return "", fmt.Errorf("%s is empty; write the reply in it", path)
	}
	return textfile.Lines(text), err
}
