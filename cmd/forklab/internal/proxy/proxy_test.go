package proxy

import (
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func counter(w http.ResponseWriter, r mockmodel.Request) {
	mockmodel.Reply(w, r, strconv.Itoa(r.Number))
}

func TestGzipIsStoredDecoded(t *testing.T) {
	b := newBench(t, 0, func(w http.ResponseWriter, r mockmodel.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		mockmodel.Reply(packer, r, "plain words")
		_ = packer.Close()
	})
	for i, encoding := range []string{"gzip", "identity", "gzip, br"} {
		b.run([]string{"auto", "recorded", "recorded"}[i], func(c client) {
			got := c.post(openai.ChatPath, saying("hi"), "Accept-Encoding", encoding)
			if got.text() != "plain words" || got.Header.Get("Content-Encoding") != "" || got.ContentLength != int64(len(got.body)) {
				t.Errorf("with %s: %q, %v", encoding, got.body, got.Header)
			}
		})
	}
	if !strings.Contains(b.recorded(), "plain words") {
		t.Error("the recording is not readable")
	}
}

func TestNoKeyReachesTheProgramOrAnyFile(t *testing.T) {
	b := newBench(t, 0, func(w http.ResponseWriter, r mockmodel.Request) {
		w.Header().Set("Set-Cookie", "k="+realKey)
		switch r.LastText() {
		case "stream":
			send(w, delta(realKey), finish, done)
		case "401", "400":
			status, _ := strconv.Atoi(r.LastText())
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error":{"message":"bad key %s"}}`, realKey)
		default:
			mockmodel.Reply(w, r, r.Header.Get("Authorization"))
		}
	})
	t.Setenv("COPY_OF_IT", "Bearer "+realKey)
	var seen []any
	s := b.run("auto", func(c client) {
		for _, text := range []string{"quote " + realKey, "own " + c.proxy.Key, "stream", "400", "401"} {
			got := c.post(openai.ChatPath+"?key="+realKey, saying(text), "Cookie", realKey, "X-Secret", realKey, "OpenAI-Project", realKey)
			seen = append(seen, got.body, got.Header)
		}
		pending, err := os.ReadFile(b.Recording + ".pending")
		b.must(err)
		seen = append(seen, string(pending), c.proxy.Environment(os.Environ()))
	})
	b.expect(s, "live 4, recorded 0, missed 0, left 0, failed 1")
	if sent := b.Requests()[0].Header; sent.Get("Authorization") != "Bearer "+realKey || sent.Get("Cookie")+sent.Get("X-Secret") != "" {
		t.Errorf("the provider got %v", sent)
	}
	seen = append(seen, s, b.recorded())

	p, err := b.start()
	b.must(err)
	client{t, p}.say("quote " + realKey)
	client{t, p}.say("own " + p.Key)
	s, err = p.Finish(true)
	b.must(err)
	if b.expect(s, "live 0, recorded 2, missed 0, left 0, failed 0"); s.Pruned != 2 {
		t.Errorf("pruned %d", s.Pruned)
	}
	for _, artefact := range append(seen, b.recorded()) {
		if text := fmt.Sprint(artefact); strings.Contains(text, realKey) {
			t.Errorf("the key is in %.300s", text)
		}
	}
}

func TestParallelCallsReplayInAnyOrder(t *testing.T) {
	b := newBench(t, 0, echo)
	program := func(seed uint64) func(client) {
		return func(c client) {
			var calls sync.WaitGroup
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(64) {
				calls.Go(func() {
					if got := c.say(strconv.Itoa(i)).text(); got != strconv.Itoa(i) {
						t.Errorf("call %d got %q", i, got)
					}
				})
			}
			calls.Wait()
		}
	}
	b.expect(b.run("auto", program(1)), "live 64, recorded 0, missed 0, left 0, failed 0")
	before := b.recorded()
	b.expect(b.run("recorded", program(2)), "live 0, recorded 64, missed 0, left 0, failed 0")
	if b.run("auto", program(3)); b.recorded() != before {
		t.Error("a run with nothing new changed the recording")
	}
}

func TestRetriesDoNotShiftOccurrences(t *testing.T) {
	for _, ownRetries := range []int{0, 1} {
		b := newBench(t, ownRetries, func(w http.ResponseWriter, r mockmodel.Request) {
			if r.Number == 1 {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			counter(w, r)
		})
		program := func(c client) {
			first := c.say("again")
			if first.Header.Get("X-Should-Retry") == "true" {
				first = c.say("again")
			}
			if got := first.text() + c.say("again").text(); got != "23" {
				t.Errorf("got the answers %q", got)
			}
		}
		b.expect(b.run("auto", program), "live 2, recorded 0, missed 0, left 0, failed 0")
		b.expect(b.run("recorded", program), "live 0, recorded 2, missed 0, left 0, failed 0")
	}
}

func TestASpentQuotaStopsAtOnce(t *testing.T) {
	b := newBench(t, 4, func(w http.ResponseWriter, _ mockmodel.Request) {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	b.run("auto", func(c client) {
		for _, text := range []string{"one", "two"} {
			if got := c.say(text); got.Header.Get("X-Should-Retry") != "false" || !strings.Contains(got.body, "24h") {
				t.Errorf("got %d %s", got.StatusCode, got.body)
			}
		}
	})
	if n := len(b.Requests()); n != 1 {
		t.Errorf("the provider had %d requests", n)
	}
}

func TestBetaHeadersGoUpstreamAndCountInTheHash(t *testing.T) {
	b := newBench(t, 0, echo)
	ask := func(beta string) func(client) {
		return func(c client) {
			c.post(anthropic.MessagesPath, `{"model":"claude","messages":[]}`, "anthropic-beta", beta)
		}
	}
	b.run("auto", ask("b, a"))
	if sent := b.Requests()[0].Header; sent.Get("Anthropic-Beta") != "b, a" || sent.Get("X-Api-Key") != realKey {
		t.Errorf("the provider got %v", sent)
	}
	b.expect(b.run("recorded", ask("a,b")), "live 0, recorded 1, missed 0, left 0, failed 0")
	if s := b.run("recorded", ask("a")); s.Missed != 1 || s.Misses[0].Differences[0].Was != "anthropic-beta: a,b" {
		t.Errorf("got %+v", s)
	}
}

func TestRequestsThatCannotBeRoutedSayWhy(t *testing.T) {
	b := newBench(t, 0, echo)
	b.expect(b.run("auto", func(c client) {
		for path, want := range map[string]string{anthropic.MessagesPath + "/count_tokens": "speaks openai-chat", openai.EmbeddingsPath: "an entry of its own"} {
			if got := c.post(path, `{"model":"other"}`); got.StatusCode != http.StatusBadRequest || !strings.Contains(got.body, want) {
				t.Errorf("%s: got %d %s", path, got.StatusCode, got.body)
			}
		}
	}), "live 0, recorded 0, missed 0, left 0, failed 2")
}

func TestAToolsTimeAndIDMissUntilTheyAreMasked(t *testing.T) {
	b := newBench(t, 0, counter)
	program := func(tool string, second int) func(client) {
		return func(c client) {
			result := fmt.Sprintf(`at 2026-03-01T10:00:%02d, ticket 123e4567-e89b-12d3-a456-4266141740%02[1]d`, second)
			c.post(openai.ChatPath, fmt.Sprintf(`{"model":"gpt","messages":[{"role":"tool","tool_call_id":"toolu_01Zx9Qw7Lm2Kp8Vb4Nc6Ty3R","name":%q,"content":%q}]}`, tool, result))
		}
	}
	b.run("auto", program("call_mom", 1))
	s := b.run("recorded", program("call_mom", 2))
	b.expect(s, "live 0, recorded 0, missed 1, left 1, failed 0")
	b.must(os.Remove(b.Recording))

	b.Masks = s.Misses[0].Masks
	b.run("auto", program("call_mom", 3))
	if sent := b.Requests()[1].LastText(); !strings.Contains(sent, "10:00:03") {
		t.Errorf("the model got %q", sent)
	}
	if s := b.run("recorded", program("call_mom", 4)); s.Recorded != 1 || s.Masked != 1 || !strings.Contains(b.recorded(), "toolu_01Zx9Qw7Lm2Kp8Vb4Nc6Ty3R") {
		t.Errorf("with %q: %+v", b.Masks, s)
	}
	if s := b.run("recorded", program("call_dad", 4)); s.Missed != 1 || s.Misses[0].Masks != nil {
		t.Errorf("another tool: %+v", s)
	}
}

func TestAKilledProxyLosesNoAnswerAndASecondWriterIsRefused(t *testing.T) {
	b := newBench(t, 0, counter)
	var left []byte
	b.run("auto", func(c client) {
		c.say("one")
		c.say("two")
		left, _ = os.ReadFile(b.Recording + ".pending")
		if _, err := b.start(); err == nil || !strings.Contains(err.Error(), "another forklab proxy") {
			t.Errorf("a second proxy: %v", err)
		}
	})
	b.must(os.Remove(b.Recording))
	b.must(os.WriteFile(b.Recording+".pending", left[:len(left)-5], 0o644))
	program := func(c client) {
		if got := []string{c.say("one").text(), c.say("two").text()}; !slices.Equal(got, []string{"1", "3"}) {
			t.Errorf("got %q", got)
		}
	}
	b.expect(b.run("auto", program), "live 1, recorded 1, missed 0, left 0, failed 0")
	b.expect(b.run("recorded", program), "live 0, recorded 2, missed 0, left 0, failed 0")
}
