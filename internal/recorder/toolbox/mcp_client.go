package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// exitGrace is how long a server has to end once its input is closed.
const exitGrace = time.Second

// mcpClient is a session with a real server. It offers no sampling, elicitation or roots, which could not be replayed.
type mcpClient struct {
	session *mcp.ClientSession
	// process and stderr are set for a command.
	process *os.Process
	stderr  *tail
}

func connectMCP(ctx context.Context, transport mcp.Transport) (*mcp.ClientSession, error) {
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
	return mcp.NewClient(&mcp.Implementation{Name: "forklab", Version: "1"}, options).Connect(ctx, transport, nil)
}

func startMCP(ctx context.Context, spec *Spec, dir string) (connection, []string, error) {
	added, secrets, err := provider.ExpandAll(spec.Env, spec.envFiles)
	if err != nil {
		return nil, nil, err
	}
	c := &mcpClient{stderr: &tail{}}
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Dir = dir
	cmd.Stderr = c.stderr
	cmd.WaitDelay = exitGrace
	// A group of its own lets close end what a launcher such as npx has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = cmd.Environ()
	for name, value := range added {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	c.session, err = connectMCP(ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: exitGrace})
	c.process = cmd.Process
	if err != nil {
		c.close()
		return nil, secrets, c.explained(err)
	}
	return c, secrets, nil
}

func dialMCP(ctx context.Context, spec *Spec) (connection, []string, error) {
	access, err := spec.service().Access()
	if err != nil {
		return nil, nil, err
	}
	// Access drops a closing slash, which some servers want.
	written, _, _ := provider.ExpandAll(map[string]string{"mcp": spec.MCP}, spec.envFiles)
	withHeaders := &http.Client{Transport: headerAdder(access.Header), CheckRedirect: client.CheckRedirect}
	transport := &mcp.StreamableClientTransport{Endpoint: written["mcp"], HTTPClient: withHeaders, DisableStandaloneSSE: true}
	session, err := connectMCP(ctx, transport)
	if err != nil {
		return nil, secretsOf(access), err
	}
	return &mcpClient{session: session}, secretsOf(access), nil
}

type headerAdder http.Header

func (h headerAdder) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, h)
	return client.Transport.RoundTrip(r)
}

func (c *mcpClient) send(ctx context.Context, r request) (answer, error) {
	result, err := c.call(ctx, r)
	if reported, ok := errors.AsType[*jsonrpc.Error](err); ok && isServers(reported) {
		return answer{Error: wire.PlainJSON(reported)}, nil
	}
	if err != nil {
		return answer{}, c.explained(markUnsent(err))
	}
	// These say which version was spoken, and who spoke it, in every result of some versions.
	plain := string(wire.PlainJSON(result))
	for _, key := range []string{"_meta", "resultType", "protocolVersion", "ttlMs", "cacheScope"} {
		plain = wire.With(gjson.Parse(plain), key, "")
	}
	return answer{Result: json.RawMessage(plain)}, nil
}

// isServers is false for the errors that the SDK makes up when a connection fails.
func isServers(e *jsonrpc.Error) bool {
	return e.Code > -32003 || e.Code < -32005
}

func (c *mcpClient) call(ctx context.Context, r request) (any, error) {
	switch s := c.session; r.Method {
	case describe:
		return s.InitializeResult(), nil
	case CallTool:
		arguments := json.RawMessage(cmp.Or(gjson.GetBytes(r.Params, "arguments").Raw, "{}"))
		return s.CallTool(ctx, &mcp.CallToolParams{Name: gjson.GetBytes(r.Params, "name").Str, Arguments: arguments})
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
	return nil, &unsent{fmt.Errorf("the method %.80q is not recorded", r.Method)}
}

func with[P, R any](ctx context.Context, r request, method func(context.Context, *P) (R, error)) (any, error) {
	params := new(P)
	if r.Params != nil {
		if err := json.Unmarshal(r.Params, params); err != nil {
			return nil, &unsent{err}
		}
	}
	return method(ctx, params)
}

func (c *mcpClient) explained(err error) error {
	if c.stderr == nil || c.stderr.String() == "" {
		return err
	}
	return fmt.Errorf("%w; its last words were %q", err, c.stderr)
}

func (c *mcpClient) close() {
	if c.session != nil {
		_ = c.session.Close()
	}
	if c.process != nil {
		_ = syscall.Kill(-c.process.Pid, syscall.SIGKILL)
	}
}

// tail keeps the end of what a server writes to standard error.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(more []byte) (int, error) {
	const kept = 600
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, more...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(more), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.TrimSpace(string(t.text))
}
