package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/base/problem"
)

// flagsFirst moves a command's flags ahead of its arguments, because the
// library stops reading flags at the first argument. All after "--" stays an argument.
func flagsFirst(app *cli.App, args []string) []string {
	path, commands, known := args[:1:1], app.Commands, app.Flags
	var flags, arguments []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		arg := rest[0]
		named := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
		switch {
		case arg == "--version" && len(args) == 2:
			path = append(path, "version")
		case arg == "--":
			arguments, rest = append(arguments, rest[1:]...), rest[:1]
		case len(arg) > 1 && arg[0] == '-' && !isText(arg):
			if flags = append(flags, arg); takesValue(known, arg) {
				if len(rest) == 1 {
					return slices.Concat(path, flags)
				}
				flags, rest = append(flags, rest[1]), rest[1:]
			}
		case named >= 0 && len(arguments) == 0:
			path, commands, known = append(path, arg), commands[named].Subcommands, commands[named].Flags
		default:
			arguments = append(arguments, arg)
		}
	}
	if len(arguments) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(path, flags, arguments)
}

// isText tells SQL that starts with a comment, or a message that starts with a dash, from a flag.
func isText(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return strings.ContainsAny(name, " \n")
}

func takesValue(flags []cli.Flag, arg string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		_, isSwitch := flag.(*cli.BoolFlag)
		return !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
	})
}

// equip gives every command what they all share.
func equip(commands []*cli.Command) {
	for _, command := range commands {
		for _, flag := range command.Flags {
			if toggle, ok := flag.(*cli.BoolFlag); ok {
				toggle.DisableDefaultText = true
			}
		}
		command.Flags = append(command.Flags, storeFlag())
		command.HideHelpCommand = true
		if command.OnUsageError == nil {
			command.OnUsageError = usageError
		}
		if equip(command.Subcommands); command.Action == nil {
			command.Action = unknownCommand
		}
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	name, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !isUnknown {
		return fmt.Errorf("%w; see `%s --help`", err, c.Command.HelpName)
	}
	var known []string
	for _, flag := range c.Command.Flags {
		known = append(known, "--"+flag.Names()[0])
	}
	return fmt.Errorf("unknown flag --%s; %s", name, problem.Choose("--"+name, known))
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		if len(c.Lineage()) <= 2 {
			return cli.ShowAppHelp(c)
		}
		return cli.ShowSubcommandHelp(c)
	}
	var known []string
	for _, command := range c.Command.VisibleCommands() {
		known = append(known, command.Name)
	}
	return fmt.Errorf("unknown command %q; %s", c.Args().First(), problem.Choose(c.Args().First(), known))
}

// wantArgs refuses a number of arguments outside least to most; a negative most is no limit.
func wantArgs(c *cli.Context, least, most int) error {
	if n := c.NArg(); n < least || most >= 0 && n > most {
		return fmt.Errorf("usage: %s %s; see --help", c.Command.HelpName, c.Command.ArgsUsage)
	}
	return nil
}
