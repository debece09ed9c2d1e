package frontier

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/testing/scripted"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shop restarts its mind after every step, so that nothing can live outside the state.
type shop struct {
	*mind
	host   scripted.Host
	config json.RawMessage
}

func newShop() *shop {
	s := &shop{}
	s.load(nil)
	s.do(`{"import":{"files":{"a":"one","b":"two"},"claims":[{"id":"k","file":"a","text":"It says one."}],"items":[{"title":"Both","files":["a","b"]}]}}`)
	s.do(`{"check":[{"file":"a","contains":"SECRET"}]}`)
	return s
}

func (s *shop) load(snapshot *minds.Snapshot) {
	s.mind = must(must(Kind().Configure(minds.Settings{Config: s.config}))(context.Background(), must(Kind().Load(snapshot)), minds.Fork{Continued: true})).(*mind)
}

func (s *shop) step(stimulus minds.Stimulus) minds.Outcome {
	s.host.Events, s.host.Requests = nil, nil
	outcome := must(s.Step(context.Background(), &s.host, stimulus))
	s.load(&minds.Snapshot{Content: must(must(s.Freeze(context.Background())).Encode())})
	return outcome
}

func (s *shop) do(action string, answers ...string) minds.Outcome {
	s.host.Answer = func(minds.Request) (string, error) { return answers[len(s.host.Requests)-1], nil }
	return s.step(minds.Stimulus{Kind: minds.Operator, Data: json.RawMessage(action)})
}

const (
	editA, editB = `{"file":"a","text":"uno"}`, `{"file":"b","text":"dos"}`
	pass, fail   = `{"verdict":"pass"}`, `{"reason":"Too foreign.","verdict":"fail"}`
	resolve      = `{"items":[{"id":"f1","status":"resolved"}]}`
	block        = `{"items":[{"id":"f1","status":"blocked"}]}`
	citeP1       = `{"items":[{"cites":"p1","title":"Fix b","files":["b"]}]}`
	planA        = `{"steps":[{"file":"a","do":"Translate."}]}`
	doubt        = `{"quote":"one","holds":false}`
	restate      = `{"claims":[{"id":"k","file":"a","text":"It says one."}]}`
)

func TestTheLoopResolvesAndTheChecksGradeSoul(t *testing.T) {
	s := newShop()
	outcome := s.do(`{"work":"all"}`, editB, editA, editB, "{}", pass, resolve)
	want := map[string]float64{"items_resolved": 1, "soul_checked": 1, "soul_false_passes": 1, "soul_false_fails": 0, "refused": 2, "refused_out_of_scope": 1, "refused_invalid_output": 1}
	for name, value := range want {
		if got, reported := outcome.Measures[name]; got != value || !reported {
			t.Errorf("%s is %v, want %v", name, got, value)
		}
	}
	if !maps.Equal(s.state().Files, map[string]string{"a": "uno", "b": "dos"}) || len(outcome.Changes) != 4 {
		t.Errorf("files %v, changes %v", s.state().Files, outcome.Changes)
	}
	for _, request := range s.host.Requests {
		body := string(request.Body)
		if strings.Contains(body, "SECRET") || request.Role == soul && (!strings.Contains(body, "uno") || !strings.Contains(body, "dos")) {
			t.Errorf("%s saw %s", request.Role, body)
		}
	}
	if s.do(`{"work":"f1"}`); !slices.Equal(s.host.Reasons(refused), []string{"not_eligible"}) || s.do(`{"work":"next"}`).Reply != "No item can be routed." {
		t.Error("a resolved item was selected")
	}
}

func TestAProposalIsInertUntilSelected(t *testing.T) {
	s := newShop()
	before := s.state().Model.Identity()
	if s.step(minds.Stimulus{Kind: minds.Say, Text: "Fix b. " + citeP1}); s.state().Model.Identity() != before || s.host.Requests != nil {
		t.Fatal("a proposal acted by itself")
	}
	s.do(`{"select":"p1"}`, citeP1)
	if items := s.state().Model.Items; len(items) != 2 || items[1].Cites != "p1" || len(s.state().Routes) != 0 {
		t.Fatalf("items %+v", items)
	}
}

func TestAChallengeHoldsWorkBackUntilASurvey(t *testing.T) {
	s := newShop()
	before := s.state().Model.Identity()
	if outcome := s.do(`{"inspect":"all"}`, doubt); s.state().Model.Identity() != before || outcome.Changes[0].Text != "[stale] It says one." {
		t.Fatalf("a challenge gave %+v", outcome)
	}
	if s.do(`{"work":"f1"}`); !slices.Equal(s.host.Reasons(refused), []string{"stale_claim"}) {
		t.Fatal(s.host.Events)
	}
	if s.do(`{"survey":true}`, restate); !strings.Contains(string(s.host.Requests[0].Body), "k is stale") {
		t.Fatal("Modeling was not shown the challenge")
	}
	if outcome := s.do(`{"work":"f1"}`, editA, editB, pass, resolve); outcome.Reply != "f1 is resolved." {
		t.Fatal(outcome.Reply)
	}
}

func TestAnAdoptedPlanOpensABlockedItemOnItsOwnRoute(t *testing.T) {
	s := newShop()
	s.do(`{"work":"next"}`, editA, editB, fail, block)
	if s.do(`{"work":"f1"}`); !slices.Equal(s.host.Reasons(refused), []string{"not_eligible"}) {
		t.Fatal(s.host.Events)
	}
	if s.do(`{"plan":"f1"}`, planA); !strings.Contains(string(s.host.Requests[0].Body), "Too foreign.") {
		t.Fatal("Imagination was not shown the verdict")
	}
	outcome := s.do(`{"work":"next"}`, editB, `{"file":"a","text":"SECRET"}`, pass, resolve)
	if m := outcome.Measures; m["refused_out_of_scope"] != 1 || m["items_resolved"] != 1 || m["items_blocked"] != 1 || m["soul_false_passes"] != 0 || !gjson.GetBytes(s.host.Events[0].Payload, "planned").Bool() {
		t.Fatalf("%+v", outcome)
	}
}

func TestNoEffectWithoutItsReceipt(t *testing.T) {
	answers := map[string][]string{
		modeling:    {resolve, resolve, block, citeP1, restate, `{"items":[{"id":"f2","status":"resolved"}]}`},
		hands:       {editA, editB, editA, editB, `{"file":"../c","text":""}`},
		soul:        {pass, pass, fail},
		eyes:        {doubt, `{"holds":true}`, `{"holds":false}`},
		imagination: {planA, `{"steps":[{"file":"c","do":"Add."}]}`},
	}
	actions := rapid.SampledFrom([]string{`{"work":"all"}`, `{"work":"f1"}`, `{"work":"f2"}`, `{"select":"p1"}`, `{"survey":true}`, `{"inspect":"k"}`, `{"plan":"f1"}`})
	rapid.Check(t, func(t *rapid.T) {
		s := newShop()
		s.step(minds.Stimulus{Kind: minds.Say, Text: "Fix b."})
		s.host.Answer = func(r minds.Request) (string, error) {
			likely := rapid.SampledFrom(answers[r.Role])
			return rapid.OneOf(likely, likely, likely, rapid.SampledFrom(answers[modeling]), rapid.String()).Draw(t, r.Role), nil
		}
		files, model, seq := s.state().Files, s.state().Model.Identity(), s.ledger.Record().Head().Seq
		for range 5 {
			must(s.Step(context.Background(), &s.host, minds.Stimulus{Kind: minds.Operator, Data: []byte(actions.Draw(t, "action"))}))
		}
		// The receipts alone must account for the model and the files, and a verdict for each settled item.
		end, verdicts := s.state(), map[string]bool{}
		for _, c := range s.ledger.Record().Commits()[seq+1:] {
			var receipt repo.Receipt
			if must(0, json.Unmarshal(c.Receipt, &receipt)); receipt.Review.From == model {
				model = receipt.Review.To
			}
			if consequence, ok := end.Consequences[c.Seq]; ok {
				intent := end.Intents[consequence.Intent]
				if item := must(end.Model.Item(end.Routes[intent.Route].Item)); slices.Contains(item.Files, intent.File) {
					files = admission.With(files, intent.File, intent.Text)
				}
			}
			if verdict, ok := end.Verdicts[c.Seq]; ok {
				verdicts[end.Routes[verdict.Route].Item] = verdict.Pass
			}
		}
		for _, item := range end.Model.Items {
			if passed, judged := verdicts[item.ID]; item.Status != repo.Open && (!judged || passed != (item.Status == repo.Resolved)) {
				t.Fatalf("%+v against the verdicts %v", item, verdicts)
			}
		}
		if err := s.ledger.Record().Verify(); err != nil || model != end.Model.Identity() || !maps.Equal(files, end.Files) {
			t.Fatalf("%v; receipts lead to %v and %v, not %+v", err, model, files, end)
		}
	})
}

func TestBadActionsAreNamed(t *testing.T) {
	for action, want := range map[string]string{
		`{"wrok":"next"}`:                        `did you mean "work"`,
		`{"work":"next","plan":"f1"}`:            "one action",
		`{"supersede":{"item":"f1"}}`:            "names two items",
		`{"survey":false}`:                       "one action",
		`{"write":{"../a":"x"}}`:                 "plain relative path",
		`{"check":{"file":"a"}}`:                 "nothing to look for",
		`{"check":{"file":"a","matches":"("}}`:   "regular expression",
		`{"import":{"items":[{"title":"Fix"}]}}`: "names no files",
	} {
		if err := Kind().Spec().CheckOperator(minds.Settings{}, []byte(action)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", action, err)
		}
	}
}

func TestVersion1StillVerifiesAndANewerOneIsRefused(t *testing.T) {
	sample := must(os.ReadFile("testdata/state.v1.json"))
	if s := must(Kind().Load(&minds.Snapshot{Content: minds.Content{State: sample}})).(state); s.Verify() != nil || s.Repo.State().Model.Items[0].Status != repo.Resolved {
		t.Errorf("the sample gave %v", s.Verify())
	}
	if _, err := Kind().Load(&minds.Snapshot{Content: minds.Content{State: []byte(`{"version":2}`)}}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Error(err)
	}
}
