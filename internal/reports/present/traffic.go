package present

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/analysis/glance"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/provider"
)

// trafficReport has what a reader must know of a run's calls, even where every step is exact.
type trafficReport struct {
	UnknownFinishes []callCount `json:"unknown_finishes,omitempty"`
	Dropped         []callCount `json:"dropped_hints,omitempty"`
	// Uncalled are the variants whose agent has a model, took steps and made no call through the recorder.
	Uncalled []string `json:"variants_without_calls,omitempty"`
}

type callCount struct {
	Model string `json:"model"`
	Hint  string `json:"hint,omitempty"`
	Calls int    `json:"calls"`
}

func (s *summary) loadTraffic(q *querier) {
	anyOdd := glance.MayHaveOddCalls(s.run)
	s.UnknownFinishes = load[callCount](q, anyOdd, queries.UnknownFinishes)
	s.Dropped = load[callCount](q, anyOdd, queries.Dropped)
	served := s.agentsWithModels()
	for _, row := range load[struct{ Variant string }](q, len(served) > 0, queries.Uncalled) {
		if served[row.Variant] {
			s.Uncalled = append(s.Uncalled, row.Variant)
		}
	}
}

// agentsWithModels has the variants that give a model to a mind in another process.
func (s *summary) agentsWithModels() map[string]bool {
	served := map[string]bool{}
	if !slices.Contains([]string{"process", "program"}, gjson.GetBytes(s.run.Scenario, "mind.name").Str) {
		return served
	}
	for _, v := range gjson.GetBytes(s.run.Scenario, "variants").Array() {
		if v.Get("models").Exists() && v.Get("llm_roles.default").Str != provider.None {
			served[v.Get("name").Str] = true
		}
	}
	return served
}

func (s *summary) describeTraffic(d *document) {
	if len(s.Uncalled) > 0 {
		d.warnf("WARNING: the agent took steps and made no call through the recorder, though the scenario has models (in %s). "+
			"If it uses a model, those calls go straight to the provider: they are paid for each time, and are neither recorded nor checked. "+
			"Let its client take the address from %s.", listSome(s.Uncalled, mostNamed), loopback.AddressVariables())
	}
	var unknown, dropped []string
	for _, row := range s.UnknownFinishes {
		unknown = append(unknown, fmt.Sprintf("%s (%s)", row.Model, plural(row.Calls, "call")))
	}
	if unknown != nil {
		d.warnf("Some replies ended for a reason that forklab does not know, and may not be whole: %s. In the table `calls`, their outcome is unknown_finish.", listSome(unknown, mostRows))
	}
	for _, row := range s.Dropped {
		dropped = append(dropped, fmt.Sprintf("%s (%s to %s)", shorten(row.Hint, 80), plural(row.Calls, "call"), row.Model))
	}
	if dropped != nil {
		d.sayf("Left out of requests, since the model cannot take them: %s.", listSome(dropped, mostFindings))
	}
}

// describePrices names the models whose cost rests on a catalogue.
func (s *summary) describePrices(d *document) {
	var ids []string
	source := ""
	for _, models := range gjson.GetBytes(s.run.Scenario, "variants.#.models").Array() {
		for _, model := range models.Map() {
			if from := model.Get("price.source").Str; from != "" {
				source = from
				ids = append(ids, model.Get("model").Str)
			}
		}
	}
	if ids != nil {
		slices.Sort(ids)
		d.sayf("Costs of %s are at the list prices in %s; a model's own `price` replaces them.", listSome(slices.Compact(ids), mostNamed), source)
	}
}

type durationRow struct {
	Variant string   `json:"variant"`
	Forks   int      `json:"forks"`
	Total   *float64 `json:"total_ms"`
	Mean    *float64 `json:"mean_ms"`
}

func (s *summary) describeDurations(d *document) {
	var items []string
	for _, row := range s.Durations {
		if row.Total != nil {
			items = append(items, row.Variant+" "+lengthOfTime(*row.Total))
		}
	}
	if items != nil {
		d.sayf("Duration, summed over forks: %s.", listSome(items, mostRows))
	}
}

func lengthOfTime(milliseconds float64) string {
	length := time.Duration(milliseconds * float64(time.Millisecond))
	switch {
	case length < time.Millisecond:
		return "<1ms"
	case length < time.Second:
		return length.Round(time.Millisecond).String()
	}
	return length.Round(100 * time.Millisecond).String()
}
