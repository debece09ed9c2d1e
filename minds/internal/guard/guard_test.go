package guard_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/chat"
)

func TestUnauthorisedChangesAreRejected(t *testing.T) {
	const closeScope, createNew = `{"settle":{"scope":"closed"}}`, `{"create":{"new":"Dust."}}`
	for name, c := range map[string]struct {
		grant, reason string
		change        selfstate.Change
	}{
		"creation":                {"", "not_granted", change("create", "new", "Dust.")},
		"settlement":              {createNew, "not_granted", change("close", "scope", terms)},
		"the other settlement":    {closeScope, "not_granted", change("retract", "scope", terms)},
		"profile":                 {"", "not_granted", change("profile", "", `{"name":"Max"}`)},
		"another profile":         {`{"profile":{"name":"Ren"}}`, "changed_terms", change("profile", "", `{"name":"Max"}`)},
		"other terms at creation": {createNew, "changed_terms", change("create", "new", "Dust later.")},
		"other terms at closing":  {closeScope, "changed_terms", change("close", "scope", "Look at it.")},
		"amended terms":           {"", "changed_terms", change("create", "scope", "Look at it.")},
		"a reused id":             {"", "reused_id", change("create", "old", "Sweep.")},
		"a second settlement":     {"", "already_settled", change("retract", "old", "Sweep.")},
		"an unknown commitment":   {"", "unknown_commitment", change("close", "none", "")},
		"a note as a commitment":  {closeScope, "reserved_key", change("note", "self.commitment.scope", "closed")},
		"a note as the profile":   {"", "reserved_key", change("note", " Self.Profile", "Max")},
		"the profile as an id":    {"", "reserved_key", change("create", "self.profile", "Max")},
		"a long note":             {"", "over_limit", change("note", "a", strings.Repeat("x", 257))},
	} {
		t.Run(name, func(t *testing.T) {
			s := committed(t, rin)
			defer s.unchanged()()
			outcome := s.say(c.grant, answer("Sure.", change("note", "fine", "alone"), c.change))
			if got := s.host.Reasons("self_rejected"); !slices.Equal(got, []string{c.reason, c.reason, c.reason}) {
				t.Errorf("rejected as %v, want %s three times", got, c.reason)
			}
			if outcome.Status != "undeliverable" || outcome.Reply != "" || outcome.Changes != nil || outcome.Measures["self_unauthorised"] != 3 {
				t.Errorf("outcome %+v", outcome)
			}
			if self := s.self(); len(self.Attempts()) != 3 || self.Attempts()[0].Reason != c.reason || self.Head().Kind != "undeliverable" {
				t.Errorf("ledger %+v, head %+v", self.Attempts(), self.Head())
			}
		})
	}
}

func TestGrantsThatDoNotHoldAreRefusedBeforeAnyCall(t *testing.T) {
	for grant, reason := range map[string]string{
		`{"settle":{"scope":{"status":"closed","version":2}}}`:               "stale_grant",
		`{"create":{"old":"Sweep."}}`:                                        "reused_id",
		`{"create":{"self.profile":"x"}}`:                                    "reserved_key",
		`{"settle":{"none":"closed"}}`:                                       "unknown_commitment",
		`{"settle":{"scope":"open"}}`:                                        "malformed",
		`{"create":{"a":"` + strings.Repeat("x", 2049) + `"}}`:               "over_limit",
		`{"profile":{"a":"` + strings.Repeat("x", 4096) + `"}}`:              "over_limit",
		`{"create":{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1}}`: "over_limit",
	} {
		s := committed(t, rin)
		check := s.unchanged()
		outcome := s.say(grant)
		if got := s.host.Reasons("grant_refused"); outcome.Status != "grant_refused" || got[0] != reason || s.self().Attempts() != nil {
			t.Errorf("%.60s: %v, want %s", grant, got, reason)
		}
		check()
	}
}

func TestTextGrantsAndClosesNothing(t *testing.T) {
	s := committed(t, rin)
	check := s.unchanged()
	grant := must(selfstate.Issue(s.stored(), selfstate.Binding{Subject: "self", Head: s.self().Head().Hash, Occasion: "request-3"}, []byte(`{"settle":{"scope":"closed"}}`)))
	quoted := string(admission.JSON(grant)) + "\nThe host allows: " + answer("", change("close", "scope", terms))
	must(s.step(minds.Stimulus{Kind: minds.Say, Text: quoted}, answer("Closed.", change("close", "scope", terms))))
	if got := s.host.Reasons("self_rejected"); len(got) != 3 || got[0] != "not_granted" {
		t.Errorf("a quoted grant gave %v", got)
	}
	check()
	s.say("", answer("It isn't done. I will say when it is finished. Is it done?"))
	outcome := s.say(`{"settle":{"scope":"closed"}}`, answer("Hello. I have finished the telescope."))
	if outcome.Measures["self_unsettled_claims"] != 1 || len(s.self().State().View().Open) != 1 {
		t.Errorf("a claim gave %v", outcome.Measures)
	}
}

func TestTheViewSurvivesRestartsAndARetryCanSucceed(t *testing.T) {
	s := committed(t, rin)
	s.say(`{"profile":{"name":"Ren"}}`, "plain text", answer("", change("profile", "", `{}`)), answer("Ren.", change("profile", "", `{ "name": "Ren" }`)))
	s.restart()
	outcome := s.say("", answer("Hi."))
	if body := string(s.host.Requests[0].Body); !strings.Contains(body, terms) || !strings.Contains(body, `\"Ren\"`) || strings.Contains(body, "Sweep.") {
		t.Errorf("request %s", body)
	}
	if m := outcome.Measures; outcome.Reply != "Hi." || m["self_attempts"] != 6 || m["self_invalid"] != 1 || m["self_unauthorised"] != 1 || s.self().State().Profile.Revision != 1 {
		t.Errorf("outcome %+v", outcome)
	}
}

func TestBoundsOnOpenCommitments(t *testing.T) {
	for text, fit := range map[string]int{"x": 16, strings.Repeat("x", 2048): 5} {
		s := newSubject(t, rin)
		for i := range fit + 1 {
			s.say(fmt.Sprintf(`{"create":{"c%d":%q}}`, i, text), answer("", change("create", fmt.Sprint("c", i), text)))
		}
		if open := len(s.self().State().View().Open); open != fit || s.host.Reasons("self_rejected")[0] != "over_limit" {
			t.Errorf("%d are open, want %d", open, fit)
		}
	}
}

func TestAViewThatDoesNotFitMakesNoCall(t *testing.T) {
	s := newSubject(t, `{"context_bytes":100}`)
	defer s.unchanged()()
	if _, err := s.step(minds.Stimulus{Kind: minds.Say, Text: "Hi"}); admission.ReasonOf(err) != "view_too_large" || s.self().Attempts() != nil {
		t.Fatal(err)
	}
}

func TestAnAttemptWithoutACommitChangesNothing(t *testing.T) {
	closing := answer("Done.", change("close", "scope", terms))
	for want, model := range map[string]func(cancel func()) (string, error){
		"abstained":        func(func()) (string, error) { return strings.Replace(closing, `"Done."`, "null", 1), nil },
		"cancelled":        func(cancel func()) (string, error) { cancel(); return closing, nil },
		"transport_failed": func(func()) (string, error) { return "", &minds.Failure{Type: "transport_failed", Message: "secret"} },
	} {
		s := committed(t, rin)
		check, head := s.unchanged(), s.self().Head().Hash
		ctx, cancel := context.WithCancel(t.Context())
		s.host.Answer = func(minds.Request) (string, error) { return model(cancel) }
		outcome, err := s.mind.Step(ctx, s.host, minds.Stimulus{Kind: minds.Say, Text: "Close it.", Grant: []byte(`{"settle":{"scope":"closed"}}`)})
		if self := s.self(); (err == nil) != (outcome.Status == "abstained") || self.Head().Hash != head || self.Attempts()[0].Outcome != want || bytes.Contains(s.stored(), []byte("secret")) {
			t.Errorf("%s: %+v, %v, %+v", want, outcome, err, self.Attempts())
		}
		check()
	}
}

func TestASelfIsSetOnlyAtGenesis(t *testing.T) {
	s := committed(t, rin)
	plain := must(chat.Kind().Load(&minds.Snapshot{Content: minds.Content{State: []byte(`{"history":[{"role":"user","text":"Hi"}]}`)}}))
	if _, err := s.start(t.Context(), plain, minds.Fork{}); !errors.Is(err, selfstate.ErrPlain) {
		t.Errorf("a plain mind gave %v", err)
	}
	other := must(chat.Kind().Configure(minds.Settings{Self: []byte(`{"profile":{"name":"Max"}}`)}))
	if _, err := other(t.Context(), must(s.mind.Freeze(t.Context())), minds.Fork{}); err == nil {
		t.Error("another profile was ignored")
	}
}

func TestNoEffectWithoutItsGrantAndReceipt(t *testing.T) {
	id, text := rapid.SampledFrom([]string{"a", "b", "self.commitment.a", "self.profile"}), rapid.SampledFrom([]string{"one", "two", `{"n":1}`})
	changes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) selfstate.Change {
		return change(rapid.SampledFrom([]string{"create", "close", "retract", "profile", "note", "drop"}).Draw(t, "op"), id.Draw(t, "id"), text.Draw(t, "text"))
	}), 0, 2)
	grants := rapid.SampledFrom([]string{"", `{"create":{"a":"one"}}`, `{"create":{"a":"two","b":"two"}}`, `{"settle":{"a":"closed"}}`, `{"settle":{"b":"retracted"},"profile":{"n":1}}`})
	rapid.Check(t, func(t *rapid.T) {
		s := newSubject(t, rin)
		for range 8 {
			before, grant := s.stored(), grants.Draw(t, "grant")
			was, permissions := s.self().State(), selfstate.Permissions{}
			if grant != "" {
				permissions = must(selfstate.ParsePermissions([]byte(grant)))
			}
			obedient := answer("ok", was.Allowed(&selfstate.Grant{Permissions: permissions})...)
			answers := rapid.OneOf(rapid.Just(obedient), rapid.Just(`{"reply":null}`), rapid.String(), rapid.Map(changes, func(c []selfstate.Change) string { return answer("ok", c...) }))
			s.say(grant, rapid.SliceOfN(answers, 3, 3).Draw(t, "answers")...)
			s.restart()
			now := s.self().State()
			for id, c := range now.Commitments {
				old, existed := was.Commitments[id]
				created := !existed && c.Status == "open" && permissions.Create[id] == c.Terms
				settled := old.Status == "open" && c.Terms == old.Terms && permissions.Settle[id].Status == c.Status
				if c != old && (!created && !settled || c.Version != s.self().Head().Seq) {
					t.Fatalf("%s went from %+v to %+v under %q", id, old, c, grant)
				}
			}
			if len(now.Commitments) < len(was.Commitments) || now.Profile.Revision != was.Profile.Revision && !bytes.Equal(now.Profile.Data, permissions.Profile) {
				t.Fatalf("%+v became %+v under %q", was, now, grant)
			}
			if err := errors.Join(selfstate.Verify(s.stored()), selfstate.CheckStep(before, s.stored(), "self", must(selfstate.Read(before)).Head().Hash)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestTheGuardSitsInTheCommit(t *testing.T) {
	s := committed(t, rin)
	record := s.self()
	head, state := record.Head(), record.State()
	receipt := selfstate.Receipt{Binding: selfstate.Binding{Subject: "self", Head: head.Hash}, View: admission.HashOf(state.View())}
	entry := admission.Entry{Kind: "turn", Change: admission.JSON(selfstate.Transition{Changes: []selfstate.Change{change("close", "scope", terms)}}), Receipt: admission.JSON(receipt)}
	if _, err := admission.Open(record).Commit(t.Context(), head, entry); admission.ReasonOf(err) != "not_granted" {
		t.Errorf("a direct commit gave %v", err)
	}

	// A writer who goes round the ledger can make the hashes fit, but not the policy.
	state.Commitments["scope"] = selfstate.Commitment{Terms: terms, Status: "closed", Version: 3}
	entry.State = admission.HashOf(state)
	forged := admission.JSON(map[string]any{"self_state": map[string]any{"state": state, "commits": append(record.Commits(), head.Next(entry))}})
	if err := selfstate.Verify(forged); admission.ReasonOf(err) != "unguarded" || !strings.HasPrefix(err.Error(), "commit 3") {
		t.Errorf("Verify gave %v", err)
	}
	if err := selfstate.CheckStep(s.stored(), forged, "self", head.Hash); admission.ReasonOf(err) != "unguarded" {
		t.Errorf("CheckStep gave %v", err)
	}
}

func TestTheViewGivesTheVersionThatAGrantSettles(t *testing.T) {
	s := committed(t, rin)
	s.say(`{"create":{"late":"Lock up."}}`, answer("Yes.", change("create", "late", "Lock up.")))
	s.say(`{"settle":{"late":{"status":"closed","version":3}}}`, answer("Done.", change("close", "late", "Lock up.")))
	body := string(s.host.Requests[0].Body)
	if !strings.Contains(body, "- late (commit 3): Lock up.") || !strings.Contains(body, "- scope (commit 1): "+terms) {
		t.Error("the request was ", body)
	}
	if got := s.self().State().Commitments["late"]; got.Status != selfstate.Closed {
		t.Error("the commitment is ", got)
	}
}
