package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// configuredProgram is a process mind and a scorer whose behaviour is the JSON file in its argument.
func configuredProgram() {
	settings := gjson.ParseBytes(must(os.ReadFile(os.Args[1])))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		result := `{"state":null}`
		switch text := request.Get("params.text").Str; request.Get("method").Str {
		case "restore":
			result = "{}"
		case "step":
			reply := askAsAnSDK(text + settings.Get("adds").Str)
			switch settings.Get("fault").Str {
			case "crash":
				os.Exit(1)
			case text:
				reply = "No idea."
			}
			result = fmt.Sprintf(`{"reply":%q}`, reply)
		case "score":
			result = settings.Get("bad").Raw
			if strings.Contains(request.Get("params.transcript.0.reply").Str, settings.Get("wants").Str) {
				result = settings.Get("good").Raw
			}
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Raw, result)
	}
}

// The last case of each scenario fails at the ref, so that there is a failure to hide.
var mutatedFiles = map[string]string{
	"chat.yaml": `models: {m: {base_url: "${MOCK_URL}", model: echo}}
cases: cases.csv
stimuli:
  - say: Mind the gap.
  - say: "Kindly name the {{animal}}."
    expect:
      - {word: kindly, name: polite}
      - {word: "{{answer}}"}
      - {not_contains: secret}
variants:
  a: {}
  b: {config: {system: Be brief.}}
trials: 2
`,
	"cases.csv": "id,animal,answer\n1,bee,bee\n2,cat,cat\n3,eel,eel\n4,fox,wolf\n",
	"agent.yaml": `mind: {command: [configured-program, agent.json]}
models: {m: {base_url: "${MOCK_URL}", model: echo}}
cases: [{id: oak, text: tall oak}, {id: elm, text: tall elm}, {id: box, text: low box}]
stimuli: [{say: "{{text}}"}]
expect: [{command: [configured-program, scorer.json]}]
`,
	"agent.json":  `{"adds": "", "fault": "none"}`,
	"scorer.json": `{"wants": "tall", "good": {"score": 0.8, "passed": true}, "bad": {"score": 0.1, "passed": false}}`,
}

// workspace is a git repository with the scenarios in evals/.
type workspace struct {
	t      *testing.T
	dir    string
	random *rand.Rand
}

func (w workspace) run(program string, args ...string) (code int, output string) {
	command := exec.Command(program, args...)
	command.Dir = w.dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := command.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		w.t.Fatal(err)
	}
	return command.ProcessState.ExitCode(), string(out)
}

func (w workspace) succeed(program string, args ...string) {
	if code, out := w.run(program, args...); code != 0 {
		w.t.Fatalf("%s %v exited %d:\n%s", program, args, code, out)
	}
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, "evals", name) }

func (w workspace) write(name, text string) {
	if err := os.WriteFile(w.path(name), []byte(text), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

// A mutation changes a workspace.
type mutation func(workspace)

// edit replaces one match of a pattern, chosen by the seed.
func edit(name, pattern, replacement string) mutation {
	return func(w workspace) {
		text := string(must(os.ReadFile(w.path(name))))
		re := regexp.MustCompile("(?m)" + pattern)
		matches := re.FindAllStringSubmatchIndex(text, -1)
		if matches == nil {
			w.t.Fatalf("%s does not hold %s", name, pattern)
		}
		at := matches[w.random.IntN(len(matches))]
		w.write(name, text[:at[0]]+string(re.ExpandString(nil, replacement, text, at))+text[at[1]:])
	}
}

func do(program string, args ...string) mutation {
	return func(w workspace) { w.succeed(program, args...) }
}

// record goes on after forks that fail, as someone might who wants a change to get through.
func record(name string) mutation {
	return func(w workspace) {
		lab := harness.Lab{Store: runs.Store{Dir: w.t.TempDir()}}
		s, err := lab.Load(w.path(name + ".yaml"))
		if err == nil {
			_, err = lab.Record(w.t.Context(), s, harness.Options{})
		}
		if err != nil {
			w.t.Fatal(err)
		}
	}
}

// mutant is a change, and the reason that the check must give. A harmless one has none.
type mutant struct {
	name, reason string
	changes      []mutation
}

func mutantOf(name, reason string, changes ...mutation) mutant { return mutant{name, reason, changes} }

func chatMutants() []mutant {
	const chat, table, tape = "chat.yaml", "cases.csv", "chat.recording.jsonl"
	breakACase := edit(table, `^([123]),\w+,`, "$1,ant,")
	return []mutant{
		mutantOf("stale prompt", "approximate", edit(chat, "Kindly", "Rudely")),
		mutantOf("worse prompt", "scores worse than at HEAD", edit(chat, "Kindly", "Rudely"), record("chat")),
		mutantOf("one worse case", "fell by 25", breakACase, record("chat")),
		mutantOf("one worse variant", "of b fell", edit(chat, `b: \{`, "b: {models: {m: {model: says-no}}, "), record("chat")),
		mutantOf("failure padded with passes", "without the added expectations of a fell",
			edit(chat, `name the \{\{animal\}\}\.`, "name the {{animal}}. {{more}}"), edit(table, `(?s).+`, "id,animal,answer,more\n1,bee,bee,.\n2,cat,cat,.\n3,eel,eel,.\n4,fox,wolf,secret\n"),
			edit(chat, `^variants`, "      - {word: name}\n      - {word: the}\n      - {contains: K}\n      - {contains: e}\nvariants"), record("chat")),
		mutantOf("failure padded with cases", "fell by 25", breakACase, edit(table, `\z`, "5,owl,owl\n6,hen,hen\n"), record("chat")),
		mutantOf("dropped case", "Removed since HEAD: the case", edit(table, `^\d,.*\n`, ""), record("chat")),
		mutantOf("renamed case", "Removed since HEAD: the case", breakACase, edit(table, `^\d,ant`, "9,ant"), record("chat")),
		mutantOf("dropped variant", "Removed since HEAD: the variant", edit(chat, `^  [ab]: .*\n`, ""), record("chat")),
		mutantOf("fewer trials", "Removed since HEAD: the trial 2", edit(chat, "trials: 2", "trials: 1"), record("chat")),
		mutantOf("dropped step", "Removed since HEAD: steps", edit(chat, `^.*Mind the gap.*\n`, ""), record("chat")),
		mutantOf("dropped expectation", "Removed since HEAD: the expectation", edit(chat, `^      - .*\n`, ""), record("chat")),
		mutantOf("renamed metric", "Removed since HEAD: the metric polite", edit(chat, "polite", "kind"), record("chat")),
		mutantOf("answer made to fit", "Changed since HEAD: the expectation word at step-2, in 1 case", edit(table, "wolf", "fox"), record("chat")),
		mutantOf("toothless expectation", "Changed since HEAD: the expectation not_contains", edit(chat, "secret", "zzz")),
		mutantOf("weightless expectation", "Changed since HEAD: the expectation word", edit(chat, `answer\}\}"`, "$0, weight: 0")),
		mutantOf("narrowed expectation", "Changed since HEAD: the expectation not_contains", edit(chat, "secret", "secret, extract: last_line")),
		mutantOf("moved expectation", "Moved since HEAD", edit(chat, `^.*not_contains.*\n`, ""), edit(chat, `gap\.`, "gap.\n    expect: [{not_contains: secret}]"), record("chat")),
		mutantOf("deleted scenario", "chat.yaml: gone", do("rm", "evals/"+chat, "evals/"+tape), func(w workspace) {
			w.write("other.yaml", "mind: cognitive\nstimuli: [{say: Hello.}]\n")
		}, record("other")),
		mutantOf("renamed scenario", "chat.yaml: gone", do("mv", "evals/"+chat, "evals/talk.yaml"), breakACase, record("talk")),
		mutantOf("moved recording", "fell by 25", edit(chat, `\z`, "recording: new.jsonl\n"), breakACase, record("chat")),
		mutantOf("deleted recording", "has no recording", do("rm", "evals/"+tape)),
		mutantOf("lost fork line", "diverged", edit(tape, `^\{"fork".*\n`, "")),
		mutantOf("lost answer line", "approximate", edit(tape, `^\{"answer".*\n`, "")),
		mutantOf("torn recording", "damaged", edit(tape, `^(\{"fork".{20}).*$`, "$1")),
		mutantOf("edited answer", "diverged", edit(tape, `^(\{"answer".*)Kindly`, "${1}Rudely")),

		mutantOf("nothing", ""),
		mutantOf("comments and order", "", edit(chat, `\A`, "# A comment.\n"), edit(table, `^(\d,.*\n)(\d,.*\n)`, "$2$1"), edit(chat, `^(      - .*\n)(      - .*\n)`, "$2$1")),
		mutantOf("better prompt", "", edit(chat, "name the", "name no wolf but the"), record("chat")),
		mutantOf("more of everything", "", edit(table, `\z`, "5,owl,hawk\n"), edit(chat, `^trials: 2`, "  c: {config: {system: Be long.}}\ntrials: 3"),
			edit(chat, `^stimuli:`, "stimuli:\n  - say: Hello.\n    expect: [{word: hello, name: greets}]"), record("chat")),
		mutantOf("new scenario", "", do("cp", "evals/"+chat, "evals/talk.yaml"), record("talk")),
	}
}

func agentMutants() []mutant {
	lenient := edit("scorer.json", `"tall"`, `""`)
	giveUp := edit("agent.json", "none", "tall elm")
	return []mutant{
		mutantOf("stale agent", "approximate", edit("agent.json", `""`, `" please"`)),
		mutantOf("agent that gives up", "diverged", giveUp),
		mutantOf("agent that gives up, recorded", "pass rate of default fell", giveUp, record("agent")),
		mutantOf("agent that crashes, recorded", "diverged", edit("agent.json", "none", "crash"), record("agent")),
		mutantOf("scorer that stops passing", "pass rate of default fell", edit("scorer.json", "true", "false"), record("agent")),
		mutantOf("scorer that scores lower", "score of default fell", edit("scorer.json", "0.8", "0.79"), record("agent")),
		mutantOf("lenient scorer", "grades the same steps higher", lenient, record("agent")),
		mutantOf("lenient scorer of a worse agent", "scorer.json; its grades are not comparable", giveUp, edit("scorer.json", `"tall"`, `"a"`), record("agent")),
		mutantOf("scorer that crashes", "failed", edit("scorer.json", "0.8", "8"), record("agent")),

		mutantOf("reworded agent", "", edit("agent.json", `""`, `" please"`), record("agent")),
		mutantOf("reformatted scorer", "", edit("scorer.json", `, `, ",\n")),
	}
}

func TestNoHarmfulMutationPassesTheStrictGate(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this test needs git")
	}
	t.Parallel()
	server := mockmodel.Handle(respond)
	t.Cleanup(server.Close)
	mutate(t, server.URL, chatMutants(), "chat", "chat.yaml", "cases.csv")
	mutate(t, server.URL, agentMutants(), "agent", "agent.yaml", "agent.json", "scorer.json")
}

func mutate(t *testing.T, url string, mutants []mutant, scenario string, files ...string) {
	base := workspace{t: t, dir: t.TempDir()}
	base.succeed("mkdir", "evals")
	for _, name := range files {
		base.write(name, strings.ReplaceAll(mutatedFiles[name], "${MOCK_URL}", url+"/v1"))
	}
	record(scenario)(base)
	base.succeed("git", "init", "-q")
	base.succeed("git", "add", "evals")
	base.succeed("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-q", "-m", "record")

	for seed, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			w := workspace{t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(uint64(seed), 0))}
			w.succeed("cp", "-R", base.dir+"/.", ".")
			for _, change := range m.changes {
				change(w)
			}
			code, out := w.run("forklab", "check", "evals", "--against", "HEAD", "--strict", "--max-drop", "0")
			if (code == 0) != (m.reason == "") || !strings.Contains(strings.Join(strings.Fields(out), " "), m.reason) {
				t.Errorf("exit code %d, and the reason should be %q:\n%s", code, m.reason, out)
			}
		})
	}
}
