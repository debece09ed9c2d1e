package harness_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

var oneJob = harness.Options{Jobs: 1}

func TestOneModelsAnswerIsNeverCreditedToAnother(t *testing.T) {
	s := newStudy(t, countingServer())
	r := s.run(`models: {a: {base_url: $URL, model: x}, b: {base_url: $URL, model: x}}
llm_roles: {default: a}
stimuli: [{say: hi}]
variants: {a: {}, b: {llm_roles: {default: b}}, renamed: {models: {a: {model: y}}}}`, oneJob)
	s.wantUpstream(3)
	s.want("served", r.forks["renamed/default/1"].Calls[0].Served, "y")
}

func TestEveryFieldOfARequestCounts(t *testing.T) {
	scenario := func(params string) string {
		return "models: {m: {base_url: $URL, model: id, params: {" + params + "}}}\nstimuli: [{say: hi}]"
	}
	s := newStudy(t, countingServer())
	s.record(scenario("tool_choice: auto, seed: 9007199254740992"), oneJob)
	s.want("swapped keys", s.check(scenario("seed: 9007199254740992, tool_choice: auto")).Totals.Label, runs.Exact)
	for params, path := range map[string]string{
		"tool_choice: none, seed: 9007199254740992":           "tool_choice",
		"tool_choice: auto, seed: 9007199254740993":           "seed",
		"tool_choice: auto, seed: 9007199254740992, x_new: 1": "x_new",
	} {
		fork := s.check(scenario(params)).only()
		s.want(params, []string{fork.Label, fork.Mismatch.Path}, []string{runs.Approximate, path})
	}
	s.wantUpstream(1)
}

func TestTrialsNeverShareAnAnswer(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = loneModel + "stimuli: [{say: hi}]\ntrials: 3"
	s.record(scenario, oneJob)
	r := s.run(scenario, harness.Options{Jobs: 1, Trials: 5})
	for trial := 1; trial <= 5; trial++ {
		s.want("reply", repliesOf(r.forks[fmt.Sprint("default/default/", trial)]), fmt.Sprint(trial))
	}
	s.want("live calls", r.Totals.LiveCalls, 2)
	s.wantUpstream(5)
}

func TestTheSameRequestTwiceGetsTwoAnswers(t *testing.T) {
	s := newStudy(t, countingServer())
	const forgetful = loneModel + "config: {window: 1}\nstimuli: [{say: X}, {restart: true}, "
	s.record(forgetful+"{say: X}]", oneJob)
	s.want("replies", repliesOf(s.check(forgetful+"{say: X}]").only()), "1||2")
	s.want("a third time", labelsOf(s.check(forgetful+"{say: X}, {say: X}, {say: Y}]").only()), "exact|exact|exact|approximate|not_run")
	s.want("only once", labelsOf(s.check(forgetful+"]").only()), "exact|exact|diverged")
	s.wantUpstream(2)
}

func toolServer() *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Body.Get("messages.@reverse.0.role").Str == "tool" && r.Body.Get("model").Str != "insatiable" {
			mockmodel.Reply(w, r, "It is "+r.LastText())
			return
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":null,"tool_calls":[{"id":"call_%d","function":{"name":"weather","arguments":"{\"city\":\"Oslo\"}"}}]}}]}`, r.Number)
	})
}

const toolScenario = loneModel + `config:
  tools:
    - name: weather
      parameters: {type: object, properties: {reasoning: {type: string}, city: {type: string}}}
      results: [{when: {city: Rome}, result: hot}, {when: {city: Oslo}, result: {degrees: "<0"}}]
stimuli:
  - say: Weather?
    expect: [{tool_called: {name: weather, arguments: {city: Oslo}}}]
`

func TestAToolLoopRecordsEachCall(t *testing.T) {
	s := newStudy(t, toolServer())
	recorded := s.record(toolScenario, oneJob)
	s.want("reply", repliesOf(recorded.only()), `It is {"degrees":"<0"}`)
	s.want("passed", recorded.Totals.Passed, 1)
	s.want("label", s.check(toolScenario).Totals.Label, runs.Exact)
	s.want("replayed", s.collect(s.Replay(t.Context(), recorded.Run, oneJob)).Totals.Label, runs.Exact)
	s.wantUpstream(2)

	s.want("order upstream", s.server.Requests()[0].Body.Get("tools.0.function.parameters.properties.@keys").Raw, `["reasoning","city"]`)
	swapped := strings.Replace(toolScenario, "reasoning: {type: string}, city: {type: string}", "city: {type: string}, reasoning: {type: string}", 1)
	s.want("swapped properties", s.check(swapped).only().Mismatch.Path, "tools.0.function.parameters.properties")
}

func TestAToolLoopIsBounded(t *testing.T) {
	s := newStudy(t, toolServer())
	step := s.run(strings.Replace(toolScenario, "model: id", "model: insatiable", 1), oneJob).only().Steps[0]
	s.want("outcome", step.Outcome, "unsettled")
	s.wantUpstream(8)
}

func TestThereIsNoNearestMatch(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return r.Body.Get("messages.0.content").Str }))
	const head = loneModel + "stimuli: [{say: hi}]\nvariants:\n"
	const a, b = "  a: {config: {system: Be brief.}}\n", "  b: {config: {system: Be kind.}}\n"
	s.record(head+a+b, oneJob)
	r := s.check(head + b + a)
	s.want("reversed", []string{r.Totals.Label, repliesOf(r.forks["a/default/1"]), repliesOf(r.forks["b/default/1"])}, []string{runs.Exact, "Be brief.", "Be kind."})

	missed := s.check(head + a + strings.Replace(b, "Be kind", "Be  kind", 1)).forks["b/default/1"]
	s.want("status", missed.Status, runs.Stopped)
	s.want("one added space", missed.Mismatch.Difference, canon.Difference{Path: "messages.0.content", Was: "Be kind.", Now: "Be  kind."})
	s.wantUpstream(2)
}

func TestVariantsShareAnswersUntilTheirRequestsDiffer(t *testing.T) {
	const scenario = `models: {a: {base_url: $URL, model: a, price: {input: 1e5, output: 0}}, b: {base_url: $URL, model: b}}
llm_roles: {default: a}
stimuli: [{say: one}, {id: hint, observe: psst}, {say: two}]
variants: {whole: {}, unhinted: {omit: [hint]}, windowed: {config: {window: 2}}}
`
	s := newStudy(t, countingServer())
	r := s.run(scenario, harness.Options{Jobs: 3})
	s.wantUpstream(4)
	s.want("spent", r.Totals.Spent, 4.0)
	unhinted := r.forks["unhinted/default/1"]
	s.want("steps keep their numbers", stepsOf(unhinted, func(s rundata.Step) string { return fmt.Sprint(s.Step) }), "1|3")
	s.want("shared call", []any{unhinted.Calls[0].Source, *unhinted.Calls[0].Cost, *unhinted.Calls[0].Spent()}, []any{"shared", 1.0, 0.0})

	s.record(scenario+"independent: true", oneJob)
	s.wantUpstream(4 + 6)
	s.want("independent replay", s.check(scenario+"independent: true").Totals.Label, runs.Exact)
}

func TestAFilteredOrFailedRecordKeepsTheOtherForks(t *testing.T) {
	failing := ""
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.LastText() == failing {
			w.WriteHeader(http.StatusInternalServerError)
		}
		mockmodel.Reply(w, r, fmt.Sprint(r.Number))
	}))
	s.write("warm.yaml", "stimuli: [{say: hello}]")
	const scenario = loneModel + "snapshot: {from: warm.yaml}\nstimuli: [{say: '{{id}}'}]\nrecording: kept/s.jsonl.zst\n"
	s.record(scenario+"cases: [{id: a}, {id: b}]", oneJob)
	s.record(scenario+"cases: [{id: a}, {id: b}]", harness.Options{Calls: harness.Live, Limit: 1})
	r := s.check(scenario + "cases: [{id: a}, {id: b}]")
	s.want("after a filtered record", []string{r.Totals.Label, repliesOf(r.forks["default/a/1"]), repliesOf(r.forks["default/b/1"])}, []string{runs.Exact, "4", "3"})

	failing = "c"
	s.want("errors", s.record(scenario+"cases: [{id: a}, {id: c}]", oneJob).Totals.Errored, 1)
	s.want("after a failed record", s.check(scenario+"cases: [{id: a}, {id: b}]").Totals.Label, runs.Exact)

	s.want("a dropped case", s.check(scenario+"cases: [{id: a}]").Totals.Label, runs.Diverged)
	s.record(scenario+"cases: [{id: a}]", oneJob)
	s.want("after a whole record", s.check(scenario+"cases: [{id: a}]").Totals.Label, runs.Exact)
}

func TestADamagedOrNewerRecordingIsRefused(t *testing.T) {
	s := newStudy(t, countingServer())
	scenario := s.load(loneModel + "stimuli: [{say: hi}]")
	s.collect(s.Record(t.Context(), scenario, oneJob))
	data, _ := os.ReadFile(scenario.Recording)
	for text, want := range map[string]string{
		strings.Replace(string(data), "\n", "\n<<<<<<< HEAD\n", 1):     "s.recording.jsonl:2: the file is damaged",
		string(data[:len(data)-9]):                                     "the file is damaged",
		strings.Replace(string(data), `"version":2`, `"version":3`, 1): "incompatible",
		"": "is empty",
		strings.ReplaceAll(string(data), "\n", "\r\n"): "<nil>",
	} {
		s.write("s.recording.jsonl", text)
		if _, err := s.Check(t.Context(), scenario, oneJob); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
