package scenarios

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// parseCommand reads a program and its arguments. It returns nil for one with a mistake.
func parseCommand(node *tree.Node, path string, problems *problem.List) (command []string) {
	const example = "write a list, as in `command: [python3, program.py]`"
	before := len(*problems)
	switch tree.Decode(node, path, &command, problems); {
	case len(*problems) > before:
	case len(command) == 0 || strings.TrimSpace(command[0]) == "":
		problems.Add(node.Problem(example, "%s names no program", path))
	case len(command) == 1 && strings.Contains(command[0], " ") && (node.IsScalar() || !strings.Contains(strings.Fields(command[0])[0], "/")):
		problems.Add(node.Problem(example, "%s is one piece of text, and no shell splits it", path))
	case placeholder.MatchString(strings.Join(command, " ")):
		problems.Add(node.Problem("a mind gets values in stimuli, and a scorer gets the row as `case`", "%s has a placeholder, but one process serves many cases", path))
	default:
		return command
	}
	return nil
}

func parseScorer(node *tree.Node, problems *problem.List) json.RawMessage {
	data, _ := json.Marshal(parseCommand(node, "command", problems))
	return data
}

func parseProcessMind(node *tree.Node, problems *problem.List) Mind {
	var written struct {
		Command *tree.Node    `json:"command"`
		Timeout time.Duration `json:"timeout"`
		Fresh   bool          `json:"fresh"`
		PassEnv []string      `json:"pass_env"`
	}
	tree.Decode(node, "mind", &written, problems)
	mind := Mind{Name: "process", Timeout: written.Timeout, Fresh: written.Fresh, PassEnv: written.PassEnv}
	if written.Command == nil {
		problems.Add(node.Problem("add one, as in `command: [python3, agent.py]`", "mind has no command"))
	} else {
		mind.Command = parseCommand(written.Command, "mind.command", problems)
	}
	return mind
}

// refuseScorers keeps a table of cases, which may come from anywhere, from naming a program to run.
func refuseScorers(listed Stimulus, problems *problem.List) {
	for _, e := range flattened(listed.Expect) {
		if e.Kind == "command" {
			problems.Add(e.at.problem("put it in the scenario's own `expect`, where it sees every step", "a case cannot name a command to run"))
		}
	}
}
