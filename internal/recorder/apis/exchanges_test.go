package apis_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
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

func billed(u wire.Usage) string {
	return fmt.Sprint(wire.Tokens(u.Input), wire.Tokens(u.CacheRead), wire.Tokens(u.CacheWrite), wire.Tokens(u.Output))
}

func TestEveryRealExchangeGivesItsBillableTokens(t *testing.T) {
	dir := testenv.Data(t, "exchanges")
	rows := map[string]string{}
	for _, line := range strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, "expected.tsv"))))), "\n")[1:] {
		row := strings.Split(line, "\t")
		rows[row[0]+"/"+row[1]] = strings.Join(row[3:7], " ")
	}
	checked := 0
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.json"))) {
		for i, call := range gjson.GetBytes(must(os.ReadFile(file)), "calls").Array() {
			name := fmt.Sprint(filepath.Base(file), "/", i)
			t.Run(name, func(t *testing.T) { want(t, "tokens", billed(readExchange(t, call).Usage), rows[name]) })
			checked++
		}
	}
	want(t, "exchanges", checked, max(len(rows), 1))
}

// readExchange finds the endpoint from the request's address, as the recorder does.
func readExchange(t *testing.T, call gjson.Result) wire.Reply {
	request := httptest.NewRequest(http.MethodPost, call.Get("url").Str, nil)
	if method := call.Get("method").Str; method != "" {
		request.Method = method
	}
	dialect, route := apis.Accept(request)
	want(t, "taken for a model call", dialect != nil, call.Get("api").Str != "mcp")
	if dialect == nil {
		return wire.Reply{}
	}
	endpoint, _ := apis.At(route.Path)
	body := []byte(call.Get("response_body").Str)
	if frames := must(base64.StdEncoding.DecodeString(call.Get("response_body_base64").Str)); len(frames) > 0 {
		body = decodeFrames(t, endpoint.Frames(), frames)
	}
	status := int(call.Get("status").Int())
	reply, err := endpoint.Answer(status, body, nil)
	reported, isReported := errors.AsType[*wire.Error](err)
	if isReported != (status != http.StatusOK) || err != nil && !isReported {
		t.Fatalf("the status %d is read as %v", status, err)
	}
	want(t, "rejected", isReported && reported.Rejects(), status == http.StatusBadRequest)
	want(t, "text", reply.Text, call.Get("expected.text").Str)
	want(t, "reason", reply.Reason, call.Get("expected.stop").Str)
	var names []string
	for _, made := range reply.ToolCalls {
		names = append(names, made.Name)
	}
	want(t, "calls", fmt.Sprint(names), fmt.Sprint(wire.Strings(call.Get("expected.tool_names"))))
	return reply
}

// decodeFrames also holds that a replay would send the same bytes.
func decodeFrames(t *testing.T, framing *wire.Framing, frames []byte) (events []byte) {
	for len(frames) > 0 {
		n := framing.Length(frames, 0)
		if n == 0 {
			t.Fatal("a frame is cut off")
		}
		event := must(framing.Decode(frames[:n]))
		want(t, "frame", string(framing.Encode(event)), string(frames[:n]))
		events = append(events, event...)
		frames = frames[n:]
	}
	return events
}
