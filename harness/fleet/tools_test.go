package fleet

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

func TestAFleetMakesEachToolUseOnce(t *testing.T) {
	c := newCluster(t)
	c.startWorker()
	var uses atomic.Int32
	counter := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	counter.AddTool(&mcp.Tool{Name: "count", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(uses.Add(1))}}}, nil
	})
	tool := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return counter }, nil))
	defer tool.Close()
	server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Body.Get("messages.@reverse.0.role").Str == "tool" {
			mockmodel.Reply(w, r, echo(r))
			return
		}
		fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"count","arguments":"{}"}}]}}]}`)
	})
	s := c.study(server, 10, "", fmt.Sprintf("tools: {counter: {mcp: %q}}\nconfig: {use_tools: [counter]}", tool.URL))
	run := must(c.Run(t.Context(), s, harness.Options{}, 0))
	replay := must(c.Lab.Replay(t.Context(), run, harness.Options{}))
	// One is the warm-up's.
	if replay.Totals.Label != runs.Exact || uses.Load() != 21 {
		t.Errorf("the replay is %s, after %d uses; the run had %+v", replay.Totals.Label, uses.Load(), run.Totals)
	}
}
