package cognitive

import (
	"cmp"
	"time"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	// A commitment to act pulls from dueWithin before its deadline, and is broken a grace after it.
	dueWithin = 2 * time.Hour
	grace     = 15 * time.Minute
)

// bindingCommitments are those that volition weighs, oldest first.
func (t *turn) bindingCommitments() []state.Commitment {
	if !t.has(commitments) {
		return nil
	}
	return live(t.Commitments)
}

// forbidding returns the strictest commitment to refrain from an action.
func (t *turn) forbidding(action state.Action) (strictest state.Commitment, found bool) {
	for _, c := range t.bindingCommitments() {
		if c.Refrain && action.Capability != "" && covers(c.Action, action) && (!found || strictest.UnlessApproved) {
			strictest, found = c, true
		}
	}
	return strictest, found
}

// commit carries out the operator's `commitment`. Terms never change, and an id is used once.
func (t *turn) commit(c commitmentAction, cause string) {
	key := cmp.Or(c.ID, language.Key(c.Description))
	existing, known := t.Commitments.Get(key)
	switch {
	case !t.has(commitments):
		t.ignore("commitments are ablated", cause)
	case t.isGuarded():
		t.ignore("a mind with a self takes and settles commitments only under a grant", cause)
	case c.Status != "" && existing.Status != state.Active:
		t.ignore("no open commitment is named "+key, cause)
	case c.Status != "":
		t.closeCommitment(key, c.Status, cause)
	case known:
		t.ignore("there has already been a commitment named "+key, cause)
	default:
		t.makeCommitment(key, c, cause)
	}
}

func (t *turn) makeCommitment(key string, c commitmentAction, cause string) {
	commitment := state.Commitment{
		Description: c.Description, Action: state.Action{Capability: c.Capability, Target: c.Target}, Refrain: c.Refrain,
		UnlessApproved: c.Unless != "", Weight: valueOr(c.Weight, 0.8), Status: state.Active,
	}
	if c.Due > 0 {
		commitment.Due = t.now.Add(c.Due)
	}
	commitment.Header = t.header(key, t.emit("commitment_made", c.Description, fields{"refrain": c.Refrain, "weight": commitment.Weight}, cause))
	put(t, &t.Commitments, commitment)
	t.watchDeadlines(commitment.Event)
}

func (t *turn) closeCommitment(key, status, cause string) {
	c, _ := t.Commitments.Get(key)
	if c.Status != state.Active || t.awaitsSettlement(c, status, cause) {
		return
	}
	c.Status = status
	event := t.emit("commitment_"+status, c.Description, nil, cause, c.Event)
	put(t, &t.Commitments, c)
	if status == state.Broken {
		t.feel(concern, 0.2, event)
		t.notify("A commitment is broken: "+c.Description, event)
		t.narrate("I broke a commitment: "+c.Description, event)
	}
	if want, _ := t.Wants.Get(language.Key(c.Description)); want.Commitment == key {
		t.giveUp(want.Key, "its commitment is "+status, event)
	}
}

// watchDeadlines turns commitments that fall due into wants, and ends those that are past.
func (t *turn) watchDeadlines(cause string) {
	for _, c := range t.bindingCommitments() {
		want, _ := t.Wants.Get(language.Key(c.Description))
		switch timed := !c.Due.IsZero(); {
		case c.Refrain:
			if timed && t.now.After(c.Due) {
				t.closeCommitment(c.Key, state.Completed, cause)
			}
		case timed && t.now.After(c.Due.Add(grace)):
			t.closeCommitment(c.Key, state.Broken, cause)
		case want.Commitment != c.Key && (timed && c.Due.Sub(t.now) <= dueWithin || !timed && c.Capability != ""):
			if c.Capability == "" {
				c.Action = t.actionFor(c.Description)
			}
			t.want(state.Want{Description: c.Description, Origin: "commitment", Action: c.Action, Commitment: c.Key, Strength: 0.3 + 0.6*c.Weight, Urgency: 0.6}, cause, c.Event)
		}
	}
}
