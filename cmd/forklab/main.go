// Command forklab runs experiments on stateful LLM agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/reports/terminal"
)

// exitCode is an error that only sets the exit code: its cause has been reported.
type exitCode int

const (
	gateFailed exitCode = 1
	badInput   exitCode = 2
	unfinished exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one kills the process as usual.
	context.AfterFunc(ctx, stop)
	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app, os.Args))
	var code exitCode
	if err != nil && !errors.As(err, &code) {
		complain(err)
		if code = badInput; errors.As(err, new(*harness.BrokenError)) {
			code = unfinished
		}
	}
	os.Exit(int(code))
}

func complain(err error) {
	prefix := "forklab: "
	if errors.As(err, new(problem.List)) {
		prefix = ""
	}
	fmt.Fprintln(os.Stderr, prefix+terminal.Safe(err.Error()))
}

func newApp() *cli.App {
	app := &cli.App{
		Name:  "forklab",
		Usage: "fork a stateful LLM agent, replay it exactly, and see where the forks part",
		Description: "Start with `forklab init` in an empty folder. Flags may stand anywhere.\n\n" +
			"Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 some fork did not finish, 4 the mind abstained.",
		Flags: []cli.Flag{storeFlag()},
		Commands: []*cli.Command{
			initCommand(),
			validateCommand(),

			runCommand(),
			recordCommand(),
			checkCommand(),
			replayCommand(),
			resumeCommand(),
			mergeCommand(),
			workerCommand(),
			proxyCommand(),
			toolCommand(),

			runsCommand(),
			reportCommand(),
			showCommand(),
			diffCommand(),
			whyCommand(),
			branchCommand(),
			blameCommand(),
			reviewCommand(),
			queryCommand(),
			exportCommand(),
			serveCommand(),
			importCommand(),

			mindCommand(),
			snapshotCommand(),
			compareCommand(),

			schemaCommand(),
			completionCommand(),
			manCommand(),
			versionCommand(),
			candidatesCommand(),
			testsCommand(),
		},
		// Names of variants may hold commas.
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
		Action:                    unknownCommand,
	}
	equip(app.Commands)
	return app
}
