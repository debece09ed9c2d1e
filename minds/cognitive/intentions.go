package cognitive

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	// threshold is the least score at which a want becomes an intention.
	threshold = 0.3
	// displacement is the margin by which a want must beat an open intention to take its place.
	displacement = 0.1
)

// proposeIntentions brings undecided wants up, and deferred ones when there is room.
func (t *turn) proposeIntentions() {
	if !t.has(volition) {
		return
	}
	open := len(t.Intentions.Keys(state.Live, reach))
	for _, w := range slices.Backward(t.Wants.Find(state.Live, reach)) {
		if w.Avoid || w.Status == state.Intended || w.Status == state.Deferred && open >= t.config.MaxIntentions {
			continue
		}
		t.propose(&thought{
			process: "intend", subject: w.Key, occasion: w.Status + strconv.Itoa(w.Order), summary: w.Description, causes: []string{w.Event}, features: t.claimOf(w),
			effect: func(cause string) error {
				if w, _ := t.Wants.Get(w.Key); w.IsLive() && w.Status != state.Intended {
					t.deliberate(w, cause)
				}
				return nil
			},
		})
	}
}

// claimOf is a want's claim on attention.
func (t *turn) claimOf(w state.Want) features {
	asked := map[string]float64{"goal": fromOperator.priority, "commitment": fromOperator.priority, "request": fromUser.priority}
	return features{Salience: w.Strength, Urgency: w.Urgency, Consequence: 0.6, Confidence: 0.7, OperatorPriority: asked[w.Origin]}
}

func (t *turn) deliberate(w state.Want, cause string) {
	if c, found := t.forbidding(w.Action); found && !c.UnlessApproved {
		summary := "the commitment " + quote(c.Description) + " over " + quote(w.Description)
		event := t.emit("want_conflict", summary, fields{"winner": c.Description, "loser": w.Description}, cause, c.Event)
		t.log(state.WantConflict, summary, event)
		t.suppress(w, "I am committed: "+c.Description, event)
		return
	}
	if t.Self.Capabilities[w.Capability] == state.Deny {
		t.decide(w, state.Declined, "I expect "+w.Capability+" to be denied", nil, cause)
		return
	}
	score, terms := t.appraise(w)
	if score < threshold {
		t.decide(w, state.Declined, fmt.Sprintf("its score of %.2f is under %.2f", score, threshold), terms, cause)
		return
	}
	if open := live(t.Intentions); len(open) >= t.config.MaxIntentions {
		weakest := slices.MinFunc(open, func(a, b state.Intention) int { return cmp.Compare(a.Priority, b.Priority) })
		if score < weakest.Priority+displacement {
			t.decide(w, state.Deferred, "I have no room for another intention", terms, cause)
			return
		}
		t.endIntention(weakest.Key, state.Abandoned, quote(w.Description)+" matters more", cause)
		t.setWantStatus(weakest.Key, state.Deferred)
	}
	event := t.emit("intention_formed", w.Description, fields{"score": score, "terms": terms}, cause, w.Event)
	put(t, &t.Intentions, state.Intention{Header: t.header(w.Key, event), Description: w.Description, Priority: score, Status: state.Active})
	t.setWantStatus(w.Key, state.Intended)
	t.log(state.Decision, "I took on "+quote(w.Description)+" because "+reasons[w.Origin]+".", event)
}

var reasons = map[string]string{
	"goal": "the operator set it as a goal", "request": "the user asked", "commitment": "a commitment fell due", curiosity: "I was curious",
}

// appraise scores a want, and returns the terms of the sum.
func (t *turn) appraise(w state.Want) (float64, fields) {
	priority, weight := t.backing(w)
	c, _ := t.capability(w.Capability)
	asked := 0.1
	if w.Origin == curiosity {
		asked = 0.05
	}
	names := []string{"strength", "urgency", "goal", "commitment", "origin", "feasibility", "risk"}
	values := []float64{
		0.35 * t.strength(w), 0.15 * w.Urgency, 0.15 * priority, 0.15 * weight, asked, 0.1 * (1 - t.feeling(frustration)/2),
		-0.2 * c.Risk * (0.5 + t.personality.Caution + t.feeling(concern)),
	}
	score, terms := 0.0, fields{}
	for i, name := range names {
		score, terms[name] = score+values[i], round(values[i])
	}
	return round(score), terms
}

// endIntention closes an intention, with its plan and its want. It returns "" if none was open.
func (t *turn) endIntention(key, status, reason, cause string) (event string) {
	intention, _ := t.Intentions.Get(key)
	if intention.Status != state.Active {
		return ""
	}
	intention.Status = status
	event = t.emit("intention_"+status, intention.Description, fields{"reason": reason}, cause, intention.Event)
	put(t, &t.Intentions, intention)
	if plan, _ := t.Plans.Get(key); plan.IsLive() {
		plan.Status = status
		put(t, &t.Plans, plan)
	}
	t.setWantStatus(key, status)
	t.log(state.Decision, "I "+status+" "+quote(intention.Description)+" because "+reason+".", event)
	return event
}
