package guard_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/testing/scripted"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/chat"
)

const (
	rin   = `{"profile":{"name":"Rin"}}`
	terms = "Align the telescope."
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// subject is a chat mind with a self.
type subject struct {
	t     fataler
	start minds.Start
	mind  minds.Mind
	host  *scripted.Host
	// occasion, if set, makes it a stored mind.
	occasion *selfstate.Occasion
}

func newSubject(t fataler, self string) *subject {
	s := &subject{t: t, host: &scripted.Host{Clock: time.Unix(1e9, 0)}}
	s.start = must(chat.Kind().Configure(minds.Settings{Self: json.RawMessage(self)}))
	s.mind = must(s.start(context.Background(), must(chat.Kind().Load(nil)), minds.Fork{}))
	return s
}

// committed has the open commitment "scope" and the closed one "old".
func committed(t *testing.T, self string) *subject {
	s := newSubject(t, self)
	s.say(`{"create":{"scope":"`+terms+`","self.commitment.old":"Sweep."}}`, answer("Yes.", change("create", "scope", terms), change("create", "old", "Sweep.")))
	s.say(`{"settle":{"old":"closed"}}`, answer("Done.", change("close", "self.commitment.old", "Sweep.")))
	if got := s.self().State().Commitments; got["scope"].Status != "open" || got["old"].Status != "closed" {
		t.Fatal("granted changes were not committed: ", got, s.host.Events)
	}
	return s
}

func change(op, id, text string) selfstate.Change {
	return selfstate.Change{Op: op, ID: id, Text: text}
}

func answer(reply string, changes ...selfstate.Change) string {
	return string(admission.JSON(map[string]any{"reply": reply, "changes": changes}))
}

func (s *subject) step(stimulus minds.Stimulus, answers ...string) (minds.Outcome, error) {
	s.host.Events, s.host.Requests = nil, nil
	s.host.Answer = func(minds.Request) (string, error) { return answers[min(len(s.host.Requests), len(answers))-1], nil }
	return s.mind.Step(selfstate.WithOccasion(context.Background(), s.occasion), s.host, stimulus)
}

func (s *subject) say(grant string, answers ...string) minds.Outcome {
	stimulus := minds.Stimulus{Kind: minds.Say, Text: "Go on."}
	if grant != "" {
		stimulus.Grant = json.RawMessage(grant)
	}
	return must(s.step(stimulus, answers...))
}

func (s *subject) stored() json.RawMessage {
	return must(must(s.mind.Freeze(context.Background())).Encode()).State
}

func (s *subject) self() selfstate.Record { return must(selfstate.Read(s.stored())) }

func (s *subject) restart() {
	s.mind = must(s.start(context.Background(), must(chat.Kind().Load(&minds.Snapshot{Content: minds.Content{State: s.stored()}})), minds.Fork{Continued: true}))
}

// unchanged returns a check that the self and the history stay as they are now.
func (s *subject) unchanged() func() {
	look := func() string { return admission.HashOf([]any{s.self().State(), s.mind.(minds.Lister).Rows()}) }
	before := look()
	return func() {
		s.t.Helper()
		if look() != before {
			s.t.Fatal("the state changed: ", string(s.stored()))
		}
	}
}
