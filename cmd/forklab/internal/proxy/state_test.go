package proxy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/recorder"
)

func TestRealChainsAndTokenCountsReplay(t *testing.T) {
	for file, model := range map[string]string{"responses-previous-id.json": "gpt", "anthropic-count-tokens.json": "claude"} {
		t.Run(file, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(testenv.Data(t, "exchanges"), file))
			if err != nil {
				t.Fatal(err)
			}
			calls := gjson.GetBytes(data, "calls").Array()
			b := newBench(t, 0, func(w http.ResponseWriter, r mockmodel.Request) {
				fmt.Fprint(w, calls[r.Number-1].Get("response_body").Str)
			})
			program := func(c client) {
				for _, call := range calls {
					_, path, _ := strings.Cut(call.Get("url").Str, "/v1")
					request := strings.Replace(call.Get("request").Raw, call.Get("request.model").Str, model, 1)
					if got := c.post(path, request); got.body != call.Get("response_body").Str {
						t.Errorf("%s gives %s", path, got.body)
					}
				}
			}
			b.expect(b.run("auto", program), fmt.Sprintf("live %d, recorded 0, missed 0, left 0, failed 0", len(calls)))
			b.expect(b.run("recorded", program), fmt.Sprintf("live 0, recorded %d, missed 0, left 0, failed 0", len(calls)))
		})
	}
}

func TestAReferenceToATranslatedItemIsCarried(t *testing.T) {
	b := newBench(t, 0, func(w http.ResponseWriter, r mockmodel.Request) { mockmodel.Reply(w, r, "earlier words") })
	b.run("auto", func(c client) {
		id := gjson.Get(c.post("/responses", `{"model":"claude","input":"a"}`).body, "output.0.id").Raw
		c.post("/responses", `{"model":"claude","input":[{"role":"user","content":"a"},{"type":"item_reference","id":`+id+`},{"role":"user","content":"b"}]}`)
	})
	if requests := b.Requests(); len(requests) != 2 || !strings.Contains(requests[1].Body.Get("messages.1").Raw, "earlier words") {
		t.Errorf("the model got %v", requests)
	}
}

func TestOnlyARecordedProbeIsHarmless(t *testing.T) {
	b := newBench(t, 0, echo)
	after := func(method, path string, status int, header http.Header) func(client) {
		return func(c client) {
			request, err := http.NewRequest(method, c.proxy.URL+path, nil)
			b.must(err)
			request.Header = header
			if header.Get("Authorization") == "" {
				header.Set("Authorization", "Bearer "+c.proxy.Key)
			}
			response, err := http.DefaultClient.Do(request)
			b.must(err)
			b.must(response.Body.Close())
			if response.StatusCode != status {
				t.Errorf("%s %s gives %d, want %d", method, path, response.StatusCode, status)
			}
			c.say("hello")
		}
	}
	for i, c := range []struct {
		calls    string
		program  func(client)
		refusals int
	}{
		{"auto", after("GET", "/v1/responses", 426, http.Header{"Upgrade": {"websocket"}}), 0},
		{"recorded", after("GET", "/v1/responses", 426, http.Header{"Upgrade": {"websocket"}}), 0},
		{"recorded", after("GET", "/health", 404, http.Header{}), 1},
		{"auto", after("GET", "/health", 404, http.Header{}), 0},
		{"recorded", after("GET", "/health", 404, http.Header{}), 0},
		{"auto", after("POST", "/v1/moderations", 404, http.Header{}), 1},
		{"recorded", after("POST", "/v1/moderations", 404, http.Header{}), 1},
		{"recorded", after("POST", "/v1/responses", 401, http.Header{"Authorization": {"Bearer other"}}), 1},
	} {
		if s := b.run(c.calls, c.program); len(s.Refusals) != c.refusals {
			t.Errorf("run %d has the refusals %q, want %d", i+1, s.Refusals, c.refusals)
		}
	}
}

func TestOnlyAProgramThatKeepsRetryingIsStuck(t *testing.T) {
	for _, c := range []struct {
		requests string
		pause    time.Duration
		stuck    bool
	}{{"aaa", 2 * time.Second, true}, {"abababa", time.Second, true}, {"aaabbbccc", time.Second, false}, {"aabaca", time.Minute, false}} {
		tally := newTally()
		for i, request := range c.requests {
			var result dispatch.Result
			result.Hash = string(request)
			tally.note(result, &recorder.Failure{Type: recorder.Missed}, false, time.Unix(0, 0).Add(time.Duration(i)*c.pause))
		}
		if tally.Stuck != c.stuck {
			t.Errorf("%s, %s apart: stuck is %t", c.requests, c.pause, tally.Stuck)
		}
	}
}
