package scenarios

import (
	"encoding/json"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// parseWords reads a program and its arguments. It returns nil for one with a mistake.
func parseWords(node *tree.Node, path string, problems *problem.List) (command []string) {
	const example = "write a list, as in `[python3, program.py]`"
	before := len(*problems)
	tree.Decode(node, path, &command, problems)
	switch {
	case len(*problems) > before:
	case len(command) == 0 || strings.TrimSpace(command[0]) == "":
		problems.Add(node.Problem(example, "%s names no program", path))
	case len(command) == 1 && strings.Contains(command[0], " ") && (node.IsScalar() || !strings.Contains(strings.Fields(command[0])[0], "/")):
		problems.Add(node.Problem(example, "%s is one piece of text, and no shell splits it", path))
	default:
		return command
	}
	return nil
}

// parseCommand is parseWords for a process that serves many cases.
func parseCommand(node *tree.Node, path string, problems *problem.List) []string {
	command := parseWords(node, path, problems)
	if placeholder.MatchString(strings.Join(command, " ")) {
		problems.Add(node.Problem("a mind gets values in stimuli, and a scorer gets the row as `case`", "%s has a placeholder, but one process serves many cases", path))
		return nil
	}
	return command
}

func parseScorer(node *tree.Node, problems *problem.List) json.RawMessage {
	data, _ := json.Marshal(parseCommand(node, "command", problems))
	return data
}

// refuseScorers keeps a table of cases, which may come from anywhere, from naming a program to run.
func refuseScorers(listed Stimulus, problems *problem.List) {
	for _, e := range flattened(listed.Expect) {
		if e.Kind == "command" || e.Kind == "run" {
			problems.Add(e.at.problem("put it in the scenario's own `expect`, where it sees every step", "a case cannot name a command to run"))
		}
	}
}
