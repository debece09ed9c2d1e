package present

import (
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/analysis/queries"
)

// protocolReport has the figures behind a research protocol's section.
type protocolReport struct {
	Kind        string          `json:"kind"`
	Means       []meanRow       `json:"measure_means"`
	Overlap     []overlapRow    `json:"overlap"`
	Ranges      []rangeRow      `json:"ranges"`
	Share       []shareRow      `json:"architecture_share"`
	Downstream  []downstreamRow `json:"downstream"`
	Differences []differenceRow `json:"state_differences"`
	Conflicts   []conflictRow   `json:"conflicts"`
	Past        *pastReport     `json:"past,omitempty"`

	variants []string
}

type meanRow struct {
	Variant string  `json:"variant"`
	Name    string  `json:"name"`
	Mean    float64 `json:"mean"`
}

type rangeRow struct {
	Name   string  `json:"name"`
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
	Stable *bool   `json:"stable"`
}

type shareRow struct {
	Share    *float64 `json:"share"`
	Stable   int      `json:"stable"`
	Measures int      `json:"measures"`
}

type downstreamRow struct {
	Variant   string  `json:"variant"`
	Stimulus  string  `json:"stimulus_id"`
	Component string  `json:"component"`
	Events    float64 `json:"events"`
}

type differenceRow struct {
	Variant string `json:"variant"`
	Kind    string `json:"kind"`
	Text    string `json:"text"`
	Change  string `json:"change"`
	Forks   int    `json:"forks"`
}

type conflictRow struct {
	Variant string `json:"variant"`
	Outcome string `json:"outcome"`
	Forks   int    `json:"forks"`
}

func (s *summary) loadProtocol(q *querier) {
	kind := gjson.GetBytes(s.run.Scenario, "protocol").Str
	if kind == "" {
		return
	}
	p := &protocolReport{Kind: kind}
	for _, v := range s.run.Plan.Variants {
		p.variants = append(p.variants, v.Name)
	}
	p.Means = load[meanRow](q, true, queries.All("measure_means"))
	p.Overlap = load[overlapRow](q, true, queries.AttitudeOverlap, p.variants[0])
	p.Ranges = load[rangeRow](q, kind == "model_comparison", queries.All("ranges"))
	p.Share = load[shareRow](q, kind == "model_comparison", queries.All("architecture_share"))
	p.Downstream = load[downstreamRow](q, kind == "global_workspace" || kind == "counterfactual", queries.All("downstream"))
	p.Differences = load[differenceRow](q, kind == "counterfactual", queries.AttitudeDifferences)
	p.Conflicts = load[conflictRow](q, kind == "conflict", queries.Conflicts)
	p.Past = s.loadPast(q)
	s.Protocol = p
}
