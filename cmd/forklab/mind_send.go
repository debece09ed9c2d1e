package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/terminal"
	"github.com/forklab/forklab/internal/wire"
	"github.com/forklab/forklab/minds"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "give a mind a stimulus, and print its reply", ArgsUsage: "NAME TEXT", Action: withArgs(2, 2, send),
		Flags: []cli.Flag{
			choiceFlag("as", "send the text as `KIND`", minds.Say, minds.Observe, minds.Operator, minds.Wait),
			&cli.StringFlag{Name: "model", Usage: "serve every role with the mind's model `NAME`, from now on"},
			&cli.StringFlag{Name: "key", Aliases: []string{"idempotency-key"}, Usage: "make it safe to repeat: a second send with `KEY` gets the first one's reply"},
			choiceFlag("format", "write as `FORMAT`", "text", "json"),
		},
	}
}

func send(c *cli.Context, s harness.Stored) error {
	message := harness.Message{Kind: c.String("as"), Text: c.Args().Get(1), Model: c.String("model"), Key: c.String("key")}
	sent, err := s.Send(c.Context, c.Args().First(), message)
	if errors.As(err, new(*harness.AttemptError)) {
		complain(err)
		return unfinished
	}
	if err != nil {
		return err
	}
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
	if reply := sent.Reply(); reply != "" {
		fmt.Println(terminal.Safe(reply))
	}
	return nil
}
