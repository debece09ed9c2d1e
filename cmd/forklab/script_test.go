package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"forklab":            main,
		"asking-program":     askingProgram,
		"asking-agent":       askingAgent,
		"twice-asking-agent": twiceAskingAgent,
		"shell-agent":        shellAgent,
		"configured-program": configuredProgram,
		"till-program":       tillProgram,
		"till-agent":         tillAgent,
	})
}

// TestScripts runs testdata/*.txtar. Each script has a mock server at $MOCK_URL, and these commands:
//
//	exits CODE COMMAND…    runs a command that must exit with CODE
//	upstream N             asserts that the mock has had N requests
//	replace FILE OLD NEW   edits a file
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			server := mockmodel.Handle(respond)
			env.Defer(server.Close)
			env.Values["mock"] = server
			env.Setenv("MOCK_URL", server.URL+"/v1")
			env.Setenv("RELEASED", must(filepath.Abs("testdata/released")))
			return nil
		},
		Condition: scriptCondition,
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "upstream": upstream, "replace": replace},
	})
}

func scriptCondition(name string) (bool, error) {
	if name != "sandbox" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return testenv.HasSandbox(), nil
}

// respond behaves as the model's id says; any other id echoes the last message.
func respond(w http.ResponseWriter, r mockmodel.Request) {
	switch model := r.Body.Get("model").Str; {
	case model == "upper":
		mockmodel.Reply(w, r, strings.ToUpper(r.LastText()))
	case model == "operator":
		respondAsOperator(w, r)
	case model == "walker":
		respondAsWalker(w, r)
	case model == "counter":
		mockmodel.Reply(w, r, strconv.Itoa(r.Number))
	case model == "fails-first" && r.Number == 1:
		w.WriteHeader(http.StatusServiceUnavailable)
	case model == "calls-tool" && r.LastText() == "use the tool":
		fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"toolu_01Zx9Qw7Lm2Kp8Vb4Nc6Ty3R","function":{"name":"look","arguments":"{}"}}]}}]}`)
	case model == "calls-tool":
		mockmodel.Reply(w, r, r.Body.Get(`messages.#(role=="tool").tool_call_id`).Str+" "+r.Header.Get("Authorization"))
	case model == "history":
		mockmodel.Reply(w, r, r.Body.Get("messages.#.content").Raw)
	case strings.HasPrefix(model, "says-"):
		mockmodel.Reply(w, r, strings.TrimPrefix(model, "says-"))
	case strings.HasPrefix(model, "http-") || strings.HasPrefix(r.LastText(), "http-"):
		_, code, _ := strings.Cut(r.LastText()+model, "http-")
		status, _ := strconv.Atoi(code[:3])
		w.WriteHeader(status)
		fmt.Fprint(w, `{"error":{"message":"as the script asked"}}`)
	default:
		mockmodel.Reply(w, r, r.LastText())
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func upstream(ts *testscript.TestScript, _ bool, args []string) {
	if got := len(ts.Value("mock").(*mockmodel.Server).Requests()); strconv.Itoa(got) != args[0] {
		ts.Fatalf("the mock has had %d requests, want %s", got, args[0])
	}
}

func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}
