package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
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
			source, err := runArgument(c)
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

func readReply(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxReplyBytes+1))
	text := strings.TrimPrefix(string(data), "\ufeff")
	switch {
	case err != nil:
		return "", err
	case len(data) > maxReplyBytes:
		return "", fmt.Errorf("%s is larger than 1 MiB; shorten the reply", path)
	case !utf8.ValidString(text):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%s is empty; write the reply in it", path)
	}
	return text, nil
}
