package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/testenv"
)

// realAgent is a program that has a built-in profile.
type realAgent struct {
	profile, program string
	// inCI says that .ci/install installs it.
	inCI bool
	// api and model are its maker's own, which the mock serves under basePath.
	api, basePath, model string
	// submit is the command that ends a task, if a plain reply does not.
	submit string
	// dateLayout is how its prompt writes the day, if it does.
	dateLayout string
	// unsteady is a text that varies only now and then, so the profile must keep it out of prompts.
	unsteady  string
	continues bool
}

var realAgents = []realAgent{
	{
		profile: "codex", program: "codex", inCI: true, api: "openai", basePath: "/v1", model: "gpt-5.6-sol",
		dateLayout: time.DateOnly, continues: true,
	},
	{
		profile: "gemini-cli", program: "gemini", inCI: true, api: "gemini", model: "gemini-2.5-pro",
		dateLayout: "January 2, 2006", unsteady: "<available_skills>", continues: true,
	},
	{
		profile: "mini-swe-agent", program: "mini", api: "openai", basePath: "/v1", model: "gpt-4.1",
		submit: "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
	},
	{
		profile: "opencode", program: "opencode", api: "openai", basePath: "/v1", model: "gpt-4.1",
		dateLayout: "Mon Jan 02 2006", continues: true,
	},
}

func (agent realAgent) skipIfAbsent(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath(agent.program); err != nil && !agent.inCI || !testenv.HasSandbox() {
		t.Skipf("this test needs bubblewrap and %s on PATH", agent.program)
	}
	testenv.Program(t, agent.program)
	testenv.Program(t, "pytest")
}

const (
	// firstTask could be taken for an option, and its quotes could be escaped.
	firstTask  = `--help me mend "add" in calc.py`
	secondTask = "/quit when you have looked again"
	// otherModel speaks an API that none of the agents does, and its edit is wrong.
	otherModel = "claude-haiku-4-5"
)

// scriptedCoder is a model in any API, which edits calc.py once for the first task.
type scriptedCoder struct {
	agent realAgent

	mutex sync.Mutex
	// heard has the texts of each model's prompts.
	heard map[string][]string
}

func (c *scriptedCoder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, route := apis.Accept(r)
	endpoint, _ := apis.At(route.Path)
	request := gjson.ParseBytes(must(io.ReadAll(r.Body)))
	model := cmp.Or(strings.TrimPrefix(route.Model, route.ModelPrefix), request.Get("model").Str)
	prompt := must(endpoint.Codec.ReadPrompt(route.Path, request))
	text := prompt.System
	calls := 0
	for _, turn := range prompt.Turns {
		text += "\n" + wire.TextOf(turn.Parts)
		calls += len(turn.Calls())
	}
	c.mutex.Lock()
	c.heard[model] = append(c.heard[model], text)
	c.mutex.Unlock()

	reply := wire.Reply{Text: "Done.", Finish: wire.Complete, Usage: wire.Usage{Input: new(int64(10)), Output: new(int64(2))}}
	command := c.agent.submit
	if calls == 0 && strings.Contains(text, firstTask) {
		operator := map[bool]string{false: "+", true: "*"}[model == otherModel]
		command = fmt.Sprintf("sed -i 's/a - b/a %s b/' /workspace/calc.py; date +%%N", operator)
	}
	if command != "" {
		reply.ToolCalls = shellCalls(prompt.Tools, fmt.Sprint("call_", calls), command)
	}
	response := endpoint.Codec.Respond(prompt, fmt.Sprint(len(prompt.Turns)), model)
	w.Header().Set("Content-Type", "application/json")
	if prompt.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(response.Text(reply.Text))
	}
	_, _ = w.Write(response.End(reply))
}

// shellCalls runs a command with whichever tool is on offer. codex picks its tools by the model's id.
func shellCalls(offered []wire.Tool, id, command string) []wire.ToolCall {
	arguments := map[string]string{
		"bash":              fmt.Sprintf(`{"command":%q}`, command),
		"run_shell_command": fmt.Sprintf(`{"command":%q}`, command),
		"exec_command":      fmt.Sprintf(`{"cmd":%q}`, command),
		"functions__exec":   fmt.Sprintf(`{"input":%q}`, fmt.Sprintf("text(await tools.exec_command({cmd: %q}))", command)),
	}
	for _, tool := range offered {
		if arguments[tool.Name] != "" {
			return []wire.ToolCall{{ID: id, Name: tool.Name, Arguments: arguments[tool.Name]}}
		}
	}
	return nil
}

func (c *scriptedCoder) prompts(model string) []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.heard[model]
}

func writeAgentStudy(t *testing.T, agent realAgent, calc string) (dir string) {
	const study = `
mind: {agent: %s, files: repo, pass_env: [TZ]}
models:
  own: {api: %s, base_url: "${CODER_URL}%s", model: %s, key_env: CODER_KEY}
  other: {api: anthropic, base_url: "${CODER_URL}", model: %s, key_env: CODER_KEY}
protocol: model_comparison
stimuli:
  - say: %q
    expect: [{run: [pytest, -q], files: tests}]
  - say: %q
`
	dir = t.TempDir()
	for name, text := range map[string]string{
		"s.yaml":             fmt.Sprintf(study, agent.profile, agent.api, agent.basePath, agent.model, otherModel, firstTask, secondTask),
		"repo/calc.py":       "def add(a, b):\n    return " + calc + "\n",
		"tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
	} {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// forklabIn runs a command with no variables but PATH and those given.
func forklabIn(t *testing.T, dir string, variables []string, wantedExit int, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "forklab", arguments...)
	command.Dir = dir
	command.Env = append(variables, "PATH="+os.Getenv("PATH"))
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantedExit {
		t.Fatalf("forklab %v: %v, want exit code %d\n%s", arguments, err, wantedExit, output)
	}
	return string(output)
}

// zoneOfAnotherDay returns a time zone whose date is not that of UTC, and its time.
func zoneOfAnotherDay() (string, time.Time) {
	now := time.Now().UTC()
	if now.Hour() < 11 {
		return "Etc/GMT+12", now.Add(-12 * time.Hour)
	}
	return "Etc/GMT-14", now.Add(14 * time.Hour)
}

// The sandbox has no fake clock. So the recording is made in a time zone where it is yesterday
// or tomorrow, as the prompts must show, and the replay has the sandbox's own UTC.
func TestRealAgentsMendATestAndReplay(t *testing.T) {
	t.Parallel()
	for _, agent := range realAgents {
		t.Run(agent.profile, func(t *testing.T) {
			t.Parallel()
			agent.skipIfAbsent(t)
			recording := recordRealAgent(t, agent)

			replay := func(calc string, wantedExit int, verdict string) {
				t.Helper()
				dir := writeAgentStudy(t, agent, calc)
				if err := os.WriteFile(filepath.Join(dir, "s.recording.jsonl"), recording, 0o644); err != nil {
					t.Fatal(err)
				}
				if output := forklabIn(t, dir, nil, wantedExit, "check", "s.yaml"); !strings.Contains(output, verdict) {
					t.Errorf("with %q in the repository, the check lacks %q:\n%s", calc, verdict, output)
				}
			}
			replay("a - b", 0, "s: exact")
			// The recorded edit finds nothing to replace.
			replay("b - a", 1, "s: diverged")
		})
	}
}

func recordRealAgent(t *testing.T, agent realAgent) (recording []byte) {
	coder := &scriptedCoder{agent: agent, heard: map[string][]string{}}
	server := httptest.NewServer(coder)
	defer server.Close()
	zone, day := zoneOfAnotherDay()
	dir := writeAgentStudy(t, agent, "a - b")
	forklabIn(t, dir, []string{"CODER_URL=" + server.URL, "CODER_KEY=key-of-the-mock", "TZ=" + zone}, 0, "record", "s.yaml")

	for query, want := range map[string]string{
		"select variant, passed from expectations order by all":           "other,false\nown,true\n",
		"select variant, key from state where kind = 'file' order by all": "other,calc.py\nown,calc.py\n",
		"select reply, count(*) from steps group by all":                  "Done.,4\n",
		"select distinct variant from calls where length(translated) > 0": "other\n",
	} {
		if _, got, _ := strings.Cut(forklabIn(t, dir, nil, 0, "query", "--format", "csv", query), "\n"); got != want {
			t.Errorf("%s gave %q, want %q", query, got, want)
		}
	}
	for _, model := range []string{agent.model, otherModel} {
		prompts := coder.prompts(model)
		second := slices.IndexFunc(prompts, func(text string) bool { return strings.Contains(text, secondTask) })
		if second < 0 || strings.Contains(prompts[second], firstTask) != agent.continues {
			t.Fatalf("%s got the second task in its prompt %d, which should have the first too: %t", model, second, agent.continues)
		}
		if agent.unsteady != "" && strings.Contains(prompts[0], agent.unsteady) {
			t.Errorf("%s was sent %s", model, agent.unsteady)
		}
		if !strings.Contains(prompts[0], day.Format(agent.dateLayout)) {
			t.Errorf("%s was not told that the day is %s", model, day.Format(agent.dateLayout))
		}
	}
	return must(os.ReadFile(filepath.Join(dir, "s.recording.jsonl")))
}

// The other model's own edit would be wrong, so the test passes only if the branch has rebuilt the first one's.
func TestARealAgentIsBranchedOntoAnotherAPI(t *testing.T) {
	t.Parallel()
	agent := realAgents[0]
	agent.skipIfAbsent(t)
	coder := &scriptedCoder{agent: agent, heard: map[string][]string{}}
	server := httptest.NewServer(coder)
	defer server.Close()
	dir := writeAgentStudy(t, agent, "a - b")
	variables := []string{"CODER_URL=" + server.URL, "CODER_KEY=key-of-the-mock"}
	forklabIn(t, dir, variables, 0, "run", "s.yaml", "--variant", "own")
	paid := len(coder.prompts(agent.model))

	forklabIn(t, dir, variables, 0, "branch", "--call", "2", "--model", "other")
	const query = "select number, model, source, passed from calls join forks using (variant) where variant like '%other%' order by 1"
	const want = "number,model,source,passed\n1,own,recorded,true\n2,other,live,true\n3,other,live,true\n"
	if got := forklabIn(t, dir, nil, 0, "query", "--format", "csv", query); got != want {
		t.Errorf("the branch's calls are %q, want %q", got, want)
	}
	if now := len(coder.prompts(agent.model)); now != paid {
		t.Errorf("the first model got %d more calls", now-paid)
	}
	if output := forklabIn(t, dir, nil, 0, "replay"); !strings.Contains(output, "s-branch: exact") {
		t.Errorf("the replay is not exact:\n%s", output)
	}
}
