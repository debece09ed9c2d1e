package proxy

import (
	"slices"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/recorder"
)

func (p *Proxy) recordedProbes() []string {
	if p.old == nil {
		return nil
	}
	return p.old.Header.Probes
}

// judgeRefusals sorts them into the summary, and returns the probes for the
// recording. A replay may make those that the recording has, and no others.
func (p *Proxy) judgeRefusals(s *Summary) (probes []string) {
	for _, refusal := range p.Refusals() {
		switch {
		case p.rules.Predates(rules.RefusalsCount):
			s.Warnings = append(s.Warnings, refusal.Message)
		case refusal.Probe == "":
			s.Refusals = append(s.Refusals, refusal.Message)
		case p.options.Calls == recorder.Recorded && !slices.Contains(p.recordedProbes(), refusal.Probe):
			s.Refusals = append(s.Refusals, refusal.Probe+" was not asked for when the recording was made: "+refusal.Message)
		default:
			s.Warnings = append(s.Warnings, refusal.Message)
			probes = append(probes, refusal.Probe)
		}
	}
	return probes
}
