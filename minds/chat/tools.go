package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// maxToolPages stops a server whose list of tools never ends.
const maxToolPages = 100

// offer is the tools that the model is shown: the scripted ones, then those of the declared servers.
type offer struct {
	tools []minds.Tool
	// served has the server and its own name for each tool that is not scripted.
	served map[string]servedTool
}

type servedTool struct{ server, name string }

func (c *config) listTools(ctx context.Context, host minds.Host) (*offer, error) {
	o := &offer{tools: slices.Clip(c.offered), served: map[string]servedTool{}}
	for _, server := range c.UseTools {
		if err := o.addServer(ctx, host, server); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *offer) addServer(ctx context.Context, host minds.Host, server string) error {
	var params any
	for range maxToolPages {
		response, err := host.Call(ctx, minds.Request{Role: server, Path: toolbox.Path, Body: toolbox.Ask(toolbox.ListTools, params)})
		if err != nil {
			return err
		}
		answer := gjson.ParseBytes(response.Body)
		if failure := answer.Get("error.message"); failure.Exists() {
			return fmt.Errorf("the tool %q does not list what it offers: %s", server, failure.Str)
		}
		for _, listed := range answer.Get("result.tools").Array() {
			o.add(server, listed)
		}
		cursor := answer.Get("result.nextCursor").Str
		if cursor == "" {
			return nil
		}
		params = wire.Object{"cursor": cursor}
	}
	return fmt.Errorf("the tool %q lists more than %d pages of tools", server, maxToolPages)
}

// add respells a name that models' APIs refuse, and puts the server's before one that is taken.
func (o *offer) add(server string, listed gjson.Result) {
	own := listed.Get("name").Str
	name := strings.NewReplacer(".", "_", "/", "_", " ", "_").Replace(own)
	for slices.ContainsFunc(o.tools, func(other minds.Tool) bool { return other.Name == name }) {
		name = server + "_" + name
	}
	o.served[name] = servedTool{server, own}
	o.tools = append(o.tools, minds.Tool{Name: name, Description: listed.Get("description").Str, Parameters: wire.Raw(listed.Get("inputSchema"))})
}

// use returns what the model is told of a call.
func (m *mind) use(ctx context.Context, host minds.Host, call minds.ToolCall) (string, error) {
	tool, isServed := m.offer.served[call.Name]
	switch {
	case !isServed:
		return m.scripted(host, call), nil
	case call.Arguments != "" && !wire.IsObject([]byte(call.Arguments)):
		return "error: the arguments are not a JSON object", nil
	}
	asked := toolbox.Ask(toolbox.CallTool, wire.Object{"name": tool.name, "arguments": wire.ToolCall(call).Input()})
	response, err := host.Call(ctx, minds.Request{Role: tool.server, Path: toolbox.Path, Body: asked})
	if err != nil {
		return "", err
	}
	used := toolbox.Read(tool.server, asked, response.Body)
	return told(used.Result, used.Failed), nil
}

// injector is a host whose variant may replace a scripted result.
type injector interface {
	Injected(tool, arguments string) (result string, failed, ok bool)
}

func (m *mind) scripted(host minds.Host, call minds.ToolCall) string {
	if host, ok := host.(injector); ok {
		if result, failed, ok := host.Injected(call.Name, call.Arguments); ok {
			return told(result, failed)
		}
	}
	return m.config.answer(call)
}

func told(result string, failed bool) string {
	if failed {
		return "error: " + result
	}
	return result
}
