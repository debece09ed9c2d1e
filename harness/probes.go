package harness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

var _ child.ProbeHost = (*host)(nil)

// NoteProbe makes a new list, since variants that branched share the old one.
func (h *host) NoteProbe(probe string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	probes := slices.Concat(h.fork.record.Probes, []string{probe})
	slices.Sort(probes)
	h.fork.record.Probes = slices.Compact(probes)
}

// judgeProbes lets a program look in vain for what it also looked for when it was recorded, and for nothing else.
func (l *labeller) judgeProbes(fork *rundata.Fork) error {
	for _, probe := range fork.Probes {
		known, err := l.reference.HasProbe(probe)
		if err != nil {
			return err
		}
		if !known {
			reason := fmt.Sprintf("the recorder refused %s, which was not asked for when the recording was made", probe)
			fork.Label = runs.Diverged
			fork.Mismatch = cmp.Or(fork.Mismatch, &rundata.Mismatch{Label: runs.Diverged, Reason: reason})
		}
	}
	return nil
}
