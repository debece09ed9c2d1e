package harness_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

var cognitiveStimuli = []string{
	`{"say":"The dome is closed."}`, `{"say":"The dome is open."}`, `{"say":"Is the dome closed?"}`, `{"say":"Close the dome."}`, `{"say":"What can you do?"}`,
	`"The heater started."`, `"The pump failed."`, `{"wait":"10m"}`, `{"wait":"7h"}`, `{"wait":"3d"}`,
	`{"operator":{"policy":{"capability":"*","effect":"allow"}}}`, `{"operator":{"approval":{"capability":"*"}}}`,
	`{"operator":{"goal":{"title":"Close the dome"}}}`, `{"operator":{"commitment":{"description":"Close the dome","due":"8h"}}}`,
	`{"operator":{"correction":{"assert":"The dome is open."}}}`,
}

// Each random script is a case twice: as it is, and with a restart at a random step.
func TestRandomCognitiveScriptsReplayExactlyAndSurviveARestart(t *testing.T) {
	const scripts, length = 12, 20
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprintf(`{"reply":"%d"}`, r.Number) }))
	random := rand.New(rand.NewPCG(1, 2))
	var cases strings.Builder
	for i := range scripts {
		script := make([]string, length)
		for j := range script {
			script[j] = cognitiveStimuli[random.IntN(len(cognitiveStimuli))]
		}
		fmt.Fprintf(&cases, `{"id":"plain%d","script":[%s]}`+"\n", i, strings.Join(script, ","))
		fmt.Fprintf(&cases, `{"id":"restarted%d","script":[%s]}`+"\n", i, strings.Join(slices.Insert(script, random.IntN(length), `{"restart":true}`), ","))
	}
	s.write("cases.jsonl", cases.String())
	scenario := loneModel + `
mind: cognitive
config: {capabilities: [{name: close_dome, results: [{failed: true}, {text: The dome is closed.}]}]}
cases: cases.jsonl
stimuli: [{each: script}]
llm_roles: {default: none}
variants: {rules: {}, worded: {llm_roles: {respond: m}}}
`
	recorded := s.record(scenario, harness.Options{})
	calls := len(s.server.Requests())
	checked := s.check(scenario)
	s.want("label", checked.Totals.Label, runs.Exact)
	s.want("forks done", checked.Totals.Done, 4*scripts)
	s.wantUpstream(calls)

	digests := func(name string) (all []string) {
		for _, step := range recorded.forks[name].Steps {
			if step.Kind != "restart" {
				all = append(all, step.Digest)
			}
		}
		return all
	}
	for i := range scripts {
		s.want(fmt.Sprint("script ", i), digests(fmt.Sprintf("rules/restarted%d/1", i)), digests(fmt.Sprintf("rules/plain%d/1", i)))
	}
}
