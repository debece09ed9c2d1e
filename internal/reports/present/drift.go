package present

import (
	"fmt"

	"github.com/forklab/forklab/internal/runs/rundata"
)

func hasDrifted(use *rundata.ToolUse) bool { return use != nil && use.Drifted != nil && *use.Drifted }

func (s *summary) describeDrift(d *document) {
	if n := s.Totals.Drifted; n > 0 {
		d.sayf("%s drifted from the recording, and `ignore` let that through; `forklab show` marks them, as does `drifted` in the table `tool_uses`.", plural(n, "tool result"))
	}
}

// driftClause ends a sentence about a fork.
func driftClause(fork *rundata.Fork) string {
	drifted := 0
	for i := range fork.ToolUses {
		if hasDrifted(&fork.ToolUses[i]) {
			drifted++
		}
	}
	if drifted == 0 {
		return ""
	}
	return fmt.Sprintf("; %d of %s drifted from the recording", drifted, plural(len(fork.ToolUses), "tool result"))
}

// driftBlocks follow a use's result. owner is its fork's name, where two are shown.
func driftBlocks(owner string, use *rundata.ToolUse) []block {
	if !hasDrifted(use) {
		return nil
	}
	name := "drifted" + suffix(" in ", owner)
	if use.RecordedResult == nil || use.Result == nil {
		return []block{quotation{name, "the recorded result was another"}}
	}
	return []block{comparison{name + " from", *use.RecordedResult, "to", *use.Result}}
}
