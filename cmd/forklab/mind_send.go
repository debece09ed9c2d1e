package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "give a mind a stimulus, and print its reply", ArgsUsage: "NAME TEXT", Action: withArgs(2, 2, send),
		Flags: []cli.Flag{
			choiceFlag("as", "send the text as `KIND`", minds.Say, minds.Observe, minds.Operator, minds.Wait),
			&cli.StringFlag{Name: "model", Usage: "serve every role with the mind's model `NAME`, from now on"},
			&cli.StringFlag{Name: "key", Aliases: []string{"idempotency-key"}, Usage: "make it safe to repeat: a second send with `KEY` gets the first one's reply"},
			&cli.StringFlag{Name: "grant", Usage: "allow the changes of self in `FILE`, which mind grant writes", TakesFile: true},
			&cli.DurationFlag{Name: "timeout", Usage: "give up, and change nothing, after `TIME`", DefaultText: "the model's own"},
			choiceFlag("format", "write as `FORMAT`", "text", "json"),
		},
	}
}

// abstained is the exit code for a mind that chose not to answer.
const abstained exitCode = 4

func send(c *cli.Context, s stored.Keeper) (err error) {
	message := stored.Message{Kind: c.String("as"), Text: c.Args().Get(1), Model: c.String("model"), Key: c.String("key")}
	if c.IsSet("grant") {
		if message.Grant, err = textfile.Read(c.String("grant"), 1<<20); err != nil {
			return err
		}
	}
	ctx := c.Context
	if c.IsSet("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Duration("timeout"), errors.New("timeout: the send ran past --timeout, and changed nothing"))
		defer cancel()
	}
	sent, err := s.Send(ctx, c.Args().First(), message)
	if failed, ok := errors.AsType[*stored.AttemptError](err); ok {
		if complain(err); failed.Outcome == admission.Abstained {
			return abstained
		}
		return unfinished
	}
	if err != nil {
		return err
	}
	if err := printSent(c, sent); err != nil || sent.Steps[len(sent.Steps)-1].Outcome != selfstate.Undeliverable {
		return err
	}
	return unfinished
}

func printSent(c *cli.Context, sent stored.Sent) error {
	if sent.Repeated {
		notef("note: this was sent before, as commit %d", sent.Seq)
	}
	for _, step := range sent.Steps {
		if step.Outcome != wire.OK {
			notef("note: the outcome of step %d is %s", step.Step, step.Outcome)
		}
		for _, action := range step.Actions {
			notef("note: the mind asked for %s, which was not executed", action.Name)
		}
	}
	if c.String("format") == "json" {
		return json.NewEncoder(os.Stdout).Encode(sent)
	}
	for _, step := range sent.Steps {
		if step.Reply != "" {
			fmt.Println(terminal.Safe(step.Reply))
		}
	}
	return nil
}
