package present

import (
	"context"
	"encoding/json"
	"time"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/runs"
)

// maxMappedSteps is how many steps the divergence map has.
const maxMappedSteps = 200

// Overview is a run's report as the web pages need it. Many goroutines may use it.
// Its JSON form follows those pages and may change; `report --format json` is stable.
type Overview struct {
	page  page
	cases []CaseRow
}

type page struct {
	*summary
	Started time.Time `json:"started"`
	Plan    runs.Plan `json:"plan"`
	// Tone is bad or warn where the finding is that a check did not hold.
	Tone string `json:"tone,omitempty"`
	// Changes are the first of the ChangesInAll ways in which forks differ from their recording.
	Changes      []change `json:"changes"`
	ChangesInAll int      `json:"changes_in_all"`
	// Patchy are the variants with too many unfinished forks to be plotted.
	Patchy []string `json:"patchy"`
	// Text has the parts of the text report, by the section that shows them.
	Text            map[string][]pageBlock `json:"text"`
	StepDifferences []map[string]any       `json:"step_differences"`
	MappedSteps     int                    `json:"mapped_steps"`
	// Splits are the columns and axes that the scores can be split by.
	Splits []string `json:"splits"`
	// Tags counts the cases that each filter keeps.
	Tags       map[string]int `json:"tags"`
	Provenance provenance     `json:"provenance"`
}

type provenance struct {
	Command    string            `json:"command"`
	Path       string            `json:"path"`
	Calls      string            `json:"calls"`
	Definition string            `json:"definition"`
	Identity   map[string]string `json:"identity"`
	Checksums  map[string]string `json:"checksums"`
	Scenario   json.RawMessage   `json:"scenario"`
	Served     []map[string]any  `json:"served"`
}

// NewOverview computes a run's report, with its scores split by a column if by names one.
func NewOverview(ctx context.Context, run *runs.Run, by string) (*Overview, error) {
	db, err := analysis.Open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	q := newQuerier(ctx, db, run)
	s, err := summarise(q, run, Style{Format: "json", By: by})
	if err != nil {
		return nil, err
	}
	v := &Overview{page: page{summary: s, Started: run.Started, Plan: run.Plan, MappedSteps: maxMappedSteps, Tags: map[string]int{}}}
	v.page.addText(by)
	v.page.loadChanges(q)
	v.page.Patchy = []string{}
	for _, row := range s.PassRates {
		if row.isPatchy() {
			v.page.Patchy = append(v.page.Patchy, row.Variant)
		}
	}
	// One step more than is shown tells the page that some were left out.
	v.page.StepDifferences = load[map[string]any](q, true,
		queries.StepDifferences, maxMappedSteps+1)
	v.page.Provenance = provenance{
		Command: run.Command, Path: run.Path, Calls: run.Calls, Definition: run.Definition, Identity: run.Identity, Checksums: run.Checksums, Scenario: run.Scenario,
		Served: load[map[string]any](q, true, queries.Served),
	}
	v.page.Splits = splits(q, run)
	return v, v.loadCases(q, run)
}

// MarshalJSON gives all but the cases.
func (v *Overview) MarshalJSON() ([]byte, error) { return json.Marshal(v.page) }
