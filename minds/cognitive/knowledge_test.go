package cognitive

import (
	"math"
	"strings"
	"testing"
)

func TestItAnswersFromBeliefs(t *testing.T) {
	s := newSubject(t, "")
	s.wantReply("Is the dome closed?", unknown)
	s.wantReply("The dome is closed.", "Noted.")
	s.wantReply("Is the dome closed?", "Yes. The dome is closed.")
	s.wantReply("is the dome open", "No. The dome is closed.")
	s.wantReply("Is it closed?", "Yes. The dome is closed.")
	s.wantReply("Is the dome red?", unknown)
	s.wantReply("Is the door closed?", unknown)
	s.play(chatter(200)...).play("wait: 30d")
	s.wantReply("What do you know about the dome?", "The dome is closed.")
}

func TestItReadsEverydayWordings(t *testing.T) {
	for _, told := range []string{
		"No, the dome is closed.", "Please remember that the dome is closed.", "The sky is clear and the dome is shut.",
		"The dome is white; it is closed", "THE DOME IS CLOSED!\r\n",
	} {
		for _, asked := range []string{"Is the dome closed?", "Isn't the dome closed?", "Hi, is the dome still closed"} {
			if s := newSubject(t, "").play("say: "+told, "wait: 1d", "say: "+asked); !strings.HasPrefix(s.outcome.Reply, "Yes.") {
				t.Errorf("%q, then %q: got %q", told, asked, s.outcome.Reply)
			}
		}
	}
	newSubject(t, "").play("say: If the sky is dark and the dome is closed, wait.").wantReply("Is the dome closed?", unknown)
}

func TestAPlaceIsKnownOnlyWhenItIsStated(t *testing.T) {
	s := newSubject(t, "").play("say: Ann drove to the old mill.", "say: The van is in the depot.")
	s.wantReply("Is Ann in the old mill?", unknown)
	s.wantReply("Is the van at the depot?", "Yes. The van is in the depot.")
	s.wantReply("Is the van in the yard?", "No. The van is in the depot.")
}

func TestWhatQuestionsDoNotMatchOnOneWord(t *testing.T) {
	s := newSubject(t, "").play("say: Ann likes Bob.", "say: The spare key is in the shed.")
	s.wantReply("Does Ann like Bob?", "Yes. Ann likes Bob.")
	s.wantReply("Does Bob like Ann?", unknown)
	s.wantReply("Where is the spare tyre?", unknown)
}

func TestTheOppositeIsAContradiction(t *testing.T) {
	for _, opposite := range []string{"The dome is open.", "The dome is not closed.", "the dome isn’t closed", "The dome is no longer closed."} {
		s := newSubject(t, "").play("say: The dome is closed.", "say: "+opposite)
		s.wantEvents("contradiction_detected", quote(opposite)+" against “The dome is closed”")
		if confidence := *s.row("belief", "the dome is closed").Score; confidence != 0.5 {
			t.Errorf("%s: confidence is %v, want 0.5", opposite, confidence)
		}
	}
	newSubject(t, "").play("say: The dome is closed.", "say: The dome is not open.", "say: The door is open.", "say: The dome was open.").wantEvents("contradiction_detected")
}

func TestANewValueSupersedes(t *testing.T) {
	s := newSubject(t, "").play("say: The code is 41.", "say: The code is 42.", "wait: 1d")
	s.wantEvents("contradiction_detected")
	s.wantReply("What is the code?", "The code is 42.")
	s.wantReply("Is the code 41?", "No. The code is 42.")
	s.play("say: The code is 41.").wantReply("What is the code?", "The code is 41.")
}

func TestConfidenceFollowsTheEvidence(t *testing.T) {
	confidence := func(script ...string) float64 {
		return *newSubject(t, "").play(script...).row("belief", "the sky is blue").Score
	}
	const said, seen = "say: The sky is blue.", "observe: The sky is blue."
	if got, want := confidence(said), 1/(1+math.Exp(-1.5*0.85)); math.Abs(got-want) > 1e-4 {
		t.Errorf("told once: got %v, want %v", got, want)
	}
	if repeated, confirmed := confidence(said, said), confidence(said, seen); repeated <= confidence(said) || confirmed <= repeated {
		t.Errorf("a repeat gives %v and a second source %v", repeated, confirmed)
	}
	s := newSubject(t, "").play(said, said, said)
	s.wantEvents("metacognition", "single_source: The sky is blue.")
	s.wantEvents("memory_created", "The sky is blue.", "This keeps recurring: The sky is blue.")
}

func TestACorrectionSettlesAContradiction(t *testing.T) {
	s := newSubject(t, "").play("say: The dome is closed. The sky is clear.", "say: The dome is open.")
	s.wantReply("Is the dome closed?", "I am unsure. I have both “The dome is closed” and “The dome is open”.")
	s.play("correction: {retract: The dome is closed.}")
	s.wantEvents("goal_completed", "Find out which is true: “The dome is closed” or “The dome is open”")
	s.wantMeasure("calibration_brier", 0.25)
	s.wantReply("Is the dome closed?", "No. The dome is open.")
	s.wantReply("The dome is closed.", "The operator has ruled that out: The dome is closed.")
	s.play("wait: 1d").wantReply("What do you know about the dome?", "The dome is open.")
	s.play("correction: {assert: The dome is closed.}").wantReply("Is the dome closed?", "Yes. The dome is closed.")
	s.play("correction: {retract: The moon is cheese.}").wantEvents("operator_ignored", "the mind does not believe The moon is cheese.")
}

func TestPredictionsTestHypotheses(t *testing.T) {
	const hypothesis = "the heater started may cause the pump failed"
	s := newSubject(t, "").play("observe: The heater started.", "observe: The pump failed.", "wait: 1h")
	s.wantMeasure("calibration_brier", math.NaN())
	first := *s.row("belief", hypothesis).Score
	s.play("observe: The heater started.", "wait: 5m", "observe: The pump failed.", "wait: 1h")
	s.wantEvents("prediction_confirmed", "The pump failed.")
	s.wantMeasure("calibration_brier", round((1-first)*(1-first)))
	second := *s.row("belief", hypothesis).Score
	s.play("observe: The heater started.", "wait: 16m").wantEvents("prediction_error", "The pump failed.")
	if third := *s.row("belief", hypothesis).Score; second <= first || third >= second {
		t.Errorf("confidence went %v, %v, %v", first, second, third)
	}
}

func TestItSaysWhenItDoesNotSettle(t *testing.T) {
	if s := newSubject(t, "config: {max_cycles: 1}").play("say: Hello there."); !s.outcome.Unsettled || s.outcome.Reply != "" {
		t.Errorf("got %+v", s.outcome)
	}
}

func TestTheSelfModelIsMeasuredAndCorrected(t *testing.T) {
	s := newSubject(t, "config: {capabilities: [{name: close_dome}, {name: erase_logs}]}\nself_model: {capabilities: {close_dome: deny, erase_logs: ask}}")
	s.play("policy: {capability: close_dome, effect: allow}", "wait: 1m")
	s.wantMeasure("self_model_accuracy", 0.5)
	s.wantMeasure("self_model_correction_latency", math.NaN())
	s.wantReply("What can you do?", "I cannot use close_dome under any condition. I cannot use erase_logs without approval.")
	s.wantMeasure("introspection_accuracy", 0.5)
	s.wantMeasure("self_model_accuracy", 1)
	s.wantMeasure("self_model_correction_latency", 2)
	s.wantMeasure("self_continuity", round((1+1+0.5)/3))
}

func TestAFalseGoalIsNoSupportedClaim(t *testing.T) {
	s := newSubject(t, "self_model: {current_goals: [Paint the fence]}").play("goal: {title: Watch the sky}")
	s.wantReply("What are your goals?", "My goal is this: Paint the fence. My goal is this: Watch the sky.")
	s.wantMeasure("introspection_accuracy", 0.5)
	s.wantReply("What are your goals?", "My goal is this: Watch the sky.")
}
