package gemini

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

func endpointAt(path string) *wire.Endpoint {
	i := slices.IndexFunc(Dialect.Endpoints, func(e *wire.Endpoint) bool { return e.Matches(path) })
	if i < 0 {
		return nil
	}
	return Dialect.Endpoints[i]
}

func outgoing(base, path, model, body string) (*http.Request, error) {
	return send(wire.Outgoing{Base: must(url.Parse(base)), Path: path, Model: model, Body: []byte(body)})
}

func bodyOf(r *http.Request) string {
	if r.Body == nil {
		return ""
	}
	return string(must(io.ReadAll(r.Body)))
}

func billed(u wire.Usage) string {
	return fmt.Sprint(wire.Tokens(u.Input), wire.Tokens(u.CacheRead), wire.Tokens(u.CacheWrite), wire.Tokens(u.Output))
}

func TestRealRequestsPassUnchangedAndAreRewritten(t *testing.T) {
	checked := 0
	for _, file := range must(filepath.Glob(filepath.Join(testenv.Data(t, "exchanges"), "gemini-*.json"))) {
		for i, call := range gjson.GetBytes(must(os.ReadFile(file)), `calls.#(api%"gemini-*")#`).Array() {
			checked++
			t.Run(fmt.Sprint(filepath.Base(file), "/", i), func(t *testing.T) {
				route := checkPassage(t, call)
				if endpointAt(route.Path) != generate || call.Get("request.cachedContent").Exists() {
					return
				}
				checkRewriting(t, route.Path, call.Get("request"))
				body := call.Get("response_body").Str
				reply, _ := generate.Answer(int(call.Get("status").Int()), []byte(body), nil)
				want(t, "signed", reply.Signed != nil, strings.Contains(body, signatureKey))
			})
		}
	}
	if checked == 0 {
		t.Fatal("there is no exchange with Gemini")
	}
}

// checkPassage holds that a request leaves the recorder as it came.
func checkPassage(t *testing.T, call gjson.Result) wire.Route {
	method := http.MethodPost
	if call.Get("method").Exists() {
		method = call.Get("method").Str
	}
	route, _ := accept(httptest.NewRequest(method, call.Get("url").Str, nil))
	model := route.Model + call.Get("request.model").Str
	sent := must(outgoing(Dialect.BaseURL, route.Path, model, wire.With(call.Get("request"), "model", `"any"`)))
	want(t, "address", sent.Method+" "+sent.URL.String(), method+" "+call.Get("url").Str)
	want(t, "body", fmt.Sprint(gjson.Parse(bodyOf(sent)).Value()), fmt.Sprint(call.Get("request").Value()))
	return route
}

func checkRewriting(t *testing.T, path string, request gjson.Result) {
	first := must(codec{}.ReadPrompt(path, request))
	_, written, err := codec{}.WritePrompt(first)
	want(t, "error", err, nil)
	second := must(codec{}.ReadPrompt(path, gjson.ParseBytes(written)))
	second.Dropped = first.Dropped
	want(t, "prompt", string(wire.JSON(second)), string(wire.JSON(first)))
}
