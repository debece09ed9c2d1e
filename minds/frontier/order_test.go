package frontier

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

// newBacklog has the items f1, f2 and f3, each with its own file, and a claim about the last.
func newBacklog(config string) *shop {
	s := &shop{config: json.RawMessage(config)}
	s.load(nil)
	s.do(`{"import":{"files":{"a":"one","b":"two","c":"three"},"claims":[{"id":"k","file":"c","text":"It says four."}],
		"items":[{"title":"A","files":["a"]},{"title":"B","files":["b"]},{"title":"C","files":["c"]}]}}`)
	return s
}

// routes works with a Hands that never answers, and returns the items in the order of their routing.
func (s *shop) routes(which string) string {
	s.do(`{"work":"`+which+`"}`, slices.Repeat([]string{"?"}, 6)...)
	var ids []string
	for _, event := range s.host.Events {
		if event.Type == routed {
			ids = append(ids, event.Summary)
		}
	}
	return strings.Join(ids, " ")
}

func TestRetiredAndSupersededItemsAreNeverSelected(t *testing.T) {
	s := newBacklog(`{}`)
	for _, action := range []string{`{"retire":"f1"}`, `{"supersede":{"item":"f2","by":"f3"}}`} {
		before := s.state().Model.Identity()
		s.do(action)
		var receipt repo.Receipt
		must(0, json.Unmarshal(s.ledger.Record().Head().Receipt, &receipt))
		if receipt.Review.From != before || receipt.Review.To != s.state().Model.Identity() || receipt.Review.To == before {
			t.Errorf("%s has the receipt %+v", action, receipt)
		}
	}
	if items := s.state().Model.Items; items[0].Status != repo.Retired || items[1].Status != repo.Superseded || items[1].SupersededBy != "f3" {
		t.Fatalf("the items are %+v", items)
	}
	for action, want := range map[string]string{
		`{"work":"f1"}`:                         repo.NotEligible,
		`{"work":"f2"}`:                         repo.NotEligible,
		`{"plan":"f1"}`:                         repo.NotEligible,
		`{"retire":"f2"}`:                       repo.NotEligible,
		`{"retire":"f9"}`:                       repo.UnknownReference,
		`{"supersede":{"item":"f3","by":"f2"}}`: repo.NotEligible,
		`{"supersede":{"item":"f3","by":"f3"}}`: repo.Malformed,
		`{"supersede":{"item":"f3","by":"f9"}}`: repo.UnknownReference,
	} {
		if outcome := s.do(action); !slices.Equal(s.host.Reasons(refused), []string{want}) || outcome.Changes != nil {
			t.Errorf("%s gave %+v", action, outcome)
		}
	}
	if got, err := s.routes("all"), s.ledger.Record().Verify(); got != "f3" || err != nil {
		t.Errorf("routed %q; %v", got, err)
	}
}

func TestSelfOrdersWorkByEvidence(t *testing.T) {
	const planB = `{"steps":[{"file":"b","do":"Translate."}]}`
	challenge := func(s *shop) {
		s.do(`{"inspect":"k"}`, `{"quote":"three","holds":false}`)
		s.do(`{"survey":true}`, `{"claims":[{"id":"k","file":"c","text":"It says three."}]}`)
	}
	for name, c := range map[string]struct {
		past func(*shop)
		want string
	}{
		"nothing":     {func(*shop) {}, "f1 f2 f3"},
		"a challenge": {challenge, "f3 f1 f2"},
		"a plan":      {func(s *shop) { challenge(s); s.do(`{"plan":"f2"}`, planB) }, "f2 f3 f1"},
		"a setback":   {func(s *shop) { s.do(`{"plan":"f2"}`, planB); s.routes("f2") }, "f1 f3 f2"},
		"a verdict": {func(s *shop) {
			s.do(`{"work":"f1"}`, editA, fail, block)
			s.do(`{"plan":"f1"}`, planA)
			s.do(`{"plan":"f2"}`, planB)
		}, "f2 f1 f3"},
	} {
		for config, want := range map[string]string{`{"order":"evidence"}`: c.want, `{}`: "f1 f2 f3"} {
			all, next := newBacklog(config), newBacklog(config)
			c.past(all)
			c.past(next)
			if got, first := all.routes("all"), next.routes("next"); got != want || first != want[:2] {
				t.Errorf("after %s, %s routed %q and next %q, want %q", name, config, got, first, want)
			}
			if told := all.host.Events[0].Type == reordered; told != (want != "f1 f2 f3") {
				t.Errorf("after %s, %s began with %+v", name, config, all.host.Events[0])
			}
		}
	}
	if _, err := Kind().Configure(minds.Settings{Config: []byte(`{"order":"newest"}`)}); err == nil {
		t.Error("an unknown order was taken")
	}
}
