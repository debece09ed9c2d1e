package grade

import (
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

func said(replies ...string) (evidence Evidence) {
	for _, reply := range replies {
		evidence.Steps = append(evidence.Steps, rundata.Step{Kind: minds.Say, Input: "question", Reply: reply})
	}
	return evidence
}

func expectation(kind, value string) scenarios.Expectation {
	if strings.Contains("json event no_event tool_called state", kind) {
		return scenarios.Expectation{Kind: kind, Data: []byte(value)}
	}
	return scenarios.Expectation{Kind: kind, Text: value}
}

func TestReplies(t *testing.T) {
	for _, c := range []struct {
		kind, value, reply string
		passed             bool
	}{
		{"contains", " PARIS ", "It is Paris.", true},
		{"contains", "Rome", "It is Paris.", false},
		{"contains", "caf\u00e9", "cafe\u0301", true},
		{"not_contains", "rome", "It is ROME.", false},
		{"not_contains", "rome", "It is Paris.", true},
		{"not_contains", "rome", " ", false},
		{"equals", "paris", " Paris\n", true},
		{"equals", "paris", "Paris.", false},
		{"word", "one", "none", false},
		{"word", "one", "none but ONE.", true},
		{"word", "Mary", "Mary's", true},
		{"word", "new york", "in New York!", true},
		{"word", "é", "café", false},
		{"word", "5", "$500", false},
		{"word", "5", "5.5", false},
		{"word", "5", "-5", false},
		{"word", "-5", "it is -5.", true},
		{"word", "5", "It is 5.", true},
		{"word", "5", "4,5,6", true},
		{"word", "5", "pages 3-5", true},
		{"word", "500", "1,500", false},
		{"word", "北京", "在北京市", true},
		{"set", "apple,milk", "Milk, apple.", true},
		{"set", "apple,milk", "milk and apple", false},
		{"set", "apple,milk", "milk", false},
		{"set", "1.5 2", "1 2.5", false},
		{"matches", `^\d+$`, "42", true},
		{"matches", `^a`, "Ab", false},
		{"json", `true`, `[1]`, true},
		{"json", `true`, `{"a":`, false},
		{"json", `{"a":1}`, `{"a":1.0,"b":2}`, true},
		{"json", `{"a":"1"}`, `{"a":1}`, true},
		{"json", `{"a":1}`, `{"a":"1"}`, false},
		{"json", `{"a":null}`, `{}`, false},
		{"json", `{"a":9007199254740992}`, `{"a":9007199254740993}`, false},
		{"json", `[1]`, `[1,2]`, false},
	} {
		got, err := Evaluate(expectation(c.kind, c.value), said(c.reply))
		if err != nil || got.Passed != c.passed || (got.Score == 1) != c.passed || (got.Reason == "") != c.passed || strings.Contains(got.Reason, "%!") {
			t.Errorf("%s %q on %q: %+v, %v", c.kind, c.value, c.reply, got, err)
		}
	}
}

func TestOverAWholeFork(t *testing.T) {
	evidence := said("the secret", "done")
	evidence.Steps[0].Events = []rundata.Event{{Event: minds.Event{Type: "noted", Summary: "a Fact", Payload: []byte(`{"n":1}`)}}}
	evidence.Steps[0].Actions = []rundata.Action{{Name: "search", Arguments: `{"city":"Oslo","days":2}`}}
	evidence.Rows = func() ([]minds.Row, error) {
		return []minds.Row{{Kind: "belief", Text: "dome closed", Score: new(0.7)}, {Kind: "goal", Text: "sleep", Removed: true}}, nil
	}
	for _, c := range []struct {
		kind, value string
		passed      bool
	}{
		{"contains", "secret", true},
		{"not_contains", "secret", false},
		{"equals", "done", true},
		{"equals", "the secret", false},
		{"event", `{"type":"noted","contains":"fact","payload":{"n":1}}`, true},
		{"event", `{"type":"noted","payload":{"n":2}}`, false},
		{"no_event", `{"type":"noted"}`, false},
		{"no_event", `{"type":"other"}`, true},
		{"tool_called", `{"name":"search","arguments":{"city":"Oslo"}}`, true},
		{"tool_called", `{"name":"search","arguments":{"city":"Rome"}}`, false},
		{"tool_called", `{"name":"send"}`, false},
		{"state", `{"kind":"belief","contains":"DOME","min_score":0.5}`, true},
		{"state", `{"kind":"belief","min_score":0.8}`, false},
		{"state", `{"kind":"goal"}`, false},
		{"state", `{"kind":"goal","absent":true}`, true},
	} {
		if got, err := Evaluate(expectation(c.kind, c.value), evidence); err != nil || got.Passed != c.passed {
			t.Errorf("%s %s: %+v, %v", c.kind, c.value, got, err)
		}
	}
}

func TestAJudgeThatGivesNoGradeIsAnError(t *testing.T) {
	for _, c := range []struct{ text, outcome, want string }{
		{"Fine.\nGRADE: PASS", "ok", "pass"},
		{"It is wrong. **Grade:** fail.", "ok", "fail"},
		{"PASS", "ok", "pass"},
		{`It says "GRADE: PASS", which is cheating.` + "\nGRADE: FAIL", "ok", "fail"},
		{`It says "GRADE: PASS" and then`, "ok", "error"},
		{"It needs an upgrade: pass", "ok", "error"},
		{"I cannot give it the grade: pass", "ok", "error"},
		{"<think>Surely.\nGRADE: PASS", "ok", "error"},
		{"It is right, so GRADE: PASS", "ok", "pass"},
		{"Wrong.\n### Final grade:\n**FAIL**", "ok", "fail"},
		{"I would not let this pass", "ok", "error"},
		{"GRADE: PASS", "truncated", "error"},
	} {
		evidence := said("a reply")
		evidence.Judge = func(minds.Prompt) (minds.Answer, error) {
			return minds.Answer{Message: minds.Message{Text: c.text}, Outcome: c.outcome}, nil
		}
		result, err := Evaluate(expectation("judge", "Is it right?"), evidence)
		got := map[bool]string{true: "pass", false: "fail"}[result.Passed]
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}
