package process_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/process"
	"github.com/forklab/forklab/runs"
)

func TestForksShareAProcessUnlessFresh(t *testing.T) {
	s := newStudy(t, nil)
	const script = "cases: [{id: a}, {id: b}]\nstimuli: [{say: pid}]\n"
	pooled := s.run(puppetMind + script)
	s.want("pid", lastReply(pooled.forks["default/a"]), lastReply(pooled.forks["default/b"]))
	fresh := s.run("mind: {command: $PUPPET, fresh: true}\n" + script)
	s.want("one pid", lastReply(fresh.forks["default/a"]) == lastReply(fresh.forks["default/b"]), false)
}

func TestForksInheritTheSnapshotAndNotEachOther(t *testing.T) {
	s := newStudy(t, nil)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s.write("warm.yaml", "stimuli: [{say: write a}, {say: keep DIR/a}]")
	r := s.run(puppetMind + `
snapshot: {from: warm.yaml}
cases: [{id: b}, {id: c}]
stimuli:
  - {say: modes, expect: [{equals: true true}]}
  - {say: "write {{id}}", id: own}
  - say: keep {{id}}
  - restart: true
  - {say: kept, expect: [{equals: "here/a,{{id}}"}]}
  - say: read
variants: {all: {}, fewer: {omit: [own]}}`)
	s.want("passed", r.Totals.Passed, 4)
	for name, want := range map[string]string{"all/b": "ab", "all/c": "ac", "fewer/b": "a", "fewer/c": "a"} {
		s.want(name, lastReply(r.forks[name]), want)
	}
	left, err := os.ReadDir(temp)
	s.must(err)
	s.want("folders left", len(left), 0)
}

func TestRestartKillsTheProcessAndTakesANewOne(t *testing.T) {
	s := newStudy(t, nil)
	r := s.collect(s.lab.Run(t.Context(), s.load(puppetMind+`
cases: [{id: a}, {id: b}, {id: c}, {id: d}]
stimuli: [{say: pid}, {restart: true}, {say: pid}]`), harness.Options{Jobs: 2}))
	after := map[string]bool{}
	for _, fork := range r.forks {
		s.want("same process", fork.Steps[0].Reply == lastReply(fork), false)
		after[lastReply(fork)] = true
	}
	s.want("processes after a restart", len(after), 4)
}

func TestParams(t *testing.T) {
	s := newStudy(t, nil)
	r := s.run(puppetMind + `
config: {depth: 2}
personality: calm
cases: [{id: a, answer: secret}]
stimuli:
  - say: restored [state,config,personality,case,trial,now]
  - wait: 90m
  - say: params [kind,now,data]
  - say: restored @keys`)
	steps := r.forks["default/a"].Steps
	s.want("restore", steps[0].Reply, `[null,{"depth":2},"calm","a",1,"2000-01-01T00:00:00Z"]`)
	s.want("step", steps[2].Reply, `["say","2000-01-01T01:30:00Z",null]`)
	s.want("keys", steps[3].Reply, `["case","config","dir","now","personality","seed","state","trial"]`)
}

func TestEventsStateAndMeasuresAreKept(t *testing.T) {
	s := newStudy(t, nil)
	s.write("warm.yaml", `stimuli: [{observe: 'result {"state": [{"kind": "note", "key": "1", "text": "old"}, {"kind": "note", "key": "2", "text": "gone"}]}'}]`)
	fork := s.run(puppetMind + `
snapshot: {from: warm.yaml}
stimuli:
  - say: 'result {"reply": null, "events": [{"type": "mused", "payload": {"n": 1}}], "measures": {"size": 3, "rate": null},
      "state": [{"kind": "note", "key": "2", "removed": true}]}'
expect: [{event: {type: mused, payload: {n: 1}}}, {state: old}, {state: {contains: gone, absent: true}}]`).only()
	s.want("passed", fork.Passed, new(true))
	s.want("measures", fork.Measures, map[string]float64{"size": 3})
}

func TestALongLineArrivesWhole(t *testing.T) {
	s := newStudy(t, nil)
	s.want("whole", lastReply(s.run(puppetMind+"stimuli: [{say: long}]").only()) == strings.Repeat("🙂", 1<<20), true)
}

func TestCallsReplayThoughTheFolderDiffers(t *testing.T) {
	s := newStudy(t, nil)
	// One scenario serves both runs, so its kind is used again after being closed.
	scenario := s.load(puppetMind + loneModel + "stimuli: [{say: ask hello}, {say: ask open DIR/file}, {say: restored dir}]")
	recorded := s.collect(s.lab.Record(t.Context(), scenario, harness.Options{}))
	s.want("reply", recorded.only().Steps[0].Reply, "hello")
	s.want("folder", lastReply(recorded.only()), `"$FORKLAB_DIR"`)
	s.server.Close()
	s.want("check", s.collect(s.lab.Check(t.Context(), scenario, harness.Options{})).Totals.Label, runs.Exact)
	s.want("replay", s.collect(s.lab.Replay(t.Context(), recorded.Run, harness.Options{})).Totals.Label, runs.Exact)
}

func TestStderrStaysWithItsFork(t *testing.T) {
	s := newStudy(t, nil)
	r := s.run(puppetMind + `
cases: [{id: a, scorer: log scoring a}, {id: b, scorer: log scoring b}]
stimuli: [{say: pid}, {say: "log from {{id}}"}]
expect: [{command: $PUPPET}]`)
	for _, id := range []string{"a", "b"} {
		want := []rundata.Stderr{{Step: 2, Source: "mind", Text: "from " + id + "\n"}, {Step: 2, Source: "scorer", Text: "scoring " + id + "\n"}}
		s.want(id, r.forks["default/"+id].Stderr, want)
	}
}

func TestRealKeysNeverReachAProgram(t *testing.T) {
	s := newStudy(t, nil)
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "UNUSED", "OVERRIDE", "WARM", "GEMINI_API_KEY"} {
		t.Setenv(name, "canary-0123456789-"+name)
	}
	t.Setenv("ALIAS", "Bearer "+os.Getenv("UNUSED"))
	t.Setenv("ADDRESS", s.server.URL+"/canary")
	t.Setenv("SEARCH_API_KEY", "wanted")
	s.write("warm.yaml", "models: {w: {base_url: $URL, model: id, key_env: WARM}}\nstimuli: [{say: env}]")
	r := s.collect(s.lab.Run(t.Context(), s.load(`
mind: {command: $PUPPET, pass_env: [SEARCH_API_KEY, UNUSED, OPENAI_API_KEY]}
snapshot: {from: warm.yaml}
models: {m: {base_url: "${ADDRESS}", model: id}, unused: {base_url: $URL, model: id, key_env: UNUSED}}
cases: [{id: a, scorer: env}]
stimuli: [{say: env}]
expect: [{command: $PUPPET}]
variants: {default: {}, left_out: {models: {m: {key_env: OVERRIDE}}}}`), harness.Options{Variants: []string{"default"}}))
	fork := r.forks["default/a"]
	for _, environment := range []string{lastReply(fork), fork.Expectations[0].Reason, lastReply(r.forks["warmup:/default"])} {
		s.want("has a key", strings.Contains(environment, "canary"), false)
		s.want("has the throwaway", strings.Contains(environment, "OPENAI_API_KEY=forklab-"), true)
	}
	s.want("passed on", strings.Contains(lastReply(fork), "SEARCH_API_KEY=wanted"), true)
}

func TestStoredStateOfVersionOneLoads(t *testing.T) {
	s := newStudy(t, nil)
	sample, err := filepath.Abs("testdata/v1.snapshot.json")
	s.must(err)
	fork := s.run(puppetMind + "snapshot: " + sample + `
stimuli: [{say: modes, expect: [{equals: true true}]}, {say: read, expect: [{equals: a}]}, {say: kept, expect: [{equals: here/a}, {state: old}]}]`).only()
	s.want("passed", fork.Passed, new(true))

	_, err = process.Kind(process.Options{Command: []string{"any"}}).Load(&minds.Snapshot{Content: minds.Content{State: []byte(`{"version":3}`)}})
	if err == nil || !strings.Contains(err.Error(), "upgrade forklab") {
		t.Errorf("a newer version gave %v", err)
	}
}

func TestMistakesInCommands(t *testing.T) {
	s := newStudy(t, nil)
	const hello = "\nstimuli: [{observe: hello}]"
	for scenario, want := range map[string]string{
		"mind: {command: python3 agent.py}" + hello:                                            "s.yaml:1: mind.command is one piece of text",
		"mind: {command: [python3 agent.py]}" + hello:                                          "is one piece of text",
		"mind: {command: []}" + hello:                                                          "names no program",
		"mind: {timeout: 1m}" + hello:                                                          "mind has no command",
		"mind: {comand: [a]}" + hello:                                                          `did you mean "command"`,
		puppetMind + "workspace: {size: 1}" + hello:                                            "gets no workspace",
		"expect: [{command: [a, '{{x}}']}]" + hello:                                            "command has a placeholder",
		"expect: [{command: {a: b}}]" + hello:                                                  "command.0 cannot be a map",
		"cases: [{turns: [{observe: a, expect: [{command: [a]}]}]}]\nstimuli: [{each: turns}]": "a case cannot name a command",
	} {
		if _, err := s.lab.Load(s.write("s.yaml", scenario)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", scenario, err, want)
		}
	}
}
