package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// The stateless version requires these fields in a result, and the others ignore them.
const (
	complete = `"resultType":"complete"`
	uncached = complete + `,"ttlMs":0,"cacheScope":"private"`
)

// relayed are the methods that go to the real server, each with the fields that its result gains.
var relayed = map[string]string{
	CallTool:                   complete,
	ListTools:                  uncached,
	"resources/list":           uncached,
	"resources/templates/list": uncached,
	"resources/read":           uncached,
	"prompts/list":             uncached,
	"prompts/get":              complete,
}

// serveMCP keeps no session, so one connection can serve fork after fork, in any version of the protocol.
// The SDK does the handshakes. A result is passed on as it was recorded.
func serveMCP(w http.ResponseWriter, r *http.Request, ask asker) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "forklab: this is an MCP server that sends no notifications", http.StatusMethodNotAllowed)
		return
	}
	body, err := readBody(r.Body)
	if err == nil && !wire.IsObject(body) {
		err = errors.New("send one JSON-RPC message in each request")
	}
	if err != nil {
		http.Error(w, "forklab: "+err.Error(), http.StatusBadRequest)
		return
	}
	message := gjson.ParseBytes(body)
	id := message.Get("id")
	method := message.Get("method").Str
	if !id.Exists() {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if added := relayed[method]; added != "" {
		result, err := askFor(r.Context(), ask, request{Method: method, Params: ownParams(message.Get("params"))})
		respond(w, id, joined(result, added), err)
		return
	}
	server, err := poseAs(r.Context(), ask)
	if err != nil {
		respond(w, id, "", err)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options).ServeHTTP(w, r)
}

// ownParams leaves out those that differ between clients and connections.
func ownParams(params gjson.Result) json.RawMessage {
	own := wire.Rewrite(params, func(key string, member gjson.Result) string {
		if key == "_meta" || member.Type == gjson.Null {
			return ""
		}
		return member.Raw
	})
	if !params.IsObject() || own == "{}" {
		return nil
	}
	return json.RawMessage(own)
}

func joined(object gjson.Result, fields string) string {
	if !object.IsObject() || !wire.IsSet(object) {
		return "{" + fields + "}"
	}
	return "{" + fields + "," + object.Raw[1:]
}

func respond(w http.ResponseWriter, id gjson.Result, result string, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":%s}`, id.Raw, wire.PlainJSON(asReported(err)))
		return
	}
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id.Raw, result)
}

// asReported leaves a server's own error as it is.
func asReported(err error) *jsonrpc.Error {
	if reported, ok := errors.AsType[*jsonrpc.Error](err); ok && isServers(reported) {
		return reported
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "forklab: " + err.Error()}
}

// poseAs returns a server with the real one's name and instructions. It promises no notifications, which are not recorded.
func poseAs(ctx context.Context, ask asker) (*mcp.Server, error) {
	described, err := askFor(ctx, ask, request{Method: describe})
	if err != nil {
		return nil, err
	}
	var real mcp.InitializeResult
	if err := json.Unmarshal([]byte(described.Raw), &real); err != nil {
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
	return mcp.NewServer(cmp.Or(real.ServerInfo, &mcp.Implementation{Name: "tool"}), &mcp.ServerOptions{Instructions: real.Instructions, Capabilities: offers}), nil
}

// askFor returns the server's result, or its own error.
func askFor(ctx context.Context, ask asker, asked request) (gjson.Result, error) {
	answered, err := ask(ctx, wire.PlainJSON(asked), nil)
	if err != nil {
		return gjson.Result{}, err
	}
	if failure := gjson.GetBytes(answered, "error"); failure.Exists() {
		reported := &jsonrpc.Error{}
		return gjson.Result{}, cmp.Or(json.Unmarshal([]byte(failure.Raw), reported), error(reported))
	}
	return gjson.GetBytes(answered, "result"), nil
}
