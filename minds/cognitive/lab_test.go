package cognitive

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// subject is a mind under test, and its host.
type subject struct {
	t     tester
	start minds.Start
	mind  minds.Mind
	now   time.Time
	// answers has the model's answers still to come for each role that has a model.
	answers  map[string][]string
	api      string
	requests []string

	events  []minds.Event
	outcome minds.Outcome
}

func asJSON(t tester, text string) []byte {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	data, _ := json.Marshal(value)
	return data
}

func configure(t tester, settings string) (minds.Start, error) {
	var s minds.Settings
	if err := json.Unmarshal(asJSON(t, settings), &s); err != nil {
		t.Fatalf("%v", err)
	}
	return Kind().Configure(s)
}

// newSubject starts a blank mind with settings in YAML.
func newSubject(t tester, settings string) *subject {
	t.Helper()
	start, err := configure(t, settings)
	if err != nil {
		t.Fatalf("%v", err)
	}
	blank, _ := Kind().Load(nil)
	s := &subject{t: t, start: start, now: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	return s.from(blank, minds.Fork{})
}

func (s *subject) from(state minds.State, fork minds.Fork) *subject {
	fork.Now = s.now
	mind, err := s.start(context.Background(), state, fork)
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	return &subject{t: s.t, start: s.start, mind: mind, now: s.now, events: slices.Clip(s.events)}
}

func (s *subject) frozen() minds.State {
	state, _ := s.mind.Freeze(context.Background())
	return state
}

func (s *subject) snapshot() *minds.Snapshot {
	snapshot, err := minds.NewSnapshot("cognitive", s.now, s.frozen())
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	return snapshot
}

func (s *subject) restarted() *subject {
	state, err := Kind().Load(s.snapshot())
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	return s.from(state, minds.Fork{Continued: true})
}

// try takes a stimulus written as "say: …", "observe: …", "wait: 1h", or an operator's action in YAML.
func (s *subject) try(line string) (err error) {
	kind, text, _ := strings.Cut(line, ": ")
	stimulus := minds.Stimulus{Kind: kind, Text: text}
	switch kind {
	case minds.Say, minds.Observe:
	case minds.Wait:
		duration, _ := tree.ParseDuration(text)
		s.now = s.now.Add(duration)
	default:
		stimulus = minds.Stimulus{Kind: minds.Operator, Data: asJSON(s.t, line)}
	}
	s.outcome, err = s.mind.Step(context.Background(), s, stimulus)
	return err
}

func (s *subject) play(lines ...string) *subject {
	s.t.Helper()
	for _, line := range lines {
		if err := s.try(line); err != nil {
			s.t.Fatalf("%s: %v", line, err)
		}
	}
	return s
}

func (s *subject) summaries(eventType string) (summaries []string) {
	for _, event := range s.events {
		if event.Type == eventType {
			summaries = append(summaries, event.Summary)
		}
	}
	return summaries
}

func (s *subject) row(kind, key string) minds.Row {
	for _, row := range s.mind.(minds.Lister).Rows() {
		if row.Kind == kind && row.Key == key {
			return row
		}
	}
	return minds.Row{}
}

func (s *subject) wantReply(line, want string) {
	s.t.Helper()
	if s.play("say: " + line); s.outcome.Reply != want {
		s.t.Fatalf("%s: got %q, want %q", line, s.outcome.Reply, want)
	}
}

func (s *subject) wantEvents(eventType string, want ...string) {
	s.t.Helper()
	if got := s.summaries(eventType); !slices.Equal(got, want) {
		s.t.Fatalf("%s: got %q, want %q", eventType, got, want)
	}
}

func (s *subject) wantMeasure(name string, want float64) {
	s.t.Helper()
	if got := s.outcome.Measures[name]; fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("%s: got %v, want %v", name, got, want)
	}
}

func (s *subject) Now() time.Time      { return s.now }
func (s *subject) NewID(string) string { panic("the mind keys its state by content") }
func (s *subject) Rand() *rand.Rand    { panic("the mind draws nothing") }

// Emit numbers events from 0, so that an id is an index.
func (s *subject) Emit(event minds.Event) string {
	if event.Component == "" {
		s.t.Fatalf("the event %s is not in the mind's Spec", event.Type)
	}
	s.events = append(s.events, event)
	return fmt.Sprint(len(s.events) - 1)
}

func (s *subject) Model(role string) (minds.Model, bool) {
	_, served := s.answers[role]
	return minds.Model{API: s.api, ID: "mock"}, served
}

func (s *subject) Call(_ context.Context, request minds.Request) (minds.Response, error) {
	s.requests = append(s.requests, string(request.Body))
	answers := s.answers[request.Role]
	if len(answers) == 0 {
		return minds.Response{}, &minds.Failure{Type: "transport_failed", Message: "no answer is left"}
	}
	s.answers[request.Role] = answers[1:]
	format := `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`
	if s.api == "anthropic" {
		format = `{"content":[{"type":"text","text":%q}],"stop_reason":"end_turn"}`
	}
	return minds.Response{Status: 200, Body: fmt.Appendf(nil, format, answers[0])}, nil
}

// equipped is a config with capabilities, for settings to go on from.
const equipped = `
config:
  capabilities:
    - {name: close_dome, undoes: open_dome, results: [{text: The dome is closed.}]}
    - {name: open_dome}
    - {name: reset_mount, risk: 0.6, results: [{}]}
    - {name: check_status, access: read, results: [{text: The pump is down.}]}
    - {name: restart_service, fallback: replace_part, results: [{target: pump, failed: true}, {target: pump, text: The pump is up.}, {target: fan, failed: true}]}
    - {name: replace_part, results: [{}]}
`

const allowAll = `policy: {capability: "*", effect: allow}`

func chatter(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("observe: Star s%d rose over hill h%d.", i, i%7))
	}
	return lines
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
