package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	// lastWithSessions is the protocol's last version before the stateless one.
	lastWithSessions = "2025-11-25"
	versionHeader    = "Mcp-Protocol-Version"
	// discoverWait ends the wait for an older server that ignores a method which it does not know.
	discoverWait = 20 * time.Second
)

// mcpClient is a session with a real server. It offers no sampling, elicitation or roots, which could not be replayed.
type mcpClient struct {
	session *mcp.ClientSession
	tap     tap
	// server is set for a command, and header for an address.
	server      *server
	header      http.Header
	schemasRead sync.Once
}

// connect agrees on the given version or an earlier one. Without one, it tries the latest.
func (c *mcpClient) connect(ctx context.Context, version string) (err error) {
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "forklab", Version: "1"}, options)
	sdk.AddSendingMiddleware(boundDiscovery)
	c.session, err = sdk.Connect(ctx, &c.tap, &mcp.ClientSessionOptions{ProtocolVersion: version})
	return err
}

func boundDiscovery(send mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
		if method != "server/discover" {
			return send(ctx, method, r)
		}
		ctx, cancel := context.WithTimeout(ctx, discoverWait)
		defer cancel()
		return send(ctx, method, r)
	}
}

func dialMCP(ctx context.Context, spec *Spec) (connection, []string, error) {
	access, err := spec.service().Access()
	if err != nil {
		return nil, nil, err
	}
	// Access drops a closing slash, which some servers want.
	written, _, _ := provider.ExpandAll(map[string]string{"mcp": spec.MCP}, spec.envFiles)
	c := &mcpClient{header: access.Header}
	withHeaders := &http.Client{Transport: c, CheckRedirect: client.CheckRedirect}
	c.tap.transport = &mcp.StreamableClientTransport{Endpoint: written["mcp"], HTTPClient: withHeaders, DisableStandaloneSSE: true, MaxEventSize: maxAnswerBytes}
	if err := c.connect(ctx, ""); err != nil {
		return nil, secretsOf(access), err
	}
	return c, secretsOf(access), nil
}

// RoundTrip adds the tool's headers.
func (c *mcpClient) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, c.header)
	if version := c.tap.agreedVersion(); version != "" {
		r.Header.Set(versionHeader, version)
	}
	neverRepeat(r)
	return client.Transport.RoundTrip(r)
}

func (c *mcpClient) send(ctx context.Context, r request) (answer, error) {
	if r.Method == describe {
		return answer{Result: timeless(wire.PlainJSON(c.session.InitializeResult()))}, nil
	}
	if r.Method == CallTool {
		c.schemasRead.Do(func() { c.readSchemas(ctx) })
	}
	result, err := c.tap.during(ctx, func(ctx context.Context) error { return c.call(ctx, r) })
	if result != nil {
		return answer{Result: timeless(result)}, nil
	}
	if reported, ok := errors.AsType[*jsonrpc.Error](err); ok && isServers(reported) {
		return answer{Error: wire.PlainJSON(reported)}, nil
	}
	return answer{}, c.server.explained(markUnsent(cmp.Or(err, errors.New("its result is not a JSON object"))))
}

// readSchemas lets the SDK see which arguments a stateless server over HTTP wants repeated in headers.
func (c *mcpClient) readSchemas(ctx context.Context) {
	if c.server != nil || c.session.InitializeResult().ProtocolVersion <= lastWithSessions {
		return
	}
	for _, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return
		}
	}
}

// isServers is false for the errors that the SDK makes up when a connection fails.
func isServers(e *jsonrpc.Error) bool {
	return e.Code > -32003 || e.Code < -32005
}

func (c *mcpClient) call(ctx context.Context, r request) error {
	switch s := c.session; r.Method {
	case CallTool:
		arguments := json.RawMessage(cmp.Or(gjson.GetBytes(r.Params, "arguments").Raw, "{}"))
		_, err := s.CallTool(ctx, &mcp.CallToolParams{Name: gjson.GetBytes(r.Params, "name").Str, Arguments: arguments})
		return err
	case ListTools:
		return with(ctx, r, s.ListTools)
	case "resources/list":
		return with(ctx, r, s.ListResources)
	case "resources/templates/list":
		return with(ctx, r, s.ListResourceTemplates)
	case "resources/read":
		return with(ctx, r, s.ReadResource)
	case "prompts/list":
		return with(ctx, r, s.ListPrompts)
	case "prompts/get":
		return with(ctx, r, s.GetPrompt)
	}
	return &unsent{fmt.Errorf("the method %.80q is not recorded", r.Method)}
}

func with[P, R any](ctx context.Context, r request, method func(context.Context, *P) (R, error)) error {
	params := new(P)
	if r.Params != nil {
		if err := json.Unmarshal(r.Params, params); err != nil {
			return &unsent{err}
		}
	}
	_, err := method(ctx, params)
	return err
}

func (c *mcpClient) close() {
	if c.session != nil {
		_ = c.session.Close()
	}
	if c.server != nil {
		c.server.group.Kill()
	}
}
