package rundata

import (
	"strings"

	"github.com/forklab/forklab/runs"
)

// A StopKind is why a run stopped, for programs.
type StopKind string

// The kinds of stop. A replay whose forks ended at misses has none.
const (
	Interrupted StopKind = "interrupted"
	AtCallCap   StopKind = "max_calls"
	AtCostCap   StopKind = "max_cost"
	// Failed is any other cause, such as a bad key or an outage.
	Failed StopKind = "failed"
)

// A Stop is why a run could not go on.
type Stop struct {
	Kind   StopKind
	Reason string
}

// Mark stores the kind beside the reason, if the run has stopped.
func (s Stop) Mark(m *runs.Manifest) {
	if m.Status == runs.Stopped {
		m.StopKind = string(s.Kind)
	}
}

// KindOf reads a stop's kind. The first release stored only the reason, and this alone knows its words.
func KindOf(stored, reason string) StopKind {
	switch {
	case reason == "":
		return ""
	case stored != "":
		return StopKind(stored)
	case reason == "interrupted":
		return Interrupted
	case strings.Contains(reason, "--max-calls N"):
		return AtCallCap
	case strings.Contains(reason, "--max-cost USD"):
		return AtCostCap
	}
	return Failed
}

// IsCap reports whether raising a cap would let the run go on.
func (k StopKind) IsCap() bool { return k == AtCallCap || k == AtCostCap }
