package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// post is a store with the mind ada, whose model is a mock.
type post struct {
	*testing.T
	dir   string
	model *mockmodel.Server
}

func newPost(t *testing.T, settings string, reply func(mockmodel.Request) string) post {
	t.Parallel()
	p := post{t, t.TempDir(), mockmodel.Say(reply)}
	t.Cleanup(p.model.Close)
	p.write("mind.yaml", fmt.Sprintf("models: {m: {base_url: %q, model: mock}}\n%s", p.model.URL, settings))
	p.want(0, "", "mind", "create", "ada", "--settings", "mind.yaml")
	return p
}

func (p post) write(name, text string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p post) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = p.dir
	return command
}

func (p post) want(code int, text string, args ...string) string {
	p.Helper()
	return p.wantOf(p.command("forklab", args...), code, text)
}

func (p post) wantOf(command *exec.Cmd, code int, text string) string {
	p.Helper()
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != code || !strings.Contains(string(output), text) {
		p.Errorf("%v ended with %d, want %d and %q:\n%s", command.Args, got, code, text, output)
	}
	return string(output)
}

func (p post) wantCalls(n int) {
	p.Helper()
	if got := len(p.model.Requests()); got != n {
		p.Errorf("the model had %d requests, want %d", got, n)
	}
}

// killer ends a send when the model has the request with a given number.
type killer struct{ send atomic.Pointer[exec.Cmd] }

func (k *killer) at(number int, reply func(mockmodel.Request) string) func(mockmodel.Request) string {
	return func(r mockmodel.Request) string {
		if r.Number == number {
			_ = k.send.Load().Process.Kill()
		}
		return reply(r)
	}
}

func (k *killer) run(p post, args ...string) {
	send := p.command("forklab", args...)
	if err := send.Start(); err != nil {
		p.Fatal(err)
	}
	k.send.Store(send)
	if send.Wait() == nil {
		p.Fatal("the send outlived its kill")
	}
}

func TestASendKilledDuringInferenceHasSpentItsAttempt(t *testing.T) {
	var k killer
	p := newPost(t, "self: {max_attempts: 2}", k.at(1, func(mockmodel.Request) string { return "no proposal" }))
	k.run(p, "mind", "send", "ada", "hello", "--key", "first")
	p.want(0, "unfinished", "mind", "attempts", "ada")
	p.want(3, "undeliverable", "mind", "send", "ada", "hello", "--key", "first")
	if ledger := p.want(0, "first", "mind", "attempts", "ada"); strings.Count(ledger, "unfinished") != 1 {
		t.Errorf("only the killed send is unfinished, and the ledger is\n%s", ledger)
	}
	p.want(0, "", "mind", "verify", "ada")
}

// twiceAskingAgent is a process mind that asks its model twice for one message.
func twiceAskingAgent() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request, result := gjson.Parse(lines.Text()), `{"state":null}`
		if request.Get("params.kind").Str == "say" {
			result = fmt.Sprintf(`{"reply":"%s %s"}`, askAsAnSDK("first"), askAsAnSDK("second"))
		} else if request.Get("method").Str != "snapshot" {
			result = "{}"
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Raw, result)
	}
}

func TestASendDoesNotPayAgainAfterACrash(t *testing.T) {
	var k killer
	p := newPost(t, "mind: {command: [twice-asking-agent]}", k.at(2, func(r mockmodel.Request) string { return fmt.Sprint(r.Number) }))
	k.run(p, "mind", "send", "ada", "hello")
	p.want(0, "1 3", "mind", "send", "ada", "hello")
	p.wantCalls(3)
	p.want(0, "exact", "mind", "replay", "ada")
	// The same words, once they are committed, are a new message.
	p.want(0, "4 5", "mind", "send", "ada", "hello")
}

func TestASendDoesNotPayAgainAfterAConflict(t *testing.T) {
	var store atomic.Pointer[post]
	p := newPost(t, "", func(mockmodel.Request) string {
		store.Load().want(0, "", "mind", "send", "ada", "--as", "wait", "1s")
		return "paid for"
	})
	store.Store(&p)
	p.want(3, "conflict", "mind", "send", "ada", "hello")
	p.want(0, "paid for", "mind", "send", "ada", "hello")
	p.wantCalls(1)
	p.want(0, "exact", "mind", "replay", "ada")
}

func TestSixSendsWithOneKeyMakeOneCall(t *testing.T) {
	p := newPost(t, "", func(r mockmodel.Request) string { return fmt.Sprint("answer ", r.Number) })
	var senders sync.WaitGroup
	for range 6 {
		senders.Go(func() { p.want(0, "answer 1", "mind", "send", "ada", "hello", "--key", "once") })
	}
	senders.Wait()
	p.wantCalls(1)
	p.want(0, "Every send was committed", "mind", "attempts", "ada")
}

func TestAMindsLimitsHoldInItsForksAndImports(t *testing.T) {
	p := newPost(t, "limits: {calls: 0}", mockmodel.Request.LastText)
	p.write("models.yaml", fmt.Sprintf("m: {base_url: %q, model: mock}", p.model.URL))
	p.want(0, "", "snapshot", "take", "ada", "--name", "dusk")
	p.want(0, "", "snapshot", "fork", "dusk", "--name", "fork")
	p.want(0, "", "mind", "export", "ada", "-o", "ada.json")
	p.want(0, "", "mind", "import", "ada.json", "--name", "copy", "--models", "models.yaml")
	for _, name := range []string{"ada", "fork", "copy"} {
		p.want(3, "limits.calls", "mind", "send", name, "hello")
	}
	p.write("dear.yaml", fmt.Sprintf("limits: {cost: 0.01}\nmodels: {m: {base_url: %q, model: mock, params: {max_tokens: 9}, price: {input: 900, output: 900}}}", p.model.URL))
	p.want(0, "", "snapshot", "fork", "dusk", "--name", "dear", "--settings", "dear.yaml")
	p.want(3, "limits.cost", "mind", "send", "dear", "hello")
	p.wantCalls(0)

	p.write("more.yaml", "limits: {calls: 1}")
	p.want(0, "", "snapshot", "fork", "dusk", "--name", "more", "--settings", "more.yaml")
	p.want(0, "hello", "mind", "send", "more", "hello")
}

func TestASendToAStoreThatTakesNoWritePaysNothing(t *testing.T) {
	p := newPost(t, "", mockmodel.Request.LastText)
	wantOneError := func(send *exec.Cmd) {
		t.Helper()
		if output := p.wantOf(send, 2, "cannot be written"); strings.Count(output, "\n") != 1 || strings.Contains(output, "SQL") {
			t.Errorf("want one line in plain words, got\n%s", output)
		}
	}
	// A limit on the size of files stands for a full disk: first one with no room, then one with room for a send's journal alone.
	for _, blocks := range []int{0, 4} {
		wantOneError(p.command("sh", "-c", fmt.Sprintf("ulimit -f %d; exec forklab mind send ada hello", blocks)))
	}
	// SQLite only reads a file with this byte set, whoever the user is.
	const writeVersionAt = 18
	file := must(os.ReadFile(filepath.Join(p.dir, ".forklab", "minds.sqlite")))
	file[writeVersionAt] = 3
	p.write(filepath.Join(".forklab", "minds.sqlite"), string(file))
	wantOneError(p.command("forklab", "mind", "send", "ada", "hello"))
	p.wantCalls(0)
	p.want(0, "", "mind", "verify", "ada")
}
