package process_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func (s *study) copyExample(name string) {
	data, err := os.ReadFile(filepath.Join(testenv.Root(s), "scenarios", "examples", "agents", name))
	s.must(err)
	s.write(name, string(data))
}

func TestLangGraphForksShareThePastAndNothingElse(t *testing.T) {
	testenv.Python(t, "langgraph", "langchain_openai", "langgraph.checkpoint.sqlite")
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return r.Body.Get("model").Str + " heard " + r.LastText() }))
	s.copyExample("langgraph_agent.py")
	r := s.run(`
mind: {command: [python3, langgraph_agent.py]}
models: {a: {base_url: $URL, model: a}, b: {base_url: $URL, model: b}}
llm_roles: {default: a}
stimuli: [{say: one}, {say: two}]
snapshot: {from: ` + s.write("warm.yaml", "stimuli: [{say: zero}]") + `}
variants: {a: {}, b: {llm_roles: {default: b}}}`)
	s.want("done", r.Totals.Done, 2)
	histories := map[string]string{}
	for _, request := range s.server.Requests() {
		histories[request.Body.Get("model").Str] = request.Body.Get(`messages.#(role!="system")#.content`).Raw
	}
	s.want("histories", histories, map[string]string{
		"a": `["zero","a heard zero","one","a heard one","two"]`,
		"b": `["zero","a heard zero","one","b heard one","two"]`,
	})
}

func TestALongHistoryIsIngestedOncePerVariantAndTrial(t *testing.T) {
	const conversations, turns, questions = 10, 600, 200
	testenv.Python(t)
	s := newStudy(t, nil)
	s.copyExample("f1.py")
	var histories, cases strings.Builder
	for c := range conversations {
		history := make([]string, turns)
		for turn := range history {
			history[turn] = fmt.Sprintf("t%d: c%d v%d", turn, c, turn)
		}
		s.must(json.NewEncoder(&histories).Encode(object{"id": fmt.Sprint(c), "turns": history}))
		for q := range questions {
			s.must(json.NewEncoder(&cases).Encode(object{"conversation": fmt.Sprint(c), "question": fmt.Sprint("t", 3*q), "answer": fmt.Sprintf("c%d v%d", c, 3*q)}))
		}
	}
	s.write("histories.jsonl", histories.String())
	s.write("cases.jsonl", cases.String())

	var ingested atomic.Int64
	type style struct{ Prefix string }
	s.lab.Minds = append(s.lab.Minds, minds.Define("lookup", func(_ context.Context, _ minds.Host, config style, heard *string, stimulus minds.Stimulus) (minds.Outcome, error) {
		if stimulus.Kind == minds.Observe {
			ingested.Add(1)
			*heard += stimulus.Text + ";"
			return minds.Outcome{}, nil
		}
		_, rest, _ := strings.Cut(*heard, stimulus.Text+": ")
		fact, _, _ := strings.Cut(rest, ";")
		return minds.Outcome{Reply: config.Prefix + fact}, nil
	}))
	r := s.collect(s.lab.Run(t.Context(), s.load(`
mind: lookup
setup: {cases: histories.jsonl, key: conversation, stimuli: [{each: turns}]}
cases: cases.jsonl
stimuli: [{say: "{{question}}"}]
expect: [{name: f1, command: [python3, f1.py]}]
variants: {terse: {}, wordy: {config: {prefix: "It is the "}}}`), harness.Options{Jobs: 2}))

	s.want("turns ingested", ingested.Load(), int64(2*conversations*turns))
	s.want("scored", r.Totals.Scored, 2*conversations*questions)
	// Two of the wordy reply's four tokens are right: precision 1/2 and recall 1.
	f1 := map[string]float64{"terse": 1, "wordy": 2.0 / 3}
	for name, fork := range r.forks {
		if fork.Phase == rundata.Main && math.Abs(*fork.Score-f1[fork.Variant]) > 1e-12 {
			t.Fatalf("%s scored %v", name, *fork.Score)
		}
	}
}

func TestAFailedSetupFailsOnlyItsOwnCases(t *testing.T) {
	s := newStudy(t, nil)
	r := s.run(puppetMind + `
setup: {cases: [{id: bad, order: crash}, {id: good, order: write it}], key: from, stimuli: [{say: "{{order}}"}]}
cases: [{id: a, from: bad}, {id: b, from: good}, {id: c, from: good}]
stimuli: [{say: "write {{id}}"}]`)
	s.wantFailure(r.forks["default/a"], runs.Error, "crashed", "the setup did not finish")
	s.want("replies", lastReply(r.forks["default/b"])+" "+lastReply(r.forks["default/c"]), "itb itc")
}

func TestAMindCanEndADialogue(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		return fmt.Sprintf(`result {"reply": "turn %d", "done": %t}`, r.Number, r.Number == 2)
	}))
	fork := s.run(puppetMind + loneModel + "stimuli: [{converse: {system: Talk., max_turns: 5}}, {say: pid}]").only()
	s.want("last turn", fork.Steps[1].Reply, "turn 2")
	s.want("the step after the dialogue", fork.Steps[2].Step, 6)
	s.want("calls", len(fork.Calls), 2)
}
