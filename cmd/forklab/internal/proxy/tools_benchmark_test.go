package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
)

// instantTool is both an HTTP service and, at /mcp, an MCP server.
func instantTool(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	id := gjson.GetBytes(body, "id").Raw
	w.Header().Set("Content-Type", "application/json")
	switch method := gjson.GetBytes(body, "method").Str; {
	case r.URL.Path != "/mcp":
		fmt.Fprint(w, `{"status":"fine"}`)
	case id == "":
		w.WriteHeader(http.StatusAccepted)
	case method == "initialize":
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"t"}}}`, id)
	case method == "tools/call":
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"fine"}]}}`, id)
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown"}}`, id)
	}
}

// BenchmarkToolBesideCall takes turns at a model's call, an HTTP use and an MCP use, each made
// directly and through a recording proxy. Then it replays them, in turns too.
func BenchmarkToolBesideCall(t *testing.B) {
	b := newBench(t, 0, echo)
	tool := httptest.NewServer(http.HandlerFunc(instantTool))
	defer tool.Close()
	b.Tools = filepath.Join(t.TempDir(), "tools.yaml")
	b.must(os.WriteFile(b.Tools, fmt.Appendf(nil, "{http: {url: '%[1]s'}, mcp: {mcp: '%[1]s/mcp'}}", tool.URL), 0o644))
	kinds := []struct {
		name, direct, path, body string
		added, replayed          []time.Duration
	}{
		{name: "call", direct: b.URL + openai.ChatPath, path: "/v1" + openai.ChatPath, body: saying("%d")},
		{name: "http", direct: tool.URL + "/orders", path: "/tools/KEY/http/orders", body: `{"order":%d}`},
		{name: "mcp", direct: tool.URL + "/mcp", path: "/tools/KEY/mcp", body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup","arguments":{"order":%d}}}`},
	}
	timed := func(p *Proxy, address, body string) time.Duration {
		request, _ := http.NewRequest(http.MethodPost, strings.Replace(address, "KEY", p.Key, 1), strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+p.Key)
		started := time.Now()
		response, err := http.DefaultClient.Do(request)
		b.must(err)
		_, _ = io.ReadAll(response.Body)
		b.must(response.Body.Close())
		return time.Since(started)
	}
	rounds := 0
	s := b.run("auto", func(c client) {
		for ; t.Loop(); rounds++ {
			for i := range kinds {
				k := &kinds[i]
				body := fmt.Sprintf(k.body, rounds)
				direct := timed(c.proxy, k.direct, body)
				k.added = append(k.added, timed(c.proxy, c.proxy.URL+k.path, body)-direct)
			}
		}
	})
	b.expect(s, fmt.Sprintf("live %d, recorded 0, missed 0, left 0, failed 0", 3*rounds))
	s = b.run("recorded", func(c client) {
		for round := range rounds {
			for i := range kinds {
				k := &kinds[i]
				k.replayed = append(k.replayed, timed(c.proxy, c.proxy.URL+k.path, fmt.Sprintf(k.body, round)))
			}
		}
	})
	b.expect(s, fmt.Sprintf("live 0, recorded %d, missed 0, left 0, failed 0", 3*rounds))
	for _, k := range kinds {
		t.ReportMetric(median(k.added), k.name+"-added-µs")
		t.ReportMetric(median(k.replayed), k.name+"-replayed-µs")
	}
	for _, k := range kinds[1:] {
		t.ReportMetric(median(k.added)/median(kinds[0].added), k.name+"-added-×call")
		t.ReportMetric(median(k.replayed)/median(kinds[0].replayed), k.name+"-replayed-×call")
	}
}

func median(times []time.Duration) (microseconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1e6
}
