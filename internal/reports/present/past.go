package present

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/runs"
)

// pastReport says whether a counterfactual's baseline repeats what its stored mind really did.
type pastReport struct {
	Mind     string `json:"mind"`
	Baseline string `json:"baseline,omitempty"`
	// Forks counts the baseline's that finished, and Repeated those with the past's replies and events at every step.
	Forks    int `json:"forks"`
	Repeated int `json:"repeated"`
	// First is the first difference in the first fork that has one.
	First *pastDifference `json:"first_difference,omitempty"`
	// OlderRules counts the steps that go by rules which have been mended since.
	OlderRules int `json:"steps_by_older_rules,omitempty"`
}

type pastDifference struct {
	Case     string `json:"case_id"`
	Trial    int    `json:"trial"`
	Stimulus string `json:"stimulus_id"`
	// Part is reply or events.
	Part string `json:"part"`
}

// livedPast is the part of a stored scenario that tells of a mind's past.
type livedPast struct {
	Past  string
	Steps map[string]struct {
		Reply, Events string
		Rules         map[string]string
	} `json:"past_steps"`
}

type finishedStep struct {
	Case     string `json:"case_id"`
	Trial    int    `json:"trial"`
	Stimulus string `json:"stimulus_id"`
	Reply    string `json:"reply"`
	Events   string `json:"event_digests"`
}

// differenceAt is empty for a probe, which has no past.
func (l livedPast) differenceAt(step finishedStep) string {
	then, lived := l.Steps[step.Stimulus]
	switch {
	case !lived:
		return ""
	case then.Reply != canon.Digest(step.Reply):
		return "reply"
	case then.Events != canon.Digest(step.Events):
		return "events"
	}
	return ""
}

func (s *summary) loadPast(q *querier) *pastReport {
	var lived livedPast
	if json.Unmarshal(s.run.Scenario, &lived) != nil || len(lived.Steps) == 0 {
		return nil
	}
	p := &pastReport{Mind: lived.Past}
	for _, step := range lived.Steps {
		if step.Rules != nil {
			p.OlderRules++
		}
	}
	variants := s.run.Plan.Variants
	whole := slices.IndexFunc(variants, func(v runs.Variant) bool { return v.Settings["omit"] == "" })
	if whole < 0 {
		return p
	}
	p.Baseline = variants[whole].Name
	forks, differing := map[string]bool{}, map[string]bool{}
	for _, step := range load[finishedStep](q, true, queries.FinishedSteps, p.Baseline) {
		fork := fmt.Sprint(step.Trial, " ", step.Case)
		forks[fork] = true
		part := lived.differenceAt(step)
		if part == "" {
			continue
		}
		differing[fork] = true
		if p.First == nil {
			p.First = &pastDifference{step.Case, step.Trial, step.Stimulus, part}
		}
	}
	p.Forks = len(forks)
	p.Repeated = len(forks) - len(differing)
	return p
}

func (p *pastReport) describe(d *document) {
	switch {
	case p == nil:
		return
	case p.Forks == 0:
		d.warnf("No fork of the baseline finished, so it is unknown whether it repeats the real past of %s.", p.Mind)
	case p.First == nil:
		d.sayf("%s repeats the real past of %s, in every reply and event.", p.Baseline, p.Mind)
	case p.Forks == 1:
		d.warnf("%s does not repeat the real past of %s: it first differs at %s, in its %s.", p.Baseline, p.Mind, p.First.Stimulus, p.First.Part)
	default:
		d.warnf("%s does not repeat the real past of %s in %d of %s: case %s, trial %d first differs at %s, in its %s.",
			p.Baseline, p.Mind, p.Forks-p.Repeated, plural(p.Forks, "fork"), p.First.Case, p.First.Trial, p.First.Stimulus, p.First.Part)
	}
	if p.OlderRules > 0 {
		d.sayf("Older rules, those of their day, hold in %s of that past.", plural(p.OlderRules, "step"))
	}
}
