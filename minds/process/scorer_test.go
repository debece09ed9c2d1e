package process_test

import (
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const scoredChat = loneModel + "stimuli: [{observe: first}, {say: hello, id: probe}]\nexpect: [{name: own, command: $PUPPET}]\n"

func TestScorerResults(t *testing.T) {
	s := newStudy(t, nil)
	r := s.run(scoredChat + `
cases:
  - {id: full, scorer: 'result {"score": 1}'}
  - {id: part, scorer: 'result {"score": 0.9, "reason": "close"}'}
  - {id: enough, scorer: 'result {"score": 0.5, "passed": true}'}
  - {id: shown, scorer: 'params [name,case.id,dir,transcript.#.[step,id,kind,input,reply]]'}
  - {id: a, scorer: pid}
  - {id: b, scorer: pid}`)
	got := func(id string) rundata.Expectation {
		e := r.forks["default/"+id].Expectations[0]
		e.Digest = ""
		return e
	}
	s.want("full", got("full"), rundata.Expectation{Kind: "command", Name: "own", Score: 1, Passed: true})
	s.want("part", got("part"), rundata.Expectation{Kind: "command", Name: "own", Score: 0.9, Reason: "close"})
	s.want("enough", got("enough"), rundata.Expectation{Kind: "command", Name: "own", Score: 0.5, Passed: true})
	s.want("shown", got("shown").Reason, `["own","shown",null,[[1,"step-1","observe","first",""],[2,"probe","say","hello","hello"]]]`)
	s.want("pooled", got("a").Reason, got("b").Reason)
}

func TestAFailingScorerIsAnErrorNotAFailedExpectation(t *testing.T) {
	newStudy(t, failingModel()).runFaults(scoredChat, "scorer", "pid", []fault{
		{`result {"score": 1.5}`, "protocol_error", "the score is 1.5, and must be from 0 to 1"},
		{`result {"score": -0.1}`, "protocol_error", "must be from 0 to 1"},
		{`result {"score": null, "passed": true}`, "protocol_error", "no `score`"},
		{`result {"score": "1"}`, "protocol_error", "must be a number"},
		{`result {"score": 1, "pass": false}`, "protocol_error", `unknown field "pass"`},
		{"crash ZeroDivisionError: division by zero", "crashed", "ZeroDivisionError"},
		{"print debugging", "protocol_error", "debugging"},
		{"ask outage", "backend_failed", "500"},
	})
}

func TestAScorerSeesTheForksFolderEvenAfterARestart(t *testing.T) {
	s := newStudy(t, nil)
	r := s.run(puppetMind + "cases: [{id: a, scorer: read}]\nstimuli: [{say: write done}, {restart: true}]\nexpect: [{command: $PUPPET}]")
	s.want("file", r.forks["default/a"].Expectations[0].Reason, "done")
}

func TestAScorersCallsAreRecordedAndTheSameForEveryVariant(t *testing.T) {
	s := newStudy(t, nil)
	scenario := s.load(`
mind: {command: $PUPPET}
models: {m: {base_url: $URL, model: m}, other: {base_url: $URL, model: other}}
llm_roles: {default: m}
cases: [{id: a, scorer: ask verdict}]
stimuli: [{observe: hello}]
expect: [{command: $PUPPET}]
variants: {other: {llm_roles: {default: other, think: other}}}`)
	call := s.collect(s.lab.Record(t.Context(), scenario, harness.Options{})).forks["other/a"].Calls[0]
	s.want("call", call.Scope+" "+call.Model, "judge m")
	s.server.Close()
	s.want("label", s.collect(s.lab.Check(t.Context(), scenario, harness.Options{})).Totals.Label, runs.Exact)
}
