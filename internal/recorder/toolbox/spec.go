// Package toolbox reaches the tools that a scenario declares: MCP servers and HTTP services.
//
// A use of a tool is a request and an answer in JSON, which the recorder keeps as
// it keeps a model's. A Box poses as the tools to an agent, and a Session makes one
// fork's uses of one tool, if they ever go live.
package toolbox

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/provider"
)

// Spec is one entry of `tools`. It holds no secret: its ${VARIABLES} are expanded when a use goes live.
type Spec struct {
	// Command starts an MCP server, MCP is the address of one, and URL that of any HTTP service. It has one of the three.
	Command []string `json:"command,omitempty"`
	MCP     string   `json:"mcp,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Env is added to a command's environment, and Headers to each request to an address.
	Env     map[string]string `json:"env,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Stateless says that no use changes what a later one returns.
	Stateless bool `json:"stateless,omitempty"`
	// CatchUp sends a fork's recorded uses again before its first live one. It is by default true for a Command.
	CatchUp *bool `json:"catch_up,omitempty"`
	// Timeout bounds one use.
	Timeout time.Duration `json:"timeout,omitempty"`

	envFiles *provider.EnvFiles
}

// Specs are tools by name.
type Specs map[string]*Spec

// UseEnvFiles lets the tools find their variables where models do.
func (all Specs) UseEnvFiles(files *provider.EnvFiles) {
	for _, s := range all {
		s.envFiles = files
	}
}

// IsMCP is false for a plain HTTP service.
func (s *Spec) IsMCP() bool { return s.URL == "" }

func (s *Spec) catchesUp() bool {
	if s.CatchUp != nil {
		return *s.CatchUp
	}
	return s.Command != nil
}

// outlivesFork is true of a tool that still knows what another process or fork sent it.
// A command's server does not, and nor does an MCP server whose sessions must catch up.
func (s *Spec) outlivesFork() bool { return s.Command == nil && (!s.IsMCP() || !s.catchesUp()) }

// service is the tool as a server with an address and headers, which is what a model is too.
func (s *Spec) service() *provider.Model {
	return s.envFiles.With(&provider.Model{BaseURL: s.MCP + s.URL, Headers: s.Headers})
}

// KeepSessions reports whether any of the tools is an MCP server.
func (all Specs) KeepSessions() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(s *Spec) bool { return s.URL == "" })
}

// HaveState reports whether any of the tools does.
func (all Specs) HaveState() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(s *Spec) bool { return !s.Stateless })
}

// Variables names those that hold the tools' addresses and credentials, which an agent must not inherit.
func (all Specs) Variables() (names []string) {
	for _, s := range all {
		names = append(names, s.service().Variables()...)
		names = append(names, provider.VariablesIn(slices.Collect(maps.Values(s.Env))...)...)
	}
	return slices.DeleteFunc(names, everyones.MatchString)
}

// everyones are the variables that any program needs, and that hold no secret.
var everyones = regexp.MustCompile(`^(HOME|PATH|PWD|USER|TMPDIR|LANG)$`)

// Variable is the one in which an agent finds a tool's address.
func Variable(tool string) string {
	return "FORKLAB_TOOL_" + strings.ToUpper(strings.ReplaceAll(tool, "-", "_"))
}

var validName = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)

// Parse reads the value of `tools`: a map, or the path of a YAML file that holds one.
func Parse(tools *tree.Node, problems *problem.List) Specs {
	tools = tree.Section(tools, "tools", problems)
	if tools.Is(tree.Null) {
		return nil
	}
	if !tools.Is(tree.Map) {
		problems.Add(tools.Problem("write a map such as {shop: {command: [python3, shop.py]}}; the chat mind's scripted tools go under config", "tools is not a map"))
		return nil
	}
	specs := Specs{}
	byVariable := map[string]string{}
	for name, definition := range tools.Pairs {
		if other := byVariable[Variable(name)]; other != "" {
			problems.Add(definition.Problem("rename one", "the tools %q and %q would both be in %s", other, name, Variable(name)))
		}
		byVariable[Variable(name)] = name
		specs[name] = parseSpec(name, definition, problems)
	}
	return specs
}

func parseSpec(name string, definition *tree.Node, problems *problem.List) *Spec {
	s := &Spec{}
	before := len(*problems)
	tree.Decode(definition, "tools."+name, s, problems)
	wrong := func(key, mend, what string) {
		problems.Add(definition.Nearest(key).Problem(mend, "the tool %q %s", name, what))
	}
	given := slices.DeleteFunc([]bool{len(s.Command) > 0, s.MCP != "", s.URL != ""}, func(set bool) bool { return !set })
	switch {
	case len(*problems) > before:
	case !validName.MatchString(name):
		wrong("", "use ASCII letters, digits and dashes, since it is part of a variable's name", "cannot have that name")
	case len(given) != 1:
		wrong("", "give it one of command, mcp and url", "does not say where it is")
	case s.Command == nil && s.Env != nil:
		wrong("env", "send credentials in `headers`", "is not started by forklab, so it has no env")
	case s.Command == nil:
		provider.CheckAddress(s.service(), map[bool]string{true: "mcp", false: "url"}[s.IsMCP()], wrong)
	case len(s.Command) == 1 && strings.Contains(s.Command[0], " ") && definition.Get("command").IsScalar():
		wrong("command", "write a list, as in [python3, shop.py]", "has a command that is one piece of text, and no shell splits it")
	case s.Headers != nil:
		wrong("headers", "give it credentials in `env`", "is a command, so it has no headers")
	default:
		provider.CheckSecrets(s.Env, "env", wrong)
	}
	return s
}
