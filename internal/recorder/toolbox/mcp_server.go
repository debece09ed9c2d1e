package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// relayed are the methods that go to the real server, each with the type of its result.
var relayed = map[string]func() mcp.Result{
	CallTool:                   func() mcp.Result { return &mcp.CallToolResult{} },
	ListTools:                  func() mcp.Result { return &mcp.ListToolsResult{} },
	"resources/list":           func() mcp.Result { return &mcp.ListResourcesResult{} },
	"resources/templates/list": func() mcp.Result { return &mcp.ListResourceTemplatesResult{} },
	"resources/read":           func() mcp.Result { return &mcp.ReadResourceResult{} },
	"prompts/list":             func() mcp.Result { return &mcp.ListPromptsResult{} },
	"prompts/get":              func() mcp.Result { return &mcp.GetPromptResult{} },
}

// serveMCP keeps no session, so one connection can serve fork after fork, in any version of the protocol.
func serveMCP(w http.ResponseWriter, r *http.Request, ask asker) {
	server, err := poseAs(r.Context(), ask)
	if err != nil {
		http.Error(w, "forklab: "+err.Error(), http.StatusFailedDependency)
		return
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxAnswerBytes}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options).ServeHTTP(w, r)
}

// poseAs returns a server with the real one's name and instructions. It promises no notifications, which are not recorded.
func poseAs(ctx context.Context, ask asker) (*mcp.Server, error) {
	var real mcp.InitializeResult
	if err := askFor(ctx, ask, request{Method: describe}, &real); err != nil {
		return nil, err
	}
	has := cmp.Or(real.Capabilities, &mcp.ServerCapabilities{})
	offers := &mcp.ServerCapabilities{}
	if has.Tools != nil {
		offers.Tools = &mcp.ToolCapabilities{}
	}
	if has.Resources != nil {
		offers.Resources = &mcp.ResourceCapabilities{}
	}
	if has.Prompts != nil {
		offers.Prompts = &mcp.PromptCapabilities{}
	}
	server := mcp.NewServer(cmp.Or(real.ServerInfo, &mcp.Implementation{Name: "tool"}), &mcp.ServerOptions{Instructions: real.Instructions, Capabilities: offers})
	server.AddReceivingMiddleware(func(own mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			if relayed[method] == nil {
				return own(ctx, method, r)
			}
			return relay(ctx, ask, method, r.GetParams())
		}
	})
	return server, nil
}

func relay(ctx context.Context, ask asker, method string, params mcp.Params) (mcp.Result, error) {
	asked := request{Method: method}
	if fields := gjson.Parse(wire.With(gjson.ParseBytes(wire.PlainJSON(params)), "_meta", "")); wire.IsSet(fields) {
		asked.Params = json.RawMessage(fields.Raw)
	}
	result := relayed[method]()
	if err := askFor(ctx, ask, asked, result); err != nil {
		return nil, err
	}
	return result, nil
}

// askFor returns the server's own error, or reads its result.
func askFor(ctx context.Context, ask asker, asked request, result any) error {
	answered, err := ask(ctx, wire.PlainJSON(asked))
	var a answer
	if err == nil {
		err = json.Unmarshal(answered, &a)
	}
	switch {
	case err != nil:
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "forklab: " + err.Error()}
	case a.Error != nil:
		reported := &jsonrpc.Error{}
		return cmp.Or(json.Unmarshal(a.Error, reported), error(reported))
	}
	// The stateless version requires these, and the others ignore them.
	complete := gjson.Parse(wire.With(gjson.ParseBytes(a.Result), "resultType", `"complete"`))
	return json.Unmarshal([]byte(wire.With(complete, "cacheScope", `"private"`)), result)
}
