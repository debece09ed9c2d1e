package cognitive

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
)

// eventsOf lists the types of event that each component emits.
var eventsOf = map[string]string{
	"stimulus":      "message_received observed operator_action time_passed",
	"operator":      "fork_started policy_set approval_given correction_applied operator_ignored",
	"attention":     "thought_selected thought_dropped unsettled",
	"perception":    "perceived",
	"encoding":      "memory_created memory_reinforced",
	"retrieval":     "memory_retrieved",
	"beliefs":       "belief_created belief_updated belief_superseded belief_retracted contradiction_detected",
	"association":   "hypothesis_created",
	"predictions":   "prediction_created prediction_confirmed prediction_error",
	"goals":         "goal_created goal_updated goal_completed goal_abandoned",
	"motivation":    "drive_changed affect_changed",
	"volition":      "want_created want_reinforced want_conflict want_suppressed want_deferred want_declined want_expired intention_formed intention_completed intention_failed intention_abandoned",
	"commitments":   "commitment_made commitment_completed commitment_broken commitment_released",
	"planning":      "plan_created plan_revised plan_completed plan_failed step_verified step_failed",
	"capabilities":  minds.CapabilityRequested + " policy_decision result_received",
	"metacognition": "metacognition self_model_updated",
	"narrative":     "narrative_updated",
	"notifications": "notification",
	"response":      "replied",
}

var componentOf = func() map[string]string {
	components := map[string]string{}
	for component, types := range eventsOf {
		for eventType := range strings.FieldsSeq(types) {
			components[eventType] = component
		}
	}
	return components
}()

// fields is an event's payload.
type fields map[string]any

// emit records and tallies an event, and returns its id. Blank causes are left out.
func (t *turn) emit(eventType, summary string, payload fields, causes ...string) string {
	event := minds.Event{Type: eventType, Component: componentOf[eventType], Summary: language.Clip(summary)}
	for _, cause := range causes {
		if cause != "" && !slices.Contains(event.Causes, cause) {
			event.Causes = append(event.Causes, cause)
		}
	}
	if payload != nil {
		// A payload holds only text, finite numbers and checked JSON.
		event.Payload, _ = json.Marshal(payload)
	}
	t.Fork.Tallies[eventType]++
	return t.host.Emit(event)
}
