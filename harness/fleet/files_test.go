package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

// The agent asks a model about its own file, then passes the answer through a tool into another file.
const agent = `import json, os, urllib.request
def post(url, body):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read().decode()
reply = json.loads(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "m", "messages": [{"role": "user", "content": open("word").read()}]}))
text = reply["choices"][0]["message"]["content"]
open("out", "w").write(post(os.environ["FORKLAB_TOOL_LOUD"], {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "shout", "arguments": {"text": text}}}))
`

const shouter = `import json, sys
for line in sys.stdin:
    m = json.loads(line)
    if m["method"] == "initialize":
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "loud", "version": "1"}}}
    elif m["method"] == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": m["params"]["arguments"]["text"].upper()}]}}
    else:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in m:
        print(json.dumps({"jsonrpc": "2.0", "id": m["id"], **answer}), flush=True)
`

func TestAScenariosFilesReachASandboxOnAWorkerThatIsKilled(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	if !testenv.HasSandbox() {
		t.Skip("this test needs bubblewrap")
	}
	c := newCluster(t)
	var kill atomic.Pointer[func()]
	server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if action := kill.Swap(nil); action != nil {
			(*action)()
		}
		mockmodel.Reply(w, r, echo(r))
	})
	defer server.Close()
	dir := t.TempDir()
	writeFiles(dir, map[string]string{
		"study/agent.py": agent, "study/loud.py": shouter, "study/cases.csv": "id,want\nfig,FIG\n",
		"study/fig/word": "fig", "tests/test": "#!/bin/sh\ngrep -q \"$1\" out\n",
		"study/s.yaml": fmt.Sprintf(`
mind: {run: [python3, agent.py, "{{text}}"], files: "{{id}}"}
models: {m: {base_url: %q, model: a}}
tools: {loud: {command: [python3, loud.py]}}
cases: cases.csv
stimuli: [{say: go, expect: [{run: [./test, "{{want}}"], files: ../tests}]}]`, server.URL),
	})
	s := must(c.Lab.Load(filepath.Join(dir, "study/s.yaml")))
	must(c.Lab.Record(t.Context(), s, harness.Options{}))
	want := recordingOf(s)
	must(0, os.Remove(s.Recording))

	ctx, leave := context.WithCancel(t.Context())
	killWorker := c.startWorker()
	kill.Store(new(func() {
		killWorker()
		leave()
	}))
	if _, err := c.Record(ctx, s, harness.Options{}, 0); !errors.Is(err, ErrLeft) {
		t.Fatal(err)
	}
	killWorker = c.startWorker()
	run := must(c.Resume(t.Context(), must(c.Lab.Store.Find("")), Options{}))
	if got := recordingOf(s); run.Totals.Passed != 1 || got != want {
		t.Fatalf("the fleet has %+v, and recorded\n%s\nand one machine\n%s", run.Totals, got, want)
	}
	t.Run("stricter tests", func(t *testing.T) {
		if check := c.checkBothWays(t, c.edited(t, s, "../tests/test", "$1", "$1!"), harness.Options{}, runs.Exact); check.Totals.Rescored != 1 {
			t.Errorf("the check has %+v", check.Totals)
		}
	})
	killWorker()

	stale := c.leftAtOnce(c.Check, s)
	c.edited(t, s, "agent.py", "import", "import  ")
	if _, err := c.Resume(t.Context(), stale, Options{}); !errors.Is(err, harness.ErrMixedCode) {
		t.Errorf("a check of code that has since been edited went on with %v", err)
	}
}

func TestAWorkerWithOtherCodeIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	client := map[string]string{"agent.sh": ". ./helper.sh; cat 'prompt.txt'", "prompt.txt": "new", "settings.txt": "1", "s.yaml": "mind: {run: [sh, agent.sh, settings.txt, '{{text}}'], sandbox: false}\nstimuli: [{say: go}]"}
	dir := t.TempDir()
	writeFiles(dir, client)
	s := must(c.Lab.Load(filepath.Join(dir, "s.yaml")))
	for complaint, own := range map[string]map[string]string{
		"another version of prompt.txt":    {"prompt.txt": "old"},
		"agent.sh differs":                 {"agent.sh": "echo other"},
		"the client has no helper.sh":      {"helper.sh": "echo deleted since"},
		"the agent's command names differ": {"settings.txt": "2"},
	} {
		f := c.Fleet
		f.Queue = complaint
		ctx, leave := context.WithCancel(t.Context())
		left := make(chan error)
		go func() {
			_, err := f.Record(ctx, s, harness.Options{}, 0)
			left <- err
		}()
		workerDir := t.TempDir()
		writeFiles(workerDir, client)
		writeFiles(workerDir, own)
		working, stop := context.WithCancel(t.Context())
		onWorker := f
		onWorker.Note = func(format string, _ ...any) {
			if strings.Contains(format, "forks done") {
				stop()
			}
		}
		if err := onWorker.Work(working, workerDir, 1); !strings.Contains(fmt.Sprint(err), complaint) {
			t.Errorf("want %q; the worker ended with %v", complaint, err)
		}
		stop()
		leave()
		if err := <-left; !errors.Is(err, ErrLeft) {
			t.Errorf("the client ended with %v", err)
		}
	}
}

func TestAWorkerLaysTheClientsFilesOverItsOwn(t *testing.T) {
	for _, files := range [][]string{{"repos/a", "repos/a/sub", "../tests"}, {"."}} {
		client, worker := t.TempDir(), t.TempDir()
		writeFiles(client, map[string]string{"study/repos/a/sub/f": "new", "study/.env": "the client's key", "tests/t": "test"})
		must(0, os.Symlink("sub/f", filepath.Join(client, "study/repos/a/link")))
		writeFiles(worker, map[string]string{"w/repos/a/sub/f": "old", "w/repos/a/stale": "old", "w/.env": "own key", "w/venv/python": "own"})
		bucket := t.TempDir()
		in := &inputs{Manifest: runs.Manifest{ScenarioDir: filepath.Join(client, "study")}, folder: runFolder(must(openBucket(t.Context(), "file://"+bucket)), "r")}
		must(0, in.sendParcels(t.Context(), in.folder, files))
		for name, data := range must(in.folder.readAll(t.Context())) {
			if bytes.Contains(data, []byte("the client's key")) {
				t.Errorf("%s holds the client's .env", name)
			}
		}
		if dir := must(in.furnish(t.Context(), in.Manifest.ScenarioDir, t.TempDir())); dir != in.Manifest.ScenarioDir {
			t.Errorf("a worker that has it all runs in %s", dir)
		}
		dir := must(in.furnish(t.Context(), filepath.Join(worker, "w"), t.TempDir()))
		want := map[string]string{"repos/a/link": "new", "repos/a/stale": "", ".env": "own key", "venv/python": ""}
		if files[0] != "." {
			want["venv/python"] = "own"
			want["../tests/t"] = "test"
		}
		for name, text := range want {
			if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != text {
				t.Errorf("with the files %q, %s has %q, want %q", files, name, got, text)
			}
		}
	}
}
