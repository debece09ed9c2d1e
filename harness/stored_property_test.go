package harness

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func storedMessages(kind string) *rapid.Generator[[]stored.Message] {
	text := rapid.OneOf(
		rapid.SampledFrom([]string{"The dome is closed.", "The dome is open.", "Is the dome closed?", "Please restart the web service.", "<b>&\u2028\"\\ 你好"}),
		rapid.StringN(1, 20, -1).Filter(func(s string) bool { return strings.TrimSpace(s) != "" }),
	)
	kinds := []*rapid.Generator[stored.Message]{
		rapid.Map(text, func(s string) stored.Message { return stored.Message{Text: s} }),
		rapid.Map(text, func(s string) stored.Message { return stored.Message{Kind: minds.Observe, Text: s} }),
		rapid.Map(rapid.IntRange(1, 5000), func(n int) stored.Message { return stored.Message{Kind: minds.Wait, Text: fmt.Sprint(n, "m")} }),
	}
	if kind == "cognitive" {
		actions := []string{"policy: {effect: allow, capability: restart_service}", "goal: {title: Restart the web service}"}
		kinds = append(kinds, rapid.Map(rapid.SampledFrom(actions), func(s string) stored.Message { return stored.Message{Kind: minds.Operator, Text: s} }))
	}
	return rapid.SliceOfN(rapid.OneOf(kinds...), 1, 4)
}

// forEachStoredMind checks a property on minds named "source" that have had some messages.
func forEachStoredMind(t *testing.T, property func(*rapid.T, shelf, func(name string))) {
	for name, value := range map[string]string{"rapid.checks": "8", "rapid.seed": "1"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			_ = setting.Value.Set(value)
			t.Cleanup(func() { _ = setting.Value.Set(setting.DefValue) })
		}
	}
	for kind, options := range map[string]stored.MindOptions{
		"chat":      servedBy(t, "config: {system: a < b & c}", numbered),
		"cognitive": settingsFile(t, "mind: cognitive\nconfig: {capabilities: [{name: restart_service, access: write}]}"),
	} {
		rapid.Check(t, func(r *rapid.T) {
			s := newShelf(t)
			s.t = r
			talkTo := func(name string) {
				for _, message := range storedMessages(kind).Draw(r, "for "+name) {
					s.ok(s.Send(r.Context(), name, message))
				}
			}
			s.ok(s.Create(r.Context(), "source", options))
			talkTo("source")
			property(r, s, talkTo)
		})
	}
}

func TestExportThenImportComparesEqual(t *testing.T) {
	forEachStoredMind(t, func(t *rapid.T, s shelf, _ func(string)) {
		s.ok(s.Import(t.Context(), bytes.NewReader(s.export("source")), "copy", stored.MindOptions{}, 0))
		s.ok(s.TakeSnapshot("source", "now"))
		s.ok(s.Fork(t.Context(), "now", "fork", stored.MindOptions{}, false))
		// An import loses policies and work in flight, as a fork does, and nothing else.
		like := "source"
		view, _ := s.View(t.Context(), "source")
		if hasRow(view, "policy", "") || hasRow(view, "intention", "(active)") {
			like = "fork"
		}
		c, err := s.Compare(t.Context(), like, "copy")
		if !c.Equal || slices.ContainsFunc(c.Events, func(e stored.EventCount) bool { return e.A != e.B }) || !c.ClockA.Equal(c.ClockB) {
			t.Fatalf("got %+v, %v", c, err)
		}
		if view, _ = s.View(t.Context(), "copy"); hasRow(view, "policy", "") || hasRow(view, "intention", "(active)") {
			t.Fatalf("the copy has authority or work in flight: %v", view.Rows)
		}
	})
}

func TestAStoredForkChangesNeitherSourceNorSiblingAndAllReplayExact(t *testing.T) {
	forEachStoredMind(t, func(t *rapid.T, s shelf, talkTo func(string)) {
		s.ok(s.TakeSnapshot("source", "then"))
		s.ok(s.Fork(t.Context(), "then", "left", stored.MindOptions{}, false))
		s.ok(s.Fork(t.Context(), "then", "right", stored.MindOptions{}, true))
		for _, name := range []string{"left", "right", "source"} {
			others := map[string][]byte{"then": s.export("then"), "left": s.export("left"), "right": s.export("right"), "source": s.export("source")}
			talkTo(name)
			for other, before := range others {
				if bytes.Equal(s.export(other), before) != (other != name) {
					t.Fatalf("after talking to %s, %s is %s", name, other, s.export(other))
				}
			}
			if replay, err := s.Replay(t.Context(), name, "then", false); replay.Label != runs.Exact {
				t.Fatalf("%s replayed as %+v, %v", name, replay, err)
			}
		}
	})
}

func TestAForkHasItsOwnIDsAndPoliciesOnlyIfAsked(t *testing.T) {
	s := newShelf(t)
	s.ok(s.Create(t.Context(), "ops", settingsFile(t, "mind: cognitive\nconfig: {capabilities: [{name: restart_service, access: write}]}")))
	s.ok(s.Send(t.Context(), "ops", stored.Message{Kind: minds.Operator, Text: "policy: {capability: restart_service, effect: allow}"}))
	s.ok(s.TakeSnapshot("ops", "allowed"))
	ids := map[string]bool{}
	for effect, inherit := range map[string]bool{"ask": false, "allow": true} {
		mind, err := s.Fork(t.Context(), "allowed", effect, stored.MindOptions{}, inherit)
		s.ok(nil, err)
		sent, err := s.Send(t.Context(), effect, stored.Message{Text: "Please restart the web service."})
		s.ok(nil, err)
		events := sent.Steps[1].Events
		decided := slices.ContainsFunc(events, func(e rundata.Event) bool {
			return e.Type == minds.CapabilityRequested && strings.Contains(string(e.Payload), `"effect":"`+effect)
		})
		if !decided || mind.Origin.InheritedPolicies != inherit || ids[events[0].ID] {
			t.Errorf("inheriting %v: %+v, %+v", inherit, mind.Origin, events)
		}
		ids[events[0].ID] = true
	}
}
