package proxy

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func (b *bench) readEvent(response *http.Response, want string) {
	b.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(response.Body, got); err != nil || string(got) != want {
		b.Fatalf("read %q (%v), want %q", got, err, want)
	}
}

func TestEventsArriveOneByOneAndTheLastOnlyOnceItIsStored(t *testing.T) {
	seen := make(chan struct{})
	b := newBench(t, 0, func(w http.ResponseWriter, _ mockmodel.Request) {
		send(w, delta("one"))
		<-seen
		send(w, delta("two"), finish, done)
	})
	b.run("auto", func(c client) {
		response, err := c.open(t.Context(), openai.ChatPath, saying("hi"))
		b.must(err)
		b.readEvent(response, delta("one"))
		close(seen)
		b.readEvent(response, delta("two")+finish+done)
		if pending, _ := os.ReadFile(b.Recording + ".pending"); !strings.Contains(string(pending), "[DONE]") {
			t.Error("the client saw the end of a stream that was not on disk")
		}
	})
	b.Close()
	b.run("recorded", func(c client) {
		if got := c.say("hi"); got.body != delta("one")+delta("two")+finish+done {
			t.Errorf("replayed %q", got.body)
		}
	})
}

func TestAStreamThatItsClientLeavesIsStillRecordedWhole(t *testing.T) {
	left := make(chan struct{})
	b := newBench(t, 0, func(w http.ResponseWriter, _ mockmodel.Request) {
		send(w, delta("one"))
		<-left
		send(w, delta("two"), finish, done)
	})
	b.expect(b.run("auto", func(c client) {
		response, err := c.open(t.Context(), openai.ChatPath, saying("hi"))
		b.must(err)
		b.readEvent(response, delta("one"))
		b.must(response.Body.Close())
		close(left)
	}), "live 1, recorded 0, missed 0, left 0, failed 0")
}

func TestABrokenStreamIsNeverASuccess(t *testing.T) {
	const tool = `data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"weather","arguments":"{\"city\":\"Pa"}}]}}]}` + "\n\n"
	for name, c := range map[string]struct{ stream, failure string }{
		"inside a tool call":    {tool, "transport_failed"},
		"inside an event":       {tool + finish[:30], "transport_failed"},
		"closed without finish": {tool + done, "transport_failed"},
		"finished without end":  {tool + finish, "transport_failed"},
		"error in the stream":   {tool + `data: {"error":{"message":"overloaded"}}` + "\n\n" + finish + done, "backend_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 3, func(w http.ResponseWriter, _ mockmodel.Request) { send(w, c.stream) })
			s := b.run("auto", func(client client) {
				got := client.say("hi")
				if got.broken == nil || !strings.Contains(got.body, "\n\nevent: error\n") || strings.Contains(got.body, "[DONE]") || strings.Count(got.body, tool) != 1 {
					t.Errorf("the client got %q, ended by %v", got.body, got.broken)
				}
			})
			b.expect(s, "live 0, recorded 0, missed 0, left 0, failed 1")
			if !strings.HasPrefix(s.Failures[0], c.failure) || b.recorded() != "" || len(b.Requests()) != 1 {
				t.Errorf("%q after %d requests; recorded %q", s.Failures, len(b.Requests()), b.recorded())
			}
		})
	}
}

func TestAStreamThatFailsAtOnceIsTriedAgainUnseen(t *testing.T) {
	b := newBench(t, 1, func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Number == 1 {
			send(w, "event: error\ndata: {\"message\":\"busy\"}\n\n")
			return
		}
		send(w, delta("ok"), finish, done)
	})
	b.run("auto", func(c client) {
		if got := c.say("hi"); got.body != delta("ok")+finish+done {
			t.Errorf("got %q", got.body)
		}
	})
}

func TestAHugeEventWithCRLFAndASplitEmojiPassesUnchanged(t *testing.T) {
	text := strings.Repeat("x", 4<<20) + "🍴"
	stream := strings.ReplaceAll(delta(text)+finish+done, "\n", "\r\n")
	emoji, blank := strings.Index(stream, "🍴")+2, strings.Index(stream, "\r\n")+3
	b := newBench(t, 0, func(w http.ResponseWriter, _ mockmodel.Request) {
		send(w, stream[:emoji], stream[emoji:blank], stream[blank:])
	})
	for _, calls := range []string{"auto", "recorded"} {
		b.run(calls, func(c client) {
			if got := c.say("hi"); got.body != stream || got.text() != text {
				t.Errorf("%s: got %d bytes, want %d", calls, len(got.body), len(stream))
			}
		})
	}
}
