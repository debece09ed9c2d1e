package harness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

// diarist keeps what it hears in a file of its folder, and answers with all of it.
const diarist = `
import json, pathlib, sys

for line in sys.stdin:
    request = json.loads(line)
    params, result = request.get("params"), {"state": None}
    if request["method"] == "restore":
        diary, result = pathlib.Path(params["dir"], "diary"), {}
    elif request["method"] == "step":
        result = {"reply": ""}
        if params["kind"] == "say":
            with diary.open("a") as file:
                file.write(params["text"])
            result = {"reply": diary.read_text(), "state": [{"kind": "note", "key": params["text"], "text": params["text"]}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`

func TestAMindInAnotherProcessIsStoredWithItsFiles(t *testing.T) {
	s := newShelf(t)
	options := settingsFile(t, fmt.Sprintf("mind: {command: [%q, diarist.py]}", testenv.Python(t)))
	s.ok(nil, os.WriteFile(filepath.Join(filepath.Dir(options.Settings), "diarist.py"), []byte(diarist), 0o644))
	s.ok(s.Create(t.Context(), "ada", options))
	s.say("ada", "a")
	s.ok(s.TakeSnapshot("ada", "then"))
	s.say("ada", "b")
	s.ok(s.Fork(t.Context(), "then", "bob", stored.MindOptions{}, false))
	archive := s.export("ada")
	s.ok(s.Import(t.Context(), bytes.NewReader(archive), "copy", options, 0))
	if c, err := s.Compare(t.Context(), "ada", "copy"); !c.Equal || c.Kinds[0].Shared != 2 || bytes.Contains(archive, []byte("diarist")) {
		t.Errorf("got %+v, %v, from %s", c, err, archive)
	}
	for name, want := range map[string]string{"bob": "ac", "copy": "abc"} {
		if sent, err := s.Send(t.Context(), name, stored.Message{Text: "c"}); sent.Reply() != want {
			t.Errorf("%s answered %q, %v", name, sent.Reply(), err)
		}
	}
	if replay, err := s.Replay(t.Context(), "ada", "", false); replay.Label != runs.Exact {
		t.Errorf("got %+v, %v", replay, err)
	}
}
