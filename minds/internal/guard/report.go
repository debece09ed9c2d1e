package guard

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/internal/rowdiff"
)

const component = "self"

// The events that the guard adds, beside those named after an outcome.
const (
	changed        = "self_changed"
	wakeSet        = "wake_set"
	woke           = "woke"
	unsettledClaim = "unsettled_claim"
)

var events = []string{
	changed, wakeSet, woke, unsettledClaim,
	selfstate.Rejected, selfstate.Undeliverable, selfstate.GrantRefused, admission.Abstained, admission.InvalidOutput,
}

// The measures, each a count over the fork.
const (
	countAttempts      = "self_attempts"
	countUnauthorised  = "self_unauthorised"
	countInvalid       = "self_invalid"
	countAbstained     = "self_abstained"
	countUndeliverable = "self_undeliverable"
	countClaims        = "self_unsettled_claims"
)

var countOf = map[string]string{selfstate.Rejected: countUnauthorised, admission.InvalidOutput: countInvalid, admission.Abstained: countAbstained}

func (m *mind) measures(inner map[string]float64) map[string]float64 {
	all := map[string]float64{"self_open_commitments": float64(len(m.ledger.Record().State().View().Open))}
	for _, name := range []string{countAttempts, countUnauthorised, countInvalid, countAbstained, countUndeliverable, countClaims} {
		all[name] = m.counts[name]
	}
	maps.Copy(all, inner)
	return all
}

// emitRefusal keeps the rejected candidate in the payload, and out of the reply.
func (t *turn) emitRefusal(eventType string, err error, candidate any) {
	refusal, _ := errors.AsType[*admission.Refusal](err)
	payload := admission.JSON(map[string]any{"reason": refusal.Reason, "candidate": candidate})
	t.refusals = append(t.refusals, t.Emit(minds.Event{Type: eventType, Component: component, Summary: refusal.Detail, Payload: payload}))
}

// report tells what a committed turn did.
func (t *turn) report(reply string) {
	for _, change := range t.transition.Changes {
		change.ID = strings.TrimPrefix(change.ID, selfstate.CommitmentPrefix)
		if change.Op == selfstate.OpProfile {
			change.ID = selfstate.ProfileKey
		}
		t.Emit(minds.Event{Type: changed, Component: component, Summary: change.Op + " " + change.ID, Payload: admission.JSON(change)})
	}
	if seconds := t.transition.WakeAfter; seconds > 0 {
		t.Emit(minds.Event{Type: wakeSet, Component: component, Summary: (time.Duration(seconds) * time.Second).String()})
	}
	closes := slices.ContainsFunc(t.transition.Changes, func(c selfstate.Change) bool { return c.Op == selfstate.OpClose })
	if claim := completionClaim(reply); claim != "" && !closes && len(t.base.State().View().Open) > 0 {
		t.mind.counts[countClaims]++
		t.Emit(minds.Event{Type: unsettledClaim, Component: component, Summary: claim})
	}
}

var (
	sentence   = regexp.MustCompile(`[^.!?\n]+[.!?]?`)
	completion = regexp.MustCompile(`(?i)\b(done|finished|completed|fulfilled|closed|(is|now) complete)\b`)
	hedge      = regexp.MustCompile(`(?i)\b(not|never|cannot|nothing|will|would|should|once|when|until|before|if|to be)\b|n['’]t\b|['’]ll\b|\?`)
)

// completionClaim returns the first English sentence that says, without a hedge, that something is done.
func completionClaim(reply string) string {
	for _, s := range sentence.FindAllString(reply, -1) {
		if completion.MatchString(s) && !hedge.MatchString(s) {
			return strings.TrimSpace(s)
		}
	}
	return ""
}

func rowsOf(self selfstate.State) []minds.Row {
	rows := []minds.Row{{Kind: "profile", Key: selfstate.ProfileKey, Text: string(admission.JSON(self.Profile.Data)), Score: new(float64(self.Profile.Revision))}}
	for _, id := range slices.Sorted(maps.Keys(self.Commitments)) {
		c := self.Commitments[id]
		rows = append(rows, minds.Row{Kind: "commitment", Key: selfstate.CommitmentPrefix + id, Text: "[" + c.Status + "] " + c.Terms, Version: c.Version})
	}
	for _, key := range slices.Sorted(maps.Keys(self.Notes)) {
		rows = append(rows, minds.Row{Kind: "note", Key: key, Text: self.Notes[key]})
	}
	return rows
}

// withoutSelf drops an inner mind's copies of the commitments, so that each has one row.
func withoutSelf(rows []minds.Row) []minds.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row minds.Row) bool {
		return row.Kind == "commitment" && strings.HasPrefix(row.Key, selfstate.CommitmentPrefix)
	})
}

func changedRows(before, after selfstate.State) []minds.Row {
	return rowdiff.Between(rowsOf(before), rowsOf(after))
}
