package guard_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

func closeScopeAt(s *subject, occasion string) []byte {
	return admission.JSON(must(selfstate.Issue(s.stored(), selfstate.Binding{Subject: "rin", Head: "h1", Occasion: occasion}, []byte(`{"settle":{"scope":"closed"}}`))))
}

func TestAGrantHoldsForOneSubjectHeadAndOccasion(t *testing.T) {
	s := committed(t, rin)
	stimulus := minds.Stimulus{Kind: minds.Say, Text: "Close it.", Grant: closeScopeAt(s, "k1")}
	check, before := s.unchanged(), s.stored()
	for _, stale := range []selfstate.Occasion{{Subject: "copy", Head: "h1", ID: "k1"}, {Subject: "rin", Head: "h2", ID: "k1"}, {Subject: "rin", Head: "h1", ID: "k2"}} {
		s.occasion = &stale
		if _, err := s.step(stimulus); admission.ReasonOf(err) != "stale_grant" {
			t.Errorf("%+v gave %v", stale, err)
		}
		check()
	}
	s.occasion = &selfstate.Occasion{Subject: "rin", Head: "h1", ID: "k1"}
	must(s.step(stimulus, answer("Done.", change("close", "scope", terms))))
	if err := selfstate.CheckStep(before, s.stored(), "rin", "h1"); err != nil || len(s.self().State().View().Open) != 0 {
		t.Errorf("the grant did not hold: %v", err)
	}
	if err := selfstate.CheckStep(before, s.stored(), "rin", "h2"); admission.ReasonOf(err) != "unguarded" {
		t.Errorf("a step under another head's grant gave %v", err)
	}
}

func TestAStoredMindMakesOneAttemptAtATime(t *testing.T) {
	s := committed(t, rin)
	defer s.unchanged()()
	for spent, want := range []string{"self_rejected", "self_rejected", "committed"} {
		s.occasion = &selfstate.Occasion{ID: "k", Spent: spent}
		outcome, err := s.step(minds.Stimulus{Kind: minds.Say, Text: "Close it."}, answer("Done.", change("close", "scope", terms)))
		if got := admission.OutcomeOf(t.Context(), err); got != want || len(s.host.Requests) != 1 || (outcome.Status == "undeliverable") != (spent == 2) {
			t.Errorf("attempt %d: %s, %+v", spent+1, got, outcome)
		}
	}
}

func TestAGrantForAWakeMatchesOnlyThatWake(t *testing.T) {
	s := committed(t, `{"wakes":true}`)
	s.say("", `{"reply":"In an hour.","wake_after":3600}`)
	grant, check := closeScopeAt(s, ""), s.unchanged()
	try := func(kind string, spent int) error {
		s.occasion = &selfstate.Occasion{Subject: "rin", Head: "h1", ID: "wake", Spent: spent}
		_, err := s.step(minds.Stimulus{Kind: kind, Grant: grant}, answer("Done.", change("close", "scope", terms)))
		return err
	}
	early := try(minds.Wait, 0)
	s.host.Clock = s.host.Clock.Add(time.Hour)
	for name, err := range map[string]error{"early": early, "a message": try(minds.Say, 0), "a wake already tried": try(minds.Wait, 1)} {
		if admission.ReasonOf(err) != "stale_grant" {
			t.Errorf("%s gave %v", name, err)
		}
	}
	check()
	if err := try(minds.Wait, 0); err != nil || len(s.self().State().View().Open) != 0 || !s.self().State().Wake.IsZero() || s.self().Verify() != nil {
		t.Errorf("the due wake gave %v and %+v", err, s.self().State())
	}
}

func TestVersion1IsStillReadAndANewerGrantIsRefused(t *testing.T) {
	state, grant := must(os.ReadFile("testdata/state.v1.json")), must(os.ReadFile("testdata/grant.v1.json"))
	if err := selfstate.Verify(state); err != nil {
		t.Error(err)
	}
	receipt := selfstate.Receipt{Binding: selfstate.Binding{Subject: "rin", Head: "h1", Occasion: "k1"}, Grant: must(selfstate.ParseGrant(grant))}
	if err := must(selfstate.Read(state)).State().CheckGrant(receipt); err != nil {
		t.Error(err)
	}
	if _, err := selfstate.ParseGrant([]byte(`{"format":"forklab.grant","version":2}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Error(err)
	}
}
