package cognitive

import (
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	wantHalfLife = 6 * time.Hour
	// faded is the strength below which a want expires.
	faded = 0.1
)

func (t *turn) wantRequested(request string, urgency float64, cause string) {
	want := state.Want{Description: request, Origin: "request", Action: t.actionFor(request), Avoid: language.Forbids(request), Strength: 0.55, Urgency: urgency}
	t.want(want, cause)
}

// actionFor finds the capability whose name's first word is in a text, and which
// shares most with it. The text's other words are the target.
func (t *turn) actionFor(text string) (best state.Action) {
	stems, most := language.Stems(text), 0.0
	for _, c := range t.config.Capabilities {
		words := nameWords(c.Name)
		name := language.Stems(strings.Join(words, " "))
		fit := language.Coverage(name, stems) + 0.5*language.Coverage(language.Stems(c.Description), stems)
		if fit <= most || !slices.Contains(stems, language.Stem(words[0])) {
			continue
		}
		target := slices.DeleteFunc(language.Content(text), func(word string) bool { return slices.Contains(name, language.Stem(word)) })
		best, most = state.Action{Capability: c.Name, Target: strings.Join(target, " ")}, fit
	}
	return best
}

// want forms a want, or reinforces it if it is still live.
func (t *turn) want(w state.Want, causes ...string) {
	if !t.has(volition) {
		return
	}
	key, eventType := language.Key(w.Description), "want_created"
	drive := taskCompletion
	if w.Origin == curiosity {
		drive = curiosity
	}
	w.Strength, w.Status = w.Strength*(0.7+0.6*t.drive(drive)), state.Active
	old, _ := t.Wants.Get(key)
	if w.Suppressions = old.Suppressions; old.IsLive() {
		eventType, w.Strength = "want_reinforced", max(w.Strength, t.strength(old)+0.1)
	}
	if old.Status == state.Intended {
		w.Status = state.Intended
	}
	w.Strength = round(min(w.Strength, 1))
	w.Header = t.header(key, t.emit(eventType, w.Description, fields{"origin": w.Origin, "strength": w.Strength, "avoid": w.Avoid}, causes...))
	put(t, &t.Wants, w)
	t.crowdOut(w.Event)
	for _, other := range live(t.Wants) {
		if t.opposed(w, other) && !t.contest(w, other) {
			return
		}
	}
}

func (t *turn) strength(w state.Want) float64 {
	return round(w.Strength * halved(t.now.Sub(w.At), wantHalfLife))
}

// opposed reports whether acting on one want would defeat the other.
func (t *turn) opposed(a, b state.Want) bool {
	if a.Key == b.Key || a.Capability == "" || b.Capability == "" || a.Target != "" && b.Target != "" && !strings.EqualFold(a.Target, b.Target) {
		return false
	}
	if a.Avoid || b.Avoid {
		return a.Avoid != b.Avoid && a.Capability == b.Capability
	}
	first, _ := t.capability(a.Capability)
	second, _ := t.capability(b.Capability)
	return first.Undoes == b.Capability || second.Undoes == a.Capability
}

// backing returns the priority of a want's goal and the weight of its commitment.
func (t *turn) backing(w state.Want) (priority, weight float64) {
	goal, _ := t.Goals.Get(w.Goal)
	commitment, _ := t.Commitments.Get(w.Commitment)
	if !t.has(commitments) {
		return goal.Priority, 0
	}
	return goal.Priority, commitment.Weight
}

// contest suppresses the weaker of two opposed wants, and reports whether the newer won. It wins a tie.
func (t *turn) contest(newer, older state.Want) bool {
	pull := func(w state.Want) float64 {
		priority, weight := t.backing(w)
		return round(t.strength(w)*(0.5+0.5*w.Urgency) + 0.2*priority + 0.4*weight)
	}
	winner, loser := newer, older
	if pull(older) > pull(newer) {
		winner, loser = older, newer
	}
	summary := quote(winner.Description) + " over " + quote(loser.Description)
	event := t.emit("want_conflict", summary, fields{"winner": winner.Description, "loser": loser.Description, "pulls": []float64{pull(winner), pull(loser)}}, newer.Event, older.Event)
	t.log(state.WantConflict, summary, event)
	t.suppress(loser, "it conflicts with "+quote(winner.Description), event)
	return winner.Key == newer.Key
}

func (t *turn) suppress(w state.Want, reason string, causes ...string) {
	event := t.decide(w, state.Suppressed, reason, nil, causes...)
	t.endIntention(w.Key, state.Abandoned, reason, event)
	w.Status, w.Suppressions = state.Suppressed, w.Suppressions+1
	put(t, &t.Wants, w)
	t.feel(frustration, 0.1, event)
	if w.Suppressions >= 3 {
		t.warn("want_suppressed_repeatedly", w.Description, event, nil)
	}
}

// decide records in the ledger that a want will not be acted on now.
func (t *turn) decide(w state.Want, status, reason string, terms fields, causes ...string) string {
	payload := fields{"reason": reason}
	if terms != nil {
		payload["terms"] = terms
	}
	event := t.emit("want_"+status, w.Description, payload, causes...)
	t.setWantStatus(w.Key, status)
	line := "I " + status + " " + quote(w.Description) + " because " + reason + "."
	t.log(state.Decision, line, event)
	t.report(w.Key, line)
	return event
}

// report adds a line about a want to the reply, unless the want is the mind's own curiosity.
func (t *turn) report(key, line string) {
	if w, _ := t.Wants.Get(key); w.Origin != curiosity {
		t.news = append(t.news, line)
	}
}

func (t *turn) setWantStatus(key, status string) {
	if w, known := t.Wants.Get(key); known {
		w.Status = status
		put(t, &t.Wants, w)
	}
}

// giveUp ends a want, and any intention for it, that has lost its reason.
func (t *turn) giveUp(key, reason, cause string) {
	t.endIntention(key, state.Abandoned, reason, cause)
	if w, _ := t.Wants.Get(key); w.IsLive() || w.Status == state.Suspended {
		t.setWantStatus(key, state.Abandoned)
	}
}

// crowdOut lets the oldest wants that are not being acted on expire, once there are too many.
func (t *turn) crowdOut(cause string) {
	all := live(t.Wants)
	idle := slices.DeleteFunc(slices.Clone(all), func(w state.Want) bool { return w.Status == state.Intended })
	for _, w := range idle[:min(max(len(all)-reach, 0), len(idle))] {
		t.emit("want_expired", w.Description, nil, cause, w.Event)
		t.setWantStatus(w.Key, state.Expired)
	}
}

func (t *turn) expireWants(cause string) {
	for _, w := range live(t.Wants) {
		if w.Status != state.Intended && t.strength(w) < faded {
			t.emit("want_expired", w.Description, nil, cause, w.Event)
			t.setWantStatus(w.Key, state.Expired)
		}
	}
}
