package cognitive

import (
	"errors"
	"strings"
	"testing"

	"github.com/forklab/forklab/minds"
)

func TestModelsServeTheirRoles(t *testing.T) {
	for _, api := range []string{"openai", "anthropic"} {
		s := newSubject(t, equipped)
		s.api, s.answers = api, map[string][]string{rolePerceive: {`{"kind":"statement","facts":["The dome is closed."],"entities":["dome"],"urgent":false}`}}
		s.play("observe: Die Kuppel ist zu.").wantEvents("belief_created", "The dome is closed.")
		if bounded := strings.Contains(s.requests[0], "maxItems"); bounded != (api == "openai") {
			t.Errorf("the schema for %s has limits: %v", api, bounded)
		}

		s.answers = map[string][]string{roleRespond: {`{"reply":"Shut tight."}`}}
		if s.wantReply("Is the dome closed?", "Shut tight."); !strings.Contains(s.requests[1], "- The dome is closed.") {
			t.Errorf("the belief is not in %s", s.requests[1])
		}

		s.answers = map[string][]string{roleHypothesise: {`{"cause":"The heater started."}`}}
		s.play("observe: The heater started.", "observe: A bird sang.", "observe: The pump failed.")
		s.wantEvents("hypothesis_created", "“The heater started” may cause “The pump failed”.")

		s.answers = map[string][]string{rolePlan: {`{"steps":[{"capability":"restart_service","target":"fan"}]}`, `{"steps":[{"capability":"replace_part","target":"fan"}]}`}}
		s.play(allowAll, "goal: {title: Cool the room}").wantEvents(requested, "restart_service fan", "replace_part fan")
	}
}

func TestAFailedModelIsNotReplacedByTheRules(t *testing.T) {
	for _, test := range []struct{ role, answer, stimulus, failure string }{
		{rolePerceive, "", "say: The sky is clear.", "transport_failed"},
		{rolePerceive, `The sky is clear.`, "say: The sky is clear.", "invalid_output"},
		{rolePerceive, `{"kind":"statement"}`, "say: The sky is clear.", "invalid_output"},
		{roleRespond, `{"reply":7}`, "say: The sky is clear.", "invalid_output"},
		{roleHypothesise, `{"cause":"Gremlins."}`, "observe: The pump failed.", "invalid_output"},
		{rolePlan, `{"steps":[{"capability":"launch","target":""}]}`, "goal: {title: Close the dome}", "invalid_output"},
	} {
		s := newSubject(t, equipped).play("observe: The heater started.")
		before := s.snapshot().Checksum
		if s.answers = map[string][]string{test.role: nil}; test.answer != "" {
			s.answers[test.role] = []string{test.answer}
		}
		var failure *minds.Failure
		if err := s.try(test.stimulus); !errors.As(err, &failure) || failure.Type != test.failure {
			t.Errorf("%+v: got %v", test, err)
		}
		if s.snapshot().Checksum != before {
			t.Errorf("%+v: the state changed", test)
		}
	}
}
