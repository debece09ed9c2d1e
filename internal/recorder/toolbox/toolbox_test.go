package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// pose returns the address of a Box that makes every use live.
func pose(t *testing.T, spec *Spec) string {
	box := New(Specs{"t": spec}, t.TempDir(), []string{"MODEL_CREDENTIAL"}, nil)
	kit := box.Kit(nil)
	t.Cleanup(kit.Close)
	var server *httptest.Server
	server = httptest.NewServer(http.StripPrefix("/t", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		box.Serve(w, r, "t", server.URL+"/t", func(ctx context.Context, _ string, asked []byte, unmatched http.Header) ([]byte, error) {
			answered, _, err := kit["t"].Use(ctx, Asked{Body: asked, Unmatched: unmatched}, func() error { return nil })
			return answered, err
		})
	})))
	t.Cleanup(server.Close)
	return server.URL + "/t"
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// fetch takes headers as name, value, name, value…
func fetch(t *testing.T, method, address, body string, headers ...string) (*http.Response, string) {
	t.Helper()
	request, _ := http.NewRequest(method, address, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response, string(text)
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := readPlain(r.Body, r.Header)
	switch r.URL.Path {
	case "/api":
		http.Redirect(w, r, "/api/", http.StatusTemporaryRedirect)
	case "/api/moved":
		http.Redirect(w, r, "http://"+r.Host+"/api/new?a=1", http.StatusSeeOther)
	case "/api/empty":
		w.WriteHeader(http.StatusNoContent)
	case "/api/broken":
		http.Error(w, "down", http.StatusServiceUnavailable)
	case "/api/packed":
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(gzipped([]byte("packed")))
	default:
		fmt.Fprintln(w, r.Method, r.RequestURI, r.Header["Content-Length"] != nil, r.TransferEncoding, r.Header["Content-Encoding"], r.Header["Idempotency-Key"], r.Header["Accept-Language"], string(body))
	}
}

func TestAServiceAnswersAsItDoesDirectly(t *testing.T) {
	direct := serve(t, describeRequest) + "/api"
	posed := pose(t, &Spec{URL: direct})
	for _, c := range [][]string{
		{"GET", "/a%2Fb/c d?a=1&a=0&b=%20", ""},
		{"GET", "", ""},
		{"GET", "/", "", "Accept-Language", "nb"},
		{"GET", "/moved", ""},
		{"GET", "/packed", ""},
		{"GET", "/packed", "", "Range", "bytes=0-"},
		{"GET", "/search", `{"q":1}`},
		{"HEAD", "/a", ""},
		{"OPTIONS", "/a", ""},
		{"DELETE", "/empty", ""},
		{"POST", "/a", "", "Idempotency-Key", "k1"},
		{"POST", "", "follows a 307"},
		{"POST", "/broken", "x"},
		{"POST", "/a", `{"id":9007199254740993,"a":"<é>"}`, "Content-Type", "application/json"},
		{"POST", "/a", "b=2&a=1", "Content-Type", "application/x-www-form-urlencoded"},
		{"POST", "/a", string(gzipped([]byte("plain"))), "Content-Encoding", "gzip"},
		{"PUT", "/a", "\x00\xff\xfe"},
		{"PROPFIND", "/a", "<x/>"},
	} {
		var seen []string
		for _, base := range []string{direct, posed} {
			response, body := fetch(t, c[0], base+c[1], c[2], c[3:]...)
			plain, _ := readPlain(strings.NewReader(body), response.Header)
			seen = append(seen, fmt.Sprintf("%d %q %v", response.StatusCode, plain, c[0] == "HEAD" && response.ContentLength > 0))
			if final := response.Request.URL.String(); !strings.HasPrefix(final, base) {
				t.Errorf("%q went to %s", c, final)
			}
		}
		if seen[0] != seen[1] {
			t.Errorf("%q: directly %s, and as a tool %s", c, seen[0], seen[1])
		}
	}
}

func TestAUseIsNotRepeatedWhenAKeptConnectionDrops(t *testing.T) {
	for _, method := range []string{"GET", "HEAD", "OPTIONS", "POST", "DELETE"} {
		var dropped atomic.Int32
		var kept atomic.Value
		posed := pose(t, &Spec{Stateless: true, URL: serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if kept.Swap(r.RemoteAddr) == r.RemoteAddr || dropped.Load() > 0 {
				dropped.Add(1)
				panic(http.ErrAbortHandler)
			}
		})})
		status := http.StatusOK
		for i := 0; status == http.StatusOK && i < 10; i++ {
			response, _ := fetch(t, method, posed+"/a", "", "Idempotency-Key", "k")
			status = response.StatusCode
		}
		if status != http.StatusFailedDependency || dropped.Load() != 1 {
			t.Errorf("%s: status %d after %d tries", method, status, dropped.Load())
		}
	}
}

func TestLinksLeadBackToTheRecorder(t *testing.T) {
	posed := pose(t, &Spec{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", `<http://`+r.Host+`/api/list?page=2>; rel="next", </api2>; rel="up"`)
	}) + "/api"})
	response, _ := fetch(t, "GET", posed+"/list", "")
	if got := response.Header.Get("Link"); got != `<`+posed+`/list?page=2>; rel="next", </api2>; rel="up"` {
		t.Error(got)
	}
}

func TestASecretIsBlankedHoweverItIsSpelt(t *testing.T) {
	secrets := spellings([]string{`canary/"0123+456789`, "123456789012"})
	got := withoutSecrets([]byte(`["canary\/\"0123\u002b456789","?k=canary%2F%220123%2B456789","{\"k\":\"canary/\\\"0123+456789\"}",123456789012,"\u00e9",1e3]`), secrets)
	if want := `["[key]","?k=[key]","{\"k\":\"[key]\"}","[key]","\u00e9",1e3]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestMCPKeepsWhatTheServerWrote(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"type":"string","x-mcp-header":"Z"},"a":{"maximum":9223372036854775807}}}`
	const arguments = `{"z":"x","a":9007199254740993}`
	for _, stateless := range []bool{false, true} {
		server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
		server.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(schema)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: r.Params.Arguments, IsError: r.Extra.Header.Get(versionHeader) == ""}, nil
		})
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
		posed := pose(t, &Spec{MCP: serve(t, handler.ServeHTTP)})
		_, listed := fetch(t, "POST", posed, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		if got := gjson.Get(listed, "result.tools.0.inputSchema").Raw; got != schema {
			t.Errorf("stateless %v: listed %s", stateless, listed)
		}
		_, called := fetch(t, "POST", posed, `{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":"echo","arguments":`+arguments+`}}`)
		if got := gjson.Get(called, "[id,result.structuredContent,result.isError]").Raw; got != `["b",`+arguments+`]` {
			t.Errorf("stateless %v: called %s", stateless, called)
		}
	}
}

// oldServer ends on any first message but `initialize`, and then answers with some of its variables.
const oldServer = `read -r line; case $line in *'"initialize"'*) ;; *) exit 1;; esac
echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}}'
read -r line; read -r line
echo '{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":"'"$OWN,$PLAIN,$GIVEN,$MODEL_CREDENTIAL,$OPENAI_API_KEY"'"}]}}'`

func TestAnOldCommandStartsWithNoCredentialButItsOwn(t *testing.T) {
	for _, name := range []string{"GIVEN", "MODEL_CREDENTIAL", "OPENAI_API_KEY"} {
		t.Setenv(name, "canary-0123456789-"+name)
	}
	t.Setenv("PLAIN", "plain")
	posed := pose(t, &Spec{Command: []string{"sh", "-c", oldServer}, Env: map[string]string{"OWN": "${GIVEN}"}})
	_, called := fetch(t, "POST", posed, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"env"}}`)
	if !strings.Contains(called, `"[key],plain,,,"`) {
		t.Error(called)
	}
}
