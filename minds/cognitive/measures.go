package cognitive

import (
	"math"
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// counts maps each measure that counts something in this fork to its tally.
var counts = map[string]string{
	"cycles": "cycles", "thoughts_selected": "thought_selected", "thoughts_dropped": "thought_dropped",
	"memories": "memory_created", "retrievals": "memory_retrieved", "beliefs": "belief_created", "contradictions": "contradiction_detected",
	"predictions": "prediction_created", "goals": "goal_created", "wants": "want_created", "want_conflicts": "want_conflict",
	"intentions": "intention_formed", "plans": "plan_created", "plan_steps": "plan_steps", "capability_requests": "capability_requested",
	"affect_changes": "affect_changed", "metacognition": "metacognition", "notifications": "notification",
}

// measures are figures about the fork so far. A ratio of nothing is NaN, which the harness takes as undefined.
func (t *turn) measures() map[string]float64 {
	n := t.Fork.Tallies
	decided := n["intention_formed"] + n["want_suppressed"] + n["want_declined"] + n["want_deferred"]
	measures := map[string]float64{
		"intention_rate":                ratio(n["intention_formed"], decided),
		"suppression_rate":              ratio(n["want_suppressed"], decided),
		"action_rate":                   ratio(n["intentions_acted_on"], n["intention_formed"]),
		"plan_completion_rate":          ratio(n["plan_completed"], n["plan_created"]),
		"replan_rate":                   ratio(n["plan_revised"], n["plan_created"]),
		"verification_rate":             ratio(n["step_verified"], n["result_received"]),
		"introspection_accuracy":        ratio(n["self_claims_supported"], n["self_claims"]),
		"calibration_brier":             ratio(n["squared_error"], n["forecasts"]),
		"calibration_bias":              ratio(n["excess_confidence"], n["forecasts"]),
		"self_continuity":               ratio(n["continuity"], n["continuity_steps"]),
		"self_model_accuracy":           ratio(float64(len(t.Self.Capabilities)-len(t.Fork.WrongSince)), float64(len(t.Self.Capabilities))),
		"self_model_correction_latency": ratio(n["steps_wrong"], n["self_corrections"]),
	}
	for name, tally := range counts {
		measures[name] = n[tally]
	}
	return measures
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return round(part / whole)
}

// selfDescription is the self-model's entries and the open commitments, sorted.
func (t *turn) selfDescription() []string {
	lines := t.Self.Lines()
	for _, key := range t.Commitments.Keys(state.Live, reach) {
		lines = append(lines, "commitment: "+key)
	}
	slices.Sort(lines)
	return lines
}

// tallyContinuity adds the share of the self-description that has lasted through this step.
func (t *turn) tallyContinuity(before []string) {
	if len(before) > 0 {
		t.Fork.Tallies["continuity_steps"]++
		t.Fork.Tallies["continuity"] += language.Coverage(before, t.selfDescription())
	}
}
