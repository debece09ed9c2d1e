package cognitive

import (
	"slices"
	"strings"
	"testing"
)

func TestEachAblationChangesItsOutcome(t *testing.T) {
	reply := func(s *subject) string { return s.outcome.Reply }
	events := func(eventType string) func(*subject) string {
		return func(s *subject) string { return strings.Join(s.summaries(eventType), "; ") }
	}
	requests := events("capability_requested")
	tests := map[string]struct {
		settings         string
		script           []string
		outcome          func(*subject) string
		control, ablated string
	}{
		attention: {
			"config: {workspace_capacity: 1}",
			[]string{"goal: {title: Contain the fire, priority: 1}", "observe: There is a fire.", "observe: There is a fire.", "observe: The key is in the shed.", "say: Where is the key?"},
			reply, unknown, "The key is in the shed.",
		},
		memoryRetrieval: {"", slices.Concat([]string{"say: The dome is closed."}, chatter(20), []string{"say: Is the dome closed?"}), reply, "Yes. The dome is closed.", unknown},
		affect: {
			equipped, []string{allowAll, "observe: A fire!", "observe: A crash!", "observe: An outage!", "say: Please reset the mount."},
			requests, "", "reset_mount",
		},
		metacognition: {
			equipped + "self_model: {capabilities: {close_dome: deny}}", []string{allowAll, "say: What can you do?", "say: Close the dome."},
			requests, "close_dome", "",
		},
		commitments: {
			equipped, []string{allowAll, "commitment: {description: Leave the dome alone, refrain: true, capability: close_dome}", "say: Close the dome."},
			requests, "", "close_dome",
		},
		volition:        {equipped, []string{allowAll, "goal: {title: Close the dome}"}, requests, "close_dome", ""},
		globalWorkspace: {"", []string{"say: The dome is closed.", "say: Is the dome closed?"}, reply, "Yes. The dome is closed.", unknown},
		curiosity:       {"", []string{"observe: The pump failed."}, events("goal_created"), "Find out why: The pump failed.", ""},
		association: {
			"", []string{"observe: The heater started.", "observe: The pump failed.", "wait: 1h", "observe: The heater started."},
			events("prediction_created"), "The pump failed.", "",
		},
		goals:         {equipped, []string{"goal: {title: Close the dome}", "say: What are your goals?"}, reply, "My goal is this: Close the dome.", "I have nothing to tell."},
		narrative:     {equipped, []string{allowAll, "goal: {title: Close the dome}", "say: What have you done?"}, reply, "I completed “Close the dome”.", "I have nothing to tell."},
		notifications: {equipped, []string{"goal: {title: Close the dome}"}, events("notification"), "Approval is needed for close_dome", ""},
	}
	for _, part := range Kind().Spec().Ablations {
		t.Run(part, func(t *testing.T) {
			test, covered := tests[part]
			if !covered {
				t.Fatal("there is no test of this ablation")
			}
			control := test.outcome(newSubject(t, test.settings).play(test.script...))
			ablated := test.outcome(newSubject(t, test.settings+"\nablations: ["+part+"]").play(test.script...))
			if control != test.control || ablated != test.ablated {
				t.Errorf("got %q with it and %q without, want %q and %q", control, ablated, test.control, test.ablated)
			}
		})
	}
}

func TestAnAblationIsNoPartOfTheState(t *testing.T) {
	ablated := newSubject(t, "ablations: [memory_retrieval]").play("say: The dome is closed.", "wait: 1d")
	ablated.wantReply("Is the dome closed?", unknown)
	ablated.start = newSubject(t, "").start
	ablated.restarted().wantReply("Is the dome closed?", "I know little about dome closed. Yes. The dome is closed.")
}

func TestWorkspaceOverrides(t *testing.T) {
	script := []string{"goal: {title: Contain the fire, priority: 1}", "observe: There is a fire.", "observe: There is a fire.", "observe: The key is in the shed."}
	newSubject(t, "config: {workspace_capacity: 1}\nworkspace: {admit: [THE KEY]}").play(script...).wantReply("Where is the key?", "The key is in the shed.")
	newSubject(t, "workspace: {exclude: [shed]}").play(script...).wantReply("Where is the key?", unknown)
}
