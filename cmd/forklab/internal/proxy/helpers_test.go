package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

const realKey = "canary-0123456789-canary"

// bench is a recording and a mock upstream that serves the models gpt and claude, and embed.
type bench struct {
	testing.TB
	*mockmodel.Server
	Options
}

func newBench(t testing.TB, retries int, respond func(http.ResponseWriter, mockmodel.Request)) *bench {
	dir := t.TempDir()
	b := &bench{t, mockmodel.Handle(respond), Options{Recording: filepath.Join(dir, "calls.jsonl"), Models: filepath.Join(dir, "models.yaml")}}
	t.Cleanup(b.Close)
	t.Setenv("TEST_KEY", realKey)
	rest := fmt.Sprintf("base_url: '%s/v1', key_env: TEST_KEY, retries: %d", b.URL, retries)
	b.must(os.WriteFile(b.Models, fmt.Appendf(nil, "default: {model: gpt, %[1]s}\nembed: {model: embed, %[1]s}\nclaude: {api: anthropic, model: claude, %[1]s}\n", rest), 0o644))
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) start() (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	b.Cleanup(func() { _ = listener.Close() })
	options := b.Options
	options.Listener = listener
	return Start(b.Context(), options)
}

// run stands for one run of a program under the proxy.
func (b *bench) run(calls string, program func(client)) Summary {
	b.Helper()
	b.Calls = calls
	p, err := b.start()
	b.must(err)
	program(client{b.TB, p})
	summary, err := p.Finish(false)
	b.must(err)
	return summary
}

func (b *bench) recorded() string {
	data, _ := os.ReadFile(b.Recording)
	return string(data)
}

func (b *bench) expect(s Summary, want string) {
	b.Helper()
	if got := fmt.Sprintf("live %d, recorded %d, missed %d, left %d, failed %d", s.Live, s.Recorded, s.Missed, s.LeftOver, len(s.Failures)); got != want {
		b.Fatalf("got %s, want %s; %+v", got, want, s)
	}
}

type client struct {
	testing.TB
	proxy *Proxy
}

type reply struct {
	*http.Response
	body string
	// broken is the error that ended the body.
	broken error
}

// open sends a request with headers given as name, value, name, value…
func (c client) open(ctx context.Context, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.proxy.URL+"/v1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.proxy.Key)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(request)
}

func (c client) post(path, body string, headers ...string) reply {
	response, err := c.open(c.Context(), path, body, headers...)
	if err != nil {
		c.Error(err)
		return reply{Response: &http.Response{}}
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return reply{response, string(data), err}
}

func (c client) say(text string) reply { return c.post(openai.ChatPath, saying(text)) }

func saying(text string) string {
	return fmt.Sprintf(`{"model":"gpt","messages":[{"role":"user","content":%q}]}`, text)
}

func (r reply) text() string {
	parsed, _ := openai.Chat.Answer(200, []byte(r.body), nil)
	return parsed.Text
}

func echo(w http.ResponseWriter, r mockmodel.Request) { mockmodel.Reply(w, r, r.LastText()) }

func send(w http.ResponseWriter, pieces ...string) {
	w.Header().Set("Content-Type", wire.StreamType)
	for _, piece := range pieces {
		fmt.Fprint(w, piece)
		w.(http.Flusher).Flush()
	}
}

func delta(text string) string {
	return `data: {"choices":[{"index":0,"delta":{"content":"` + text + `"}}]}` + "\n\n"
}

const (
	finish = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done   = "data: [DONE]\n\n"
)
