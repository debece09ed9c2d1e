package cognitive

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// correct takes the operator's word as the truth. Confidence held until now is scored against it.
func (t *turn) correct(c correctionAction, cause string) {
	if c.Retract != "" {
		if belief, _ := t.sides(c.Retract); belief.Status == "" || !belief.IsHeld() {
			t.ignore("the mind does not believe "+c.Retract, cause)
		} else {
			t.retract(belief, t.logCorrection("retract: "+c.Retract, cause))
		}
	}
	if c.Assert == "" {
		return
	}
	event := t.logCorrection("assert: "+c.Assert, cause)
	belief, rivals := t.sides(c.Assert)
	if belief.Status != "" && belief.IsHeld() {
		t.calibrate(belief.Confidence, true, event)
	}
	for _, rival := range rivals {
		t.retract(rival, event)
	}
	belief, _ = t.sides(c.Assert)
	belief.Evidence = withEvidence(supportOf(belief), state.Evidence{Source: fromOperator.name, Weight: 2 * fromOperator.credibility})
	belief = t.revise(belief, "asserted by the operator", event)
	t.hold(heldBelief, belief.Header, belief.Proposition)
	t.closeGaps(c.Assert)
	t.answerInvestigations(belief.Key, event)
}

func supportOf(belief state.Belief) []state.Evidence {
	return slices.DeleteFunc(slices.Clone(belief.Evidence), func(e state.Evidence) bool { return e.Against })
}

func (t *turn) logCorrection(text, cause string) string {
	event := t.emit("correction_applied", text, nil, cause)
	t.log(state.Correction, text, event)
	return event
}

// retract withdraws a belief, the memory of being told it, and its weight against its rivals.
func (t *turn) retract(belief state.Belief, cause string) {
	t.calibrate(belief.Confidence, false, cause)
	t.withdraw(belief, state.Retracted, "corrected by the operator", cause)
	p := language.Parse(belief.Proposition)
	if stems := language.Stems(belief.Proposition); len(stems) > 0 {
		for _, memory := range t.Memories.Find(stems[0], reach) {
			told := slices.ContainsFunc(language.Clauses(strings.TrimPrefix(memory.Content, recurring)), func(sentence string) bool { return language.Parse(sentence).Agrees(p) })
			if memory.Retracted = told; told {
				put(t, &t.Memories, memory)
			}
		}
	}
	_, rivals := t.sides(belief.Proposition)
	for _, rival := range rivals {
		_, others := t.sides(rival.Proposition)
		kept := slices.DeleteFunc(slices.Clone(rival.Evidence), func(e state.Evidence) bool { return strings.HasPrefix(e.Source, rivalPrefix) })
		rival.Evidence = append(kept, opposition(others)...)
		t.weaken(rival, "a rival was retracted", cause)
		t.answerInvestigations(rival.Key, cause)
	}
	t.answerInvestigations(belief.Key, cause)
	t.narrate("I was corrected on "+strings.Join(language.Content(belief.Proposition), " ")+".", cause)
}
