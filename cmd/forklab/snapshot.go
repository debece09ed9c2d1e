package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "freeze a mind or a fork of a run, and start new minds from it",
		Subcommands: []*cli.Command{
			{
				Name: "take", Usage: "name the present state of a mind, or with --run, of a fork of a run", ArgsUsage: "MIND", Action: withArgs(0, 1, named(takeSnapshot)),
				Flags: []cli.Flag{
					nameFlag("snapshot"),
					&cli.StringFlag{Name: "run", Usage: "save a fork of `RUN`: latest, an id, a scenario's name or a run's folder"},
					&cli.StringFlag{Name: "variant", Usage: "with --run, the fork's variant `NAME`"},
					&cli.StringFlag{Name: "case", Usage: "with --run, the fork's case `ID`"},
					countFlag("trial", "with --run, the fork's trial `N`", "1"),
					&cli.IntFlag{Name: "step", Usage: "with --run, save the fork as it was after step `N`", DefaultText: "its last"},
				},
			},
			{Name: "list", Usage: "list the snapshots, or those of one mind", ArgsUsage: "[MIND]", Flags: []cli.Flag{formatFlag()}, Action: withArgs(0, 1, listSnapshots)},
			{Name: "show", Usage: "show a snapshot's settings and state", ArgsUsage: "SNAPSHOT", Flags: []cli.Flag{formatFlag()}, Action: showStored("snapshot:")},
			{Name: "export", Usage: "write a snapshot as an archive", ArgsUsage: "SNAPSHOT", Flags: []cli.Flag{outputFlag()}, Action: exportStored("snapshot:")},
			{
				Name: "fork", Usage: "start a new mind from a snapshot", ArgsUsage: "SNAPSHOT", Action: withArgs(1, 1, named(forkSnapshot)),
				Flags: append(mindFlags(), nameFlag("mind"), &cli.BoolFlag{Name: "inherit-policies", Usage: "give the fork its source's policies, which its history records"}),
			},
		},
	}
}

func takeSnapshot(c *cli.Context, s stored.Keeper) error {
	snapshot, err := snapshotOfMindOrFork(c, s)
	if err == nil {
		fmt.Printf("took the snapshot %s (%.19s)\n", snapshot.Name, snapshot.Checksum)
	}
	return err
}

func snapshotOfMindOrFork(c *cli.Context, s stored.Keeper) (stored.Snapshot, error) {
	at := stored.Moment{Variant: c.String("variant"), Case: c.String("case"), Trial: c.Int("trial")}
	if c.IsSet("step") {
		at.After = new(c.Int("step"))
	}
	if namesFork := c.IsSet("run") || at != (stored.Moment{}); namesFork == c.Args().Present() {
		return stored.Snapshot{}, errors.New("name either a mind, or with --run a fork of a run; see `forklab snapshot take --help`")
	}
	if c.Args().Present() {
		return s.TakeSnapshot(c.Args().First(), c.String("name"))
	}
	run, err := lab(c).Store.Find(c.String("run"))
	if err != nil {
		return stored.Snapshot{}, err
	}
	return s.SaveFork(c.Context, run, at, c.String("name"))
}

func listSnapshots(c *cli.Context, s stored.Keeper) error {
	all, err := s.Snapshots(c.Args().First(), stored.Page{})
	warnOfEach(all.Unreadable)
	return printResult(c, present.Snapshots, all.Items, err)
}

func forkSnapshot(c *cli.Context, s stored.Keeper) error {
	m, err := s.Fork(c.Context, c.Args().First(), c.String("name"), mindOptions(c), c.Bool("inherit-policies"))
	return announce("forked", m, err)
}
