package gemini

import (
	"encoding/csv"
	"errors"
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

func TestRealExchanges(t *testing.T) {
	dir := testenv.Data(t, "exchanges")
	table := csv.NewReader(strings.NewReader(string(must(os.ReadFile(filepath.Join(dir, "expected.tsv"))))))
	table.Comma = '\t'
	table.LazyQuotes = true
	rows := slices.DeleteFunc(must(table.ReadAll()), func(row []string) bool { return !strings.HasPrefix(row[2], "gemini-") })
	if len(rows) == 0 {
		t.Fatal("expected.tsv has no exchange with Gemini")
	}
	for _, row := range rows {
		t.Run(row[0]+"/"+row[1], func(t *testing.T) {
			call := gjson.GetBytes(must(os.ReadFile(filepath.Join(dir, row[0]))), "calls."+row[1])
			route := checkPassage(t, call)
			endpoint := endpointAt(route.Path)
			status := int(call.Get("status").Int())
			reply, err := endpoint.Answer(status, []byte(call.Get("response_body").Str), nil)
			if _, isReported := errors.AsType[*wire.Error](err); isReported != (status != http.StatusOK) || err != nil && !isReported {
				t.Fatalf("status %d is read as %v", status, err)
			}
			want(t, "tokens", billed(reply.Usage), strings.Join(row[3:7], " "))
			want(t, "text", reply.Text, call.Get("expected.text").Str)
			want(t, "reason", reply.Reason, call.Get("expected.stop").Str)
			var names []string
			for _, made := range reply.ToolCalls {
				names = append(names, made.Name)
			}
			want(t, "calls", fmt.Sprint(names), fmt.Sprint(wire.Strings(call.Get("expected.tool_names"))))
			want(t, "signed", reply.Signed != nil, strings.Contains(call.Get("response_body").Str, signatureKey))
			if endpoint == generate && !call.Get("request.cachedContent").Exists() {
				checkRewriting(t, route.Path, call.Get("request"))
			}
		})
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
