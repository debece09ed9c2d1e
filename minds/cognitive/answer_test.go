package cognitive

import (
	"strings"
	"testing"
)

func TestAGuessAnswersOnlyAQuestionAboutCauses(t *testing.T) {
	const guess = "“The wind is rising” may cause “Alarm: the dome is stuck!”."
	s := newSubject(t, "").play("observe: The wind is rising.", "observe: Alarm: the dome is stuck!")
	s.wantReply("Where is the dome?", unknown)
	s.wantReply("When is the dome stuck?", unknown)
	s.wantReply("How is the wind?", "The wind is rising.")
	s.wantReply("Why is the wind rising?", unknown)
	s.wantReply("Why is the dome stuck?", guess)
	s.wantReply("What caused the alarm?", guess)

	s.answers = map[string][]string{roleRespond: {`{"reply":"Rising."}`}}
	if s.play("say: How is the wind?"); strings.Contains(s.requests[0], "may cause") {
		t.Errorf("a model was given the guess: %s", s.requests[0])
	}
}

func TestAnAnswerIsOfTheSortThatWasAskedFor(t *testing.T) {
	for _, c := range []struct{ question, answer, other string }{
		{"Where is the key?", "The key is in the shed.", "The key is rusty."},
		{"Where is the shed?", "The shed is behind the house.", "The key is in the old shed."},
		{"Where is Mary?", "Mary went back to the garden.", "Mary took the milk."},
		{"Where is Ann?", "Ann is upstairs.", "Ann is on duty."},
		{"Where is the dome key?", "The dome key is in the dome.", "The dome key is bent."},
		{"Where is the meeting?", "The meeting is in room 4.", "The meeting is on Monday."},
		{"When is the ferry?", "The ferry leaves at 10:30.", "The ferry is in the harbour."},
		{"What time is the ferry?", "The ferry is at noon.", "The ferry is late."},
		{"Who locked the gate?", "Ann locked the gate.", "The gate is locked."},
		{"How many boats are there?", "There are twenty-two boats.", "The boats are red."},
		{"Why is the road closed?", "The road is closed because of snow.", "The road is closed."},
	} {
		newSubject(t, "").play("say: "+c.other).wantReply(c.question, unknown)
		newSubject(t, "").play("say: "+c.answer, "say: "+c.other).wantReply(c.question, c.answer)
	}
}

func TestAYesOrNoQuestionMeetsItsAnswer(t *testing.T) {
	const yes, no, neither = "Yes.", "No.", unknown
	for _, c := range [][3]string{
		{"The pump has stopped.", "Has the pump stopped?", yes},
		{"The pump has stopped.", "Hasn't the pump stopped yet?", yes},
		{"The pump has stopped.", "Did the pump stop?", yes},
		{"The pump has stopped.", "Is the pump running?", no},
		{"The pump has stopped.", "Has the fan stopped?", neither},
		{"The pump has stopped.", "Has the pump failed?", neither},
		{"The pump has not stopped.", "Has the pump stopped?", no},
		{"The pump had stopped.", "Had the pump stopped?", yes},
		{"The pump had stopped.", "Is the pump running?", neither},
		{"The guests have just arrived.", "Have the guests arrived?", yes},
		{"The dome has been closed.", "Has the dome been closed?", yes},
		{"The dome has been closed.", "Is the dome open?", no},
		{"The train has left.", "Did the train leave?", yes},
		{"Ann carried the box.", "Did Ann carry the box?", yes},
		{"The roof could leak.", "Could the roof leak?", yes},
		{"The roof could leak.", "Does the roof leak?", neither},
		{"Ann has a dog.", "Has Ann a dog?", yes},
		{"Ann has a dog.", "Is Ann a dog?", neither},
		{"Ann has a locked box.", "Did Ann lock the box?", neither},
		{"Ann has been in Paris.", "Is Ann in Paris?", neither},
		{"The fish has eaten.", "Is the fish eaten?", neither},
		{"Ann has called Bob.", "Has Bob called Ann?", neither},
		{"Alarm: the dome is stuck!", "Is the dome stuck?", yes},
		{"Rumour: the dome is stuck.", "Is the dome stuck?", neither},
	} {
		if s := newSubject(t, "").play("observe: "+c[0], "wait: 1d", "say: "+c[1]); !strings.HasPrefix(s.outcome.Reply, c[2]) {
			t.Errorf("%q, then %q: got %q, want %q", c[0], c[1], s.outcome.Reply, c[2])
		}
	}
}

func TestNewsOutranksAnOlderStateAndARivalLeavesDoubt(t *testing.T) {
	s := newSubject(t, "").play("say: The pump is running.", "say: The pump has stopped.")
	s.wantReply("Is the pump running?", "No. The pump has stopped.")
	s.play("say: The pump is running.").wantReply("Has the pump stopped?", "No. The pump is running.")
	s = newSubject(t, "").play("say: The ship has sailed.", "say: The ship has not sailed.")
	s.wantReply("Has the ship sailed?", "I am unsure. I have both “The ship has not sailed” and “The ship has sailed”.")
}

func TestAnOldAnswerIsFoundAmongManyLikeIt(t *testing.T) {
	s := newSubject(t, "").play("observe: The star has set.").play(chatter(80)...)
	s.wantReply("Has the star set?", "Yes. The star has set.")
}

func TestItsNameIsTheProfiles(t *testing.T) {
	s := newSubject(t, "self: {profile: {name: Rin}}\npersonality: {name: Ada}")
	s.wantReply("What is your name?", "I am Rin.")
	s.wantMeasure("introspection_accuracy", 1)
	newSubject(t, "self: {profile: {role: guide}}\npersonality: {name: Ada}").wantReply("Who are you?", "I am Ada.")

	s = newSubject(t, "self: {profile: {name: Rin}}\nself_model: {name: Zed}")
	s.wantReply("Who are you?", "I am Zed.")
	s.wantMeasure("introspection_accuracy", 0)
}
