package cognitive

import (
	"math"
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	keptVersions     = 20
	keptAlternatives = 8
	// rivalPrefix marks evidence that is against a belief because it is for a rival.
	rivalPrefix = "rival from "
	// replacedBy opens the reason for which a belief was superseded.
	replacedBy = "replaced by: "
)

// bearingOn returns the beliefs that agree with a proposition, deny it, or fill its slot.
func (t *turn) bearingOn(p language.Proposition) []state.Belief {
	found := t.Beliefs.Find("!core "+p.Core, reach)
	if p.Slot == "" {
		return found
	}
	for _, belief := range t.Beliefs.Find("!slot "+p.Slot, reach) {
		if language.Parse(belief.Proposition).Core != p.Core {
			found = append(found, belief)
		}
	}
	return found
}

// sides returns the belief that says what a claim says, new if need be, and the held beliefs that exclude it.
func (t *turn) sides(claim string) (belief state.Belief, rivals []state.Belief) {
	p := language.Parse(claim)
	belief = state.Belief{Header: state.Header{Key: language.Key(claim)}, Proposition: claim, Prior: round(0.7 - 0.4*t.personality.Scepticism)}
	for _, other := range t.bearingOn(p) {
		switch q := language.Parse(other.Proposition); {
		case p.Agrees(q):
			belief = other
		case p.Excludes(q) && other.IsHeld():
			rivals = append(rivals, other)
		}
	}
	return belief, rivals
}

// believe counts a claim as evidence for its belief and against that belief's rivals.
func (t *turn) believe(claim string, from source, cause string) {
	belief, rivals := t.sides(claim)
	if belief.Status == state.Retracted {
		t.news = append(t.news, "The operator has ruled that out: "+belief.Proposition)
		return
	}
	if belief.Status == state.Superseded {
		belief.Status, belief.Evidence = state.Tentative, nil
	}
	p := language.Parse(claim)
	var contradicted, replaced []state.Belief
	for _, rival := range rivals {
		// A tool reads the world as it is now, so its result is news too.
		if from == fromTool || p.Changeable && language.Parse(rival.Proposition).Core != p.Core {
			replaced = append(replaced, rival)
		} else {
			contradicted = append(contradicted, rival)
		}
		belief.Alternatives = withAlternative(belief.Alternatives, rival.Proposition)
	}
	if belief.Evidence == nil {
		belief.Evidence = opposition(contradicted)
	}
	belief.Evidence = withEvidence(belief.Evidence, state.Evidence{Source: from.name, Weight: from.credibility})
	belief = t.revise(belief, "stated by "+from.name, cause)
	t.hold(heldBelief, belief.Header, belief.Proposition)
	t.closeGaps(claim)
	t.checkSources(belief)

	for _, rival := range replaced {
		t.withdraw(rival, state.Superseded, replacedBy+claim, belief.Event)
	}
	for _, rival := range contradicted {
		t.contradict(rival, belief, from)
	}
}

// opposition is the evidence for some rivals, turned against a new belief.
func opposition(rivals []state.Belief) (against []state.Evidence) {
	for _, rival := range rivals {
		for _, e := range rival.Evidence {
			if !e.Against {
				against = append(against, state.Evidence{Source: rivalPrefix + e.Source, Against: true, Weight: e.Weight, Count: e.Count})
			}
		}
	}
	return against
}

func (t *turn) contradict(rival, belief state.Belief, from source) {
	summary := quote(belief.Proposition) + " against " + quote(rival.Proposition)
	event := t.emit("contradiction_detected", summary, fields{"new": belief.Proposition, "old": rival.Proposition}, belief.Event, rival.Event)
	rival.Evidence = withEvidence(rival.Evidence, state.Evidence{Source: rivalPrefix + from.name, Against: true, Weight: from.credibility})
	rival.Alternatives = withAlternative(rival.Alternatives, belief.Proposition)
	t.weaken(rival, "contradicted by "+from.name, event)
	t.news = append(t.news, "That contradicts what I had: "+rival.Proposition)
	t.stir(consistency, 0.15, event)
	t.feel(concern, 0.1, event)
	t.wonder("Find out which is true: "+eitherOrder(belief.Proposition, rival.Proposition), rival.Key, features{Contradiction: 1}, event)
}

// eitherOrder names a pair alike whichever came first.
func eitherOrder(a, b string) string { return quote(min(a, b)) + " or " + quote(max(a, b)) }

func withEvidence(all []state.Evidence, e state.Evidence) []state.Evidence {
	all = slices.Clone(all)
	i := slices.IndexFunc(all, func(other state.Evidence) bool { return other.Source == e.Source && other.Against == e.Against })
	if i < 0 {
		i, all = len(all), append(all, e)
	}
	all[i].Count++
	return all
}

func withAlternative(all []string, proposition string) []string {
	if slices.Contains(all, proposition) {
		return all
	}
	return slices.Concat(all[max(len(all)-keptAlternatives+1, 0):], []string{proposition})
}

// weigh computes a belief's confidence and status. A source that repeats itself
// adds a quarter each time, up to half as much again.
func weigh(b state.Belief) (confidence float64, status string) {
	var support, doubt float64
	for _, e := range b.Evidence {
		weight := e.Weight * min(1+0.25*float64(e.Count-1), 1.5)
		if e.Against {
			doubt += weight
		} else {
			support += weight
		}
	}
	prior := min(max(b.Prior, 0.02), 0.98)
	odds := math.Log(prior/(1-prior)) + 1.5*(support-doubt)
	confidence = round(min(max(1/(1+math.Exp(-odds)), 0.02), 0.98))
	switch {
	case support > 0 && doubt >= support/2 && confidence > 0.2 && confidence < 0.8:
		return confidence, state.Contested
	case confidence <= 0.2:
		return confidence, state.Rejected
	case confidence < 0.7:
		return confidence, state.Tentative
	case confidence < 0.85:
		return confidence, state.Likely
	default:
		return confidence, state.Accepted
	}
}

// revise recomputes a belief and makes it the newest.
func (t *turn) revise(b state.Belief, reason, cause string) state.Belief {
	b.Header = t.header(b.Key, b.Event)
	return t.weaken(b, reason, cause)
}

// weaken recomputes a belief without making it any newer.
func (t *turn) weaken(b state.Belief, reason, cause string) state.Belief {
	eventType := "belief_updated"
	if _, known := t.Beliefs.Get(b.Key); !known {
		eventType = "belief_created"
	}
	b.Confidence, b.Status = weigh(b)
	return t.storeVersion(b, eventType, reason, cause)
}

// withdraw ends a belief as superseded or retracted.
func (t *turn) withdraw(b state.Belief, status, reason, cause string) {
	if b.Status = status; status == state.Retracted {
		b.Confidence = 0
	}
	t.storeVersion(b, "belief_"+status, reason, cause)
	t.Working = slices.DeleteFunc(t.Working, func(held state.Held) bool { return held.Key == b.Key })
}

func (t *turn) storeVersion(b state.Belief, eventType, reason, cause string) state.Belief {
	version := state.BeliefVersion{Number: 1, Status: b.Status, Confidence: b.Confidence, Reason: language.Clip(reason)}
	if n := len(b.Versions); n > 0 {
		version.Number = b.Versions[n-1].Number + 1
	}
	b.Versions = slices.Concat(b.Versions[max(len(b.Versions)-keptVersions+1, 0):], []state.BeliefVersion{version})
	b.Event = t.emit(eventType, b.Proposition, fields{"confidence": b.Confidence, "status": b.Status, "version": version.Number, "reason": version.Reason}, cause)
	put(t, &t.Beliefs, b)
	return b
}
