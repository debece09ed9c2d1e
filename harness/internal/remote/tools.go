package remote

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/recorder/toolbox"
)

// ToolsSeen is the evidence for a run's warnings about tools. That of its parts adds up.
type ToolsSeen struct {
	// Known are the tools that were offered or used, and Named those that expectations speak of.
	Known map[string]bool `json:"known,omitempty"`
	Named map[string]bool `json:"named,omitempty"`
	// BlindJudge says that a judge which sees no tools graded a step that used some.
	BlindJudge bool `json:"blind_judge,omitempty"`
}

// NoToolsSeen is the evidence before any fork.
func NoToolsSeen() ToolsSeen { return ToolsSeen{Known: map[string]bool{}, Named: map[string]bool{}} }

// Add takes in what another part saw.
func (t *ToolsSeen) Add(other ToolsSeen) {
	maps.Copy(t.Known, other.Known)
	for name, counts := range other.Named {
		t.Named[name] = t.Named[name] || counts
	}
	t.BlindJudge = t.BlindJudge || other.BlindJudge
}

// Warnings name the expectations on tools that cannot mean what they seem to.
func (t ToolsSeen) Warnings(declared toolbox.Specs) (notes []string) {
	known := slices.Sorted(maps.Keys(t.Known))
	for _, name := range slices.Sorted(maps.Keys(t.Named)) {
		// Nothing lists the paths of an HTTP service.
		service, _, isPath := strings.Cut(name, " ")
		if !t.Named[name] || t.Known[name] || isPath && declared[service] != nil {
			continue
		}
		note := fmt.Sprintf("No request offered a tool named %q, so an expectation that it is never called cannot fail", name)
		if len(known) > 0 {
			note += "; " + problem.Choose(name, known)
		}
		notes = append(notes, strings.Replace(note+".", "?.", "?", 1))
	}
	if t.BlindJudge {
		notes = append(notes, "A judge graded steps that used tools without seeing them, so it may pass a mind that only claims to have acted; write `judge: {rubric: …, sees: [tools]}`.")
	}
	return notes
}
