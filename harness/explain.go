package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// excerptRunes is how much of two long texts is kept around their first difference.
const excerptRunes = 1000

// explain says how a step differs from its recording.
func (l *labeller) explain(id rundata.ForkID, step rundata.Step, reason string) (*rundata.Mismatch, error) {
	m := &rundata.Mismatch{Step: step.Step, Label: step.Label, Reason: reason}
	if step.Label == runs.Approximate {
		return m, l.explainMiss(m)
	}
	recorded := l.recordedSteps[step.Step]
	if recorded.Reply != step.Reply {
		m.Difference = excerpt(canon.Difference{Path: "reply", Was: recorded.Reply, Now: step.Reply})
	}
	gone, added := l.lacking(recorded.Events, step.Events), l.lacking(step.Events, recorded.Events)
	m.OnlyRecorded = typesOf(gone, m)
	m.OnlyReplayed = typesOf(added, m)
	m.Events = l.eventChanges(id, gone, added)
	if reason == digestsDiffer && recorded.Reply == step.Reply && m.OnlyRecorded == nil && m.OnlyReplayed == nil {
		m.Reason = "the step has the same events in another order"
		if slices.EqualFunc(recorded.Events, step.Events, func(a, b rundata.Event) bool { return comparedDigest(a, l.byShape) == comparedDigest(b, l.byShape) }) {
			m.Reason = "the step's reply and events are the same, so its state, how it ended or the scenario's `compare` has changed"
		}
		if files := l.describeFiles(); files != "" {
			m.Reason = "the step's reply is the same, but by the fork's end " + files
		}
	}
	return m, nil
}

// describeFiles names the first few files that are not left as they were recorded.
func (l *labeller) describeFiles() string {
	const mostNamed = 3
	paths := slices.Concat(slices.Collect(maps.Keys(l.files)), slices.Collect(maps.Keys(l.recordedFiles)))
	slices.Sort(paths)
	var clauses []string
	for _, path := range slices.Compact(paths) {
		switch was, now := l.recordedFiles[path], l.files[path]; {
		case now == "":
			clauses = append(clauses, path+" is no longer changed")
		case was == "":
			clauses = append(clauses, path+" is newly changed")
		case was != now:
			clauses = append(clauses, path+" is changed in another way")
		}
	}
	if more := len(clauses) - mostNamed; more > 0 {
		clauses = append(clauses[:mostNamed], fmt.Sprintf("and so on for %d more", more))
	}
	return strings.Join(clauses, ", ")
}

// lacking lists the events that others has no match for.
func (l *labeller) lacking(events, others []rundata.Event) (lone []rundata.Event) {
	unmatched := map[string]int{}
	for _, event := range others {
		unmatched[comparedDigest(event, l.byShape)]++
	}
	for _, event := range events {
		digest := comparedDigest(event, l.byShape)
		unmatched[digest]--
		if unmatched[digest] < 0 {
			lone = append(lone, event)
		}
	}
	return lone
}

// typesOf also notes the events' components.
func typesOf(events []rundata.Event, m *rundata.Mismatch) (types []string) {
	for _, event := range events {
		types = append(types, event.Type)
		if event.Component != "" && !slices.Contains(m.Components, event.Component) {
			m.Components = append(m.Components, event.Component)
		}
	}
	return types
}

// explainMiss compares the request that missed with the one recorded in its place.
func (l *labeller) explainMiss(m *rundata.Mismatch) error {
	calls := l.calls[m.Step]
	missed := calls[slices.IndexFunc(calls, isMiss)]
	m.Components = []string{"model call (" + missed.Role + ")"}
	if missed.IsTool() && !l.isNew {
		return l.explainMissedUse(m, missed)
	}
	candidates := filter(l.leftOver(m.Step), func(c rundata.Call) bool { return c.Scope == missed.Scope })
	switch {
	case l.isNew:
		m.Reason = "the recording has no such fork"
		return nil
	case l.sharingChanged:
		m.Reason = "`independent` has changed since the recording, and with it the keys of the calls"
		return nil
	case len(candidates) == 0 || l.firstMiss == nil:
		m.Reason = fmt.Sprintf("the role %s made a call that the recording does not have at this step", missed.Role)
		return nil
	}
	if sameRole := filter(candidates, func(c rundata.Call) bool { return c.Role == missed.Role }); sameRole != nil {
		candidates = sameRole
	}
	var hashes []string
	for _, candidate := range candidates {
		hashes = append(hashes, candidate.Hash)
	}
	recorded, err := l.reference.Nearest(*l.firstMiss, hashes)
	if err != nil {
		m.Reason = "the recording is incomplete: " + err.Error()
		return nil
	}
	m.Reason = fmt.Sprintf("the request of the role %s differs from the one recorded", missed.Role)
	recorded = dispatch.AsMatched(recorded, l.ignored)
	asked := dispatch.AsMatched(*l.firstMiss, l.ignored)
	differences := recorded.Diff(asked)
	switch {
	case recorded.Model != l.firstMiss.Model:
		m.Difference = canon.Difference{Path: "llm_roles." + missed.Role, Was: recorded.Model, Now: l.firstMiss.Model}
	case len(differences) > 0:
		if missed.Scope != scopeJudge && missed.Scope != scopeUser {
			m.Masks = mask.Suggest(recorded.Body, asked.Body)
		}
		if m.Difference = excerpt(differences[0]); len(differences) > 1 {
			m.Reason += fmt.Sprintf(" in %d places", len(differences))
		}
	default:
		m.Reason = "the recording lists this call but has no answer under its key"
	}
	return nil
}

func (l *labeller) explainMissedUse(m *rundata.Mismatch, missed rundata.Call) error {
	m.Components = []string{"tool (" + missed.Role + ")"}
	m.Reason = fmt.Sprintf("the tool %s was used in a way that the recording does not have at this step", missed.Role)
	var hashes []string
	for _, recorded := range l.leftOver(m.Step) {
		if recorded.IsTool() && recorded.Role == missed.Role {
			hashes = append(hashes, recorded.Hash)
		}
	}
	if slices.Contains(hashes, missed.Hash) {
		m.Reason = fmt.Sprintf("the tool %s has state, and its uses came in another order than they were recorded in", missed.Role)
		return nil
	}
	if hashes == nil || l.firstMiss == nil {
		return nil
	}
	recorded, err := l.reference.Nearest(*l.firstMiss, hashes)
	if differences := recorded.Diff(*l.firstMiss); err == nil && len(differences) > 0 {
		m.Reason = fmt.Sprintf("the use of the tool %s differs from the one recorded", missed.Role)
		m.Difference = excerpt(differences[0])
		m.Masks = mask.Suggest(recorded.Body, l.firstMiss.Body)
	}
	return err
}

func excerpt(d canon.Difference) canon.Difference {
	was, now := []rune(d.Was), []rune(d.Now)
	if max(len(was), len(now)) <= excerptRunes {
		return d
	}
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	from := max(same-excerptRunes/4, 0)
	cut := func(text []rune) string {
		to := min(from+excerptRunes, len(text))
		return map[bool]string{true: "…"}[from > 0] + string(text[from:to]) + map[bool]string{true: "…"}[to < len(text)]
	}
	return canon.Difference{Path: cmp.Or(d.Path, "."), Was: cut(was), Now: cut(now)}
}
