package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestRealExchanges(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Data(t, "cassettes"), "*.json"))
	if len(files) == 0 {
		t.Fatal("there are no exchanges")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, call := range gjson.GetBytes(data, "calls").Array() {
			name := fmt.Sprintf("%s-%d", strings.TrimSuffix(filepath.Base(file), ".json"), i+1)
			t.Run(name, func(t *testing.T) { passThrough(t, name, call) })
		}
	}
}

func passThrough(t *testing.T, name string, call gjson.Result) {
	status, body := int(call.Get("status").Int()), call.Get("response_body").Str
	b := newBench(t, 0, func(w http.ResponseWriter, _ mockmodel.Request) {
		w.Header().Set("Content-Type", call.Get("content_type").Str)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
	fails := status > http.StatusBadRequest || name == "groq-stream-error-event-1" || name == "openrouter-stream-error-1"
	// Only a models file can turn retries off, and a 429 is otherwise retried for minutes.
	if !fails {
		b.Models = ""
	}
	for name, value := range map[string]string{"OPENAI_BASE_URL": b.URL, "ANTHROPIC_BASE_URL": b.URL, "OPENAI_API_KEY": "", "ANTHROPIC_API_KEY": ""} {
		t.Setenv(name, value)
	}
	path := map[string]string{"openai-chat": openai.ChatPath, "openai-responses": openai.ResponsesPath, "anthropic-messages": anthropic.MessagesPath}[call.Get("api").Str]
	request := saying("none was kept")
	if call.Get("request").IsObject() {
		request = call.Get("request").Raw
	}
	var got reply
	program := func(c client) { got = c.post(path, request) }
	s := b.run("auto", program)
	if fails {
		b.expect(s, "live 0, recorded 0, missed 0, left 0, failed 1")
		if !strings.HasPrefix(s.Failures[0], "backend_failed") || b.recorded() != "" || got.StatusCode == http.StatusOK && got.broken == nil {
			t.Errorf("got %d, %q", got.StatusCode, s.Failures)
		}
		return
	}
	live := got
	b.Close()
	b.expect(b.run("recorded", program), "live 0, recorded 1, missed 0, left 0, failed 0")
	if live.body != body || got.body != body || got.StatusCode != status {
		t.Fatalf("the status is %d, and the body changed from\n%s\nto\n%s", got.StatusCode, body, got.body)
	}
	if status == http.StatusOK {
		compareReading(t, path, got.body, call.Get("expected"))
	}
}

func compareReading(t *testing.T, path, body string, want gjson.Result) {
	endpoint, _ := apis.At(path)
	parsed, err := endpoint.Answer(200, []byte(body), nil)
	var tools []string
	for _, call := range parsed.ToolCalls {
		if tools = append(tools, call.Name); !gjson.Valid(call.Arguments) {
			t.Errorf("the arguments of %s are %q", call.Name, call.Arguments)
		}
	}
	if parsed.Outcome == wire.Refused {
		parsed.Text = ""
	}
	value := func(count *int64) int64 { return *cmp.Or(count, new(int64)) }
	u := parsed.Usage
	input := value(u.Input)
	// The data set has each vendor's own count, and OpenAI's includes cached tokens.
	if path != anthropic.MessagesPath {
		input += value(u.CacheRead) + value(u.CacheWrite)
	}
	output := value(u.Output)
	// Its count of output leaves out the reasoning that only the total shows.
	if usage := gjson.Get(body, "usage"); usage.Get("total_tokens").Int() == input+output && usage.Get("completion_tokens").Exists() {
		output = usage.Get("completion_tokens").Int()
	}
	counts := fmt.Sprintf("[%d,%d,%d,%d]", input, output, value(u.CacheRead), value(u.CacheWrite))
	sameTools := slices.EqualFunc(tools, want.Get("tool_names").Array(), func(a string, b gjson.Result) bool { return a == b.Str })
	if err != nil || parsed.Text != want.Get("text").Str || !sameTools || counts != want.Get("[input_tokens,output_tokens,cache_read,cache_write]").Raw ||
		(parsed.Outcome == wire.Truncated) != (want.Get("stop").Str == "length") {
		t.Errorf("read %s %q %q %s (%v), want %s", parsed.Outcome, parsed.Text, tools, counts, err, want.Raw)
	}
}

func TestTauBenchReplaysFromASmallRecording(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Data(t, "tau-bench"), "gpt-4o-airline.json"))
	if err != nil {
		t.Fatal(err)
	}
	var next atomic.Value
	b := newBench(t, 0, func(w http.ResponseWriter, _ mockmodel.Request) { fmt.Fprint(w, next.Load()) })
	dialogues := gjson.GetBytes(data, "#.traj|@ugly").Array()
	program := func(c client) {
		for _, dialogue := range dialogues {
			var history []string
			for _, message := range dialogue.Array() {
				if message.Get("role").Str == "assistant" {
					answer := `{"model":"gpt-4o","choices":[{"index":0,"message":` + message.Raw + `,"finish_reason":"stop"}]}`
					next.Store(answer)
					if got := c.post(openai.ChatPath, `{"model":"gpt-4o","messages":[`+strings.Join(history, ",")+`]}`); got.body != answer {
						t.Fatalf("got %s, want %s", got.body, answer)
					}
				}
				history = append(history, message.Raw)
			}
		}
	}
	b.expect(b.run("auto", program), "live 2454, recorded 0, missed 0, left 0, failed 0")
	b.Close()
	b.expect(b.run("recorded", program), "live 0, recorded 2454, missed 0, left 0, failed 0")
	size := len(b.recorded())
	if t.Logf("the recording has %d bytes, and the data set %d", size, len(data)); size > 2*len(data) {
		t.Fail()
	}
}
