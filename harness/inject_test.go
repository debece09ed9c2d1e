package harness_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/minds"
)

func TestAnInjectedUseNeverReachesItsServer(t *testing.T) {
	s, shop := newStudy(t, obedientServer()), newShop(t)
	scenario := shop.declared("catch_up: true") + "stimuli: [say: refund lookup refund lookup]\nvariants: {default: {inject: [{tool: refund, use: 1, result: Down., failed: true}]}}"
	r := s.record(scenario, harness.Options{})
	s.want("reply", repliesOf(r.only()), "error: Down., paid, refunded, refunded")
	s.want("rows", usesOf(r.only()), "1.1 refund Down. true injected|1.2 lookup paid false live|1.3 refund refunded false live|1.4 lookup refunded false live")
	s.want("uses", shop.uses, []string{"lookup", "refund", "lookup"})
	s.want("label", s.check(scenario).Totals.Label, "exact")

	shop.uses = nil
	_, fork := s.branch(r, harness.Branch{Call: 4}, 1)
	s.want("the branch's reply", repliesOf(fork), repliesOf(r.only()))
	s.want("uses, with those that catch up", shop.uses, []string{"lookup", "refund", "lookup"})
}

// The model gives every use the same id, and the tool always has the same result.
func TestAnInjectionFollowsItsUseThroughAHistory(t *testing.T) {
	for name, keeps := range map[string]bool{"kept": true, "forgotten at each step": false} {
		t.Run(name, func(t *testing.T) {
			s := newStudy(t, obedientServer())
			s.Minds = []minds.Kind{minds.Define("looker", func(ctx context.Context, host minds.Host, _ struct{}, history *[]minds.Message, stimulus minds.Stimulus) (minds.Outcome, error) {
				if !keeps {
					*history = nil
				}
				*history = append(*history, minds.Message{Role: minds.User, Text: stimulus.Text})
				for {
					answer, err := minds.Ask(ctx, host, "default", minds.Prompt{Messages: *history})
					*history = append(*history, answer.Message)
					if answer.ToolCalls == nil {
						return minds.Outcome{Reply: answer.Text}, err
					}
					*history = append(*history, minds.Message{Role: minds.ToolResult, ToolCallID: answer.ToolCalls[0].ID, Text: "ok"})
				}
			})}
			r := s.run(loneModel+`mind: looker
setup: {stimuli: [say: look]}
stimuli: [say: look look, say: look look look]
variants: {default: {inject: [{tool: look, use: 2, result: two}, {tool: look, use: 3, result: three}]}}`, harness.Options{})
			s.want("replies", repliesOf(r.only()), "ok, two|three, ok, ok")
			last := s.server.Requests()[8].Body.Get(`messages.#(role=="tool")#.content`).Raw
			s.want("the last request", last, map[bool]string{true: `["ok","ok","two","three","ok","ok"]`, false: `["three","ok","ok"]`}[keeps])
			s.want("the warning", slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, "still ran") }), true)
		})
	}
}

func TestWhyTakesASwitchAsOneSetting(t *testing.T) {
	s := newStudy(t, obedientServer())
	scenario := s.load(twoModels + `config: {tools: [{name: look, result: ok}]}
stimuli: [{say: look, expect: [word: ok]}]
variants:
  plain: {}
  steered: {switch: {call: 2, llm_roles: {default: n}}, inject: [{tool: look, result: down}]}`)
	f, err := s.Why(t.Context(), scenario, causes.Question{Variant: "steered", Against: "plain"})
	s.must(err)
	s.want("finding", fmt.Sprint(f.Conclusion, " ", f.Causes[0].Name, " of ", f.Budget.Factors), "confirmed inject of 2")
}
