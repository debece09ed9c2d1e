package chat

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

type config struct {
	System string `json:"system"`
	// Window is how many of the latest turns the model sees. Zero shows all.
	Window int    `json:"window" min:"1"`
	Tools  []tool `json:"tools"`
	// UseTools names the scenario's MCP servers whose tools the model may use too.
	UseTools      []string `json:"use_tools"`
	MaxToolRounds int      `json:"max_tool_rounds" min:"1" max:"1000"`

	offered     []minds.Tool
	personality string
}

type tool struct {
	minds.Tool
	// Result answers a call that no entry of Results matches.
	Result  json.RawMessage  `json:"result"`
	Results []scriptedResult `json:"results"`
}

type scriptedResult struct {
	When   json.RawMessage `json:"when"`
	Result json.RawMessage `json:"result"`
}

func parseConfig(settings minds.Settings) (*config, error) {
	c := &config{MaxToolRounds: 8}
	problems := tree.DecodeJSON(settings.Config, "config", c)
	problems = append(problems, tree.DecodeJSON(settings.Personality, "personality", &c.personality)...)
	for key, value := range map[string]json.RawMessage{"workspace": settings.Workspace, "self_model": settings.SelfModel} {
		if value != nil {
			problems.Add(problem.Problem{Path: key, What: "the chat mind has no " + key, Mend: "remove it"})
		}
	}
	for i, t := range c.Tools {
		if what, mend := t.mistake(c.offered); what != "" {
			problems.Add(problem.Problem{Path: fmt.Sprintf("config.tools.%d", i), What: what, Mend: mend})
		}
		c.offered = append(c.offered, t.Tool)
	}
	return c, problems.Err()
}

func (t tool) mistake(earlier []minds.Tool) (what, mend string) {
	switch {
	case t.Name == "":
		return "a tool has no name", "add `name:`"
	case slices.ContainsFunc(earlier, func(other minds.Tool) bool { return other.Name == t.Name }):
		return fmt.Sprintf("two tools are named %q", t.Name), "rename one"
	case t.Parameters != nil && !gjson.ParseBytes(t.Parameters).IsObject():
		return fmt.Sprintf("the parameters of the tool %q are not a map", t.Name), "write a JSON schema"
	case t.Result == nil && len(t.Results) == 0:
		return fmt.Sprintf("the tool %q has no scripted result", t.Name), "add `result:`"
	case slices.ContainsFunc(t.Results, func(r scriptedResult) bool { return r.When == nil || r.Result == nil }):
		return fmt.Sprintf("an entry in the results of the tool %q is incomplete", t.Name), "give it both `when` and `result`"
	}
	return "", ""
}

// answer returns the scripted result of a call. A model's own mistakes come
// back to it as text, as they would from a real tool.
func (c *config) answer(call minds.ToolCall) string {
	i := slices.IndexFunc(c.Tools, func(t tool) bool { return t.Name == call.Name })
	if i < 0 {
		return fmt.Sprintf("error: there is no tool named %q", call.Name)
	}
	if call.Arguments != "" && !isJSON(call.Arguments) {
		return "error: the arguments are not valid JSON"
	}
	result := c.Tools[i].Result
	for _, scripted := range c.Tools[i].Results {
		if subset.Holds(gjson.Parse(call.Arguments), gjson.ParseBytes(scripted.When)) {
			result = scripted.Result
			break
		}
	}
	if result == nil {
		return "error: there is no result for these arguments"
	}
	if text := gjson.ParseBytes(result); text.Type == gjson.String {
		return text.Str
	}
	return string(result)
}

// isJSON leaves room for the payload that an event puts around a call's arguments.
func isJSON(arguments string) bool { return tree.IsJSON([]byte(arguments), tree.MaxStoredDepth-1) }
