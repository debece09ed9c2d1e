package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func shardFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "shard", Usage: "run only part `K/N` of the cases, K from 1, for merge to join",
		Action: func(_ *cli.Context, value string) error {
			if shard := parseShard(value); shard.Index < 1 || shard.Index > shard.Count {
				return fmt.Errorf("--shard is %q; write K/N with K from 1 to N, such as 1/4", value)
			}
			return nil
		},
	}
}

func parseShard(text string) harness.Shard {
	k, n, _ := strings.Cut(text, "/")
	index, _ := strconv.Atoi(k)
	count, _ := strconv.Atoi(n)
	return harness.Shard{Index: index, Count: count}
}

// warnOfLiveWarmup speaks before the money is spent on shards that merge would refuse.
func warnOfLiveWarmup(s *scenarios.Scenario, o harness.Options) {
	if _, err := os.Stat(s.Recording); o.Shard.Count > 1 && s.Warmup != nil && (err != nil || o.Calls == harness.Live) {
		notef("warning: each shard runs its own live warm-up, and merge refuses shards whose warm-ups differ; first run `forklab record %s --limit 1`, and leave --calls at auto", s.Path)
	}
}

func lacksManifest(dir string) bool {
	info, err := os.Stat(dir)
	_, openErr := runs.Open(dir)
	return err == nil && info.IsDir() && filepath.Base(filepath.Dir(absolute(dir))) == "runs" && errors.Is(openErr, fs.ErrNotExist)
}

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name: "merge", Usage: "join the shards of one plan into a run, and print its report", ArgsUsage: "RUN_DIR…",
		Flags: []cli.Flag{formatFlag(), minPassFlag(), mixedCodeFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, -1); err != nil {
				return err
			}
			var shards []*runs.Run
			for _, dir := range c.Args().Slice() {
				if _, err := os.Stat(filepath.Join(dir, "runs")); err == nil {
					return fmt.Errorf("%s is a store; name the runs in it, as in %s", dir, filepath.Join(dir, "runs", "*"))
				}
				if lacksManifest(dir) {
					notef("note: %s has no manifest, as when a shard is killed while it starts, so it is left out", dir)
					continue
				}
				shard, err := lab(c).Store.Find(dir)
				if err != nil {
					return err
				}
				shards = append(shards, shard)
			}
			run, err := lab(c).MergeWith(harness.MergeOptions{AllowMixedCode: c.Bool("allow-mixed-code"), Invocation: newInvocation(c, nil, nil)}, shards...)
			if err != nil {
				return err
			}
			if err := printReport(c, run); err != nil {
				return err
			}
			if run.Command == "check" {
				return cmp.Or(passGate(c, run), labelGate(c, run))
			}
			return cmp.Or(passGate(c, run), completion(run))
		},
	}
}
