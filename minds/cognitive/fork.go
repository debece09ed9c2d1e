package cognitive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// becomeFork drops the source's authority, stops its work in flight and applies
// the variant's self-model. There is no host yet, so the next step reports it.
func (t *turn) becomeFork(inheritPolicies bool) {
	if !inheritPolicies {
		t.Policies = nil
	}
	for _, plan := range live(t.Plans) {
		plan.Status = state.Blocked
		put(t, &t.Plans, plan)
	}
	for _, intention := range live(t.Intentions) {
		intention.Status = state.Suspended
		put(t, &t.Intentions, intention)
		t.setWantStatus(intention.Key, state.Suspended)
	}

	override := t.selfModel
	t.Self.Name = cmp.Or(override.Name, t.Self.Name)
	maps.Copy(t.Self.Capabilities, override.Capabilities)
	if override.KnowledgeGaps != nil {
		t.Self.KnowledgeGaps = slices.Clone(override.KnowledgeGaps)
	}
	if override.CurrentGoals != nil {
		t.Self.CurrentGoals = slices.Clone(override.CurrentGoals)
	}
	t.Fork = state.Fork{Unreported: t.allChanges()}
}

func (t *turn) reportFork() {
	counts := map[string]int{}
	for _, row := range t.Fork.Unreported {
		counts[row.Kind]++
		t.note(row)
	}
	t.Fork.Unreported = nil
	if counts["policy"]+counts["intention"] > 0 {
		summary := fmt.Sprintf("policies dropped: %d; intentions suspended: %d", counts["policy"], counts["intention"])
		t.emit("fork_started", summary, nil)
	}
}
