package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// completeCommand is what the shells' scripts call, with the words typed so far.
const completeCommand = "__complete"

var completionScripts = map[string]string{
	"bash": `_forklab() {
  mapfile -t COMPREPLY < <(forklab __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _forklab forklab
`,
	"zsh": `#compdef forklab
_forklab() {
  local -a choices
  choices=(${(f)"$(forklab __complete -- "${(@)words[2,CURRENT]}")"})
  compadd -a choices || _files
}
if [[ $funcstack[1] == _forklab ]]; then _forklab; else compdef _forklab forklab; fi
`,
	"fish": `complete -c forklab -a '(forklab __complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'
`,
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the script that completes commands and flags in a shell", ArgsUsage: "bash|zsh|fish",
		Description: `Load it with: source <(forklab completion bash)`,
		Action: func(c *cli.Context) error {
			script, known := completionScripts[c.Args().First()]
			if !known || c.NArg() > 1 {
				return fmt.Errorf("usage: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
			}
			fmt.Print(script)
			return nil
		},
	}
}

// candidatesCommand stands in for the library's completion, which runs the
// command itself when the line holds a "--".
func candidatesCommand() *cli.Command {
	return &cli.Command{
		Name: completeCommand, Hidden: true,
		Action: func(c *cli.Context) error {
			words := c.Args().Slice()
			if len(words) == 0 {
				return nil
			}
			typed := words[len(words)-1]
			for _, candidate := range candidates(c.App, words[:len(words)-1], strings.HasPrefix(typed, "-")) {
				if strings.HasPrefix(candidate, typed) {
					fmt.Println(candidate)
				}
			}
			return nil
		},
	}
}

func candidates(app *cli.App, words []string, wantFlags bool) (all []string) {
	command := &cli.Command{Subcommands: app.Commands, Flags: app.Flags}
	for _, word := range words {
		if next := command.Command(word); next != nil {
			command = next
		}
	}
	if wantFlags {
		for _, flag := range command.VisibleFlags() {
			all = append(all, "--"+flag.Names()[0])
		}
		return all
	}
	for _, sub := range command.VisibleCommands() {
		all = append(all, sub.Name)
	}
	return all
}
