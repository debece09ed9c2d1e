package fleet

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

func (c *cluster) intentsInBucket() (count int) {
	for _, path := range must(filepath.Glob(filepath.Join(c.dir, "bucket/runs/*/batches/*/journals/*/*"))) {
		segment, _ := os.ReadFile(path)
		count += bytes.Count(segment, []byte(`"status":102`))
	}
	return count
}

func TestAFleetMakesEachToolUseOnce(t *testing.T) {
	c := newCluster(t)
	c.startWorker()
	var uses atomic.Int32
	counter := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	counter.AddTool(&mcp.Tool{Name: "count", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		use := uses.Add(1)
		if noted := c.intentsInBucket(); noted < int(use) {
			t.Errorf("use %d was sent when the bucket knew of %d, so a kill could repeat it unreported", use, noted)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(use)}}}, nil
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
