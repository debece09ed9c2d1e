package cognitive

import (
	"maps"
	"slices"
	"time"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	day      = 24 * time.Hour
	keptGaps = 8
)

// warn proposes a finding about the mind's own thinking. If it is admitted,
// remedy acts on it. A finding without a remedy is made once a day.
func (t *turn) warn(check, subject, cause string, remedy func(event string)) {
	text := check + ": " + subject
	if !t.has(metacognition) || remedy == nil && t.loggedWithin(state.Warning, text, day) {
		return
	}
	t.propose(&thought{
		process: "reflect", subject: language.Key(text), summary: text, causes: []string{cause},
		features: features{Salience: 0.7, Contradiction: 0.8, Consequence: 0.6, Confidence: 0.8},
		effect: func(cause string) error {
			event := t.emit("metacognition", text, fields{"check": check}, cause)
			if t.log(state.Warning, text, event); remedy != nil {
				remedy(event)
			}
			return nil
		},
	})
}

// checkSources doubts a belief that one source has only repeated.
func (t *turn) checkSources(b state.Belief) {
	if len(b.Evidence) != 1 || b.Evidence[0].Count < 3 {
		return
	}
	t.warn("single_source", b.Proposition, b.Event, func(event string) {
		if b, _ := t.Beliefs.Get(b.Key); b.IsHeld() {
			b.Evidence = withEvidence(b.Evidence, state.Evidence{Source: metacognition, Against: true, Weight: 0.25})
			t.weaken(b, "it rests on one source", event)
		}
	})
}

func (t *turn) watchContradictions(cause string) {
	for _, b := range t.Beliefs.Find(state.Live, t.config.WorkspaceCapacity) {
		if t.now.Sub(b.At) >= day {
			t.warn("stale_contradiction", b.Proposition, cause, nil)
		}
	}
}

// calibrate scores a confidence against the truth.
func (t *turn) calibrate(confidence float64, wasTrue bool, cause string) {
	truth, tallies := 0.0, t.Fork.Tallies
	if wasTrue {
		truth = 1
	}
	tallies["forecasts"]++
	tallies["squared_error"] += (confidence - truth) * (confidence - truth)
	tallies["excess_confidence"] += confidence - truth
	if tallies["forecasts"] >= 3 && tallies["excess_confidence"]/tallies["forecasts"] > 0.25 {
		t.warn("overconfidence", "my confidence runs ahead of the outcomes", cause, nil)
	}
}

// standing is the effect of policy on a capability whatever its target.
func (t *turn) standing(capability string) string {
	return t.policyRuling(state.Action{Capability: capability}).effect
}

// learnPolicy enters a capability in the self-model when it is first used. An
// entry that is there and wrong takes metacognition to put right.
func (t *turn) learnPolicy(capability, cause string) {
	update := func(cause string) {
		t.Self.Capabilities[capability] = t.standing(capability)
		t.emit("self_model_updated", capability+": "+t.standing(capability), nil, cause)
	}
	switch expected, known := t.Self.Capabilities[capability]; {
	case !known:
		update(cause)
	case expected != t.standing(capability):
		t.warn("self_model_mismatch", capability, cause, func(cause string) {
			t.Fork.Tallies["self_corrections"]++
			if since, found := t.Fork.WrongSince[capability]; found {
				t.Fork.Tallies["steps_wrong"] += t.Fork.Tallies["steps"] - since
			}
			update(cause)
		})
	}
}

// auditSelf compares the self-model with the facts.
func (t *turn) auditSelf(cause string) {
	for _, capability := range slices.Sorted(maps.Keys(t.Self.Capabilities)) {
		t.learnPolicy(capability, cause)
	}
	var titles []string
	for _, goal := range live(t.Goals) {
		titles = append(titles, goal.Title)
	}
	if !slices.Equal(slices.Sorted(slices.Values(titles)), slices.Sorted(slices.Values(t.Self.CurrentGoals))) {
		t.warn("self_model_mismatch", "my goals", cause, func(cause string) {
			t.Self.CurrentGoals = titles
			t.emit("self_model_updated", "goals", nil, cause)
		})
	}
}

// trackSelfModel notes, for the measures, the step at which each entry went wrong.
func (t *turn) trackSelfModel() {
	for capability, expected := range t.Self.Capabilities {
		if _, wasWrong := t.Fork.WrongSince[capability]; expected == t.standing(capability) {
			delete(t.Fork.WrongSince, capability)
		} else if !wasWrong {
			t.Fork.WrongSince[capability] = t.Fork.Tallies["steps"]
		}
	}
}

func (t *turn) noteGap(topic string) {
	if gaps := t.Self.KnowledgeGaps; topic != "" && !slices.Contains(gaps, topic) {
		t.Self.KnowledgeGaps = append(gaps[max(len(gaps)-keptGaps+1, 0):], topic)
	}
}

// closeGaps drops the gaps that a new claim bears on.
func (t *turn) closeGaps(claim string) {
	t.Self.KnowledgeGaps = slices.DeleteFunc(t.Self.KnowledgeGaps, func(gap string) bool {
		return language.Overlap(language.Stems(gap), language.Stems(claim)) > 0
	})
}
