package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/forklab/forklab/internal/canon"
	"github.com/forklab/forklab/internal/results"
	"github.com/forklab/forklab/internal/wire"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// ImportOptions adjust ImportResults. Each may be left out.
type ImportOptions struct {
	// Name is the run's name.
	Name string
	// Scorer keeps one scorer of an Inspect log.
	Scorer string
}

// ImportResults makes one run from other tools' results: tables with `variant`,
// `case_id` and `score`, or Inspect's logs. A result that is missing is a fork that failed.
func (l Lab) ImportResults(paths []string, options ImportOptions) (*runs.Run, error) {
	if len(paths) == 0 {
		return nil, errors.New("there is no file to import")
	}
	study, err := results.Load(paths, options.Scorer)
	if err != nil {
		return nil, err
	}
	m := runs.Manifest{
		Command: "import", Name: cmp.Or(options.Name, study.Name), Path: strings.Join(paths, ", "),
		Plan: runs.Plan{Trials: study.Trials, Metrics: study.Metrics, ScoreBy: "case"},
	}
	for _, name := range study.Variants {
		m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: name})
	}
	cases := make([]runs.Case, len(study.Cases))
	for i, c := range study.Cases {
		row, _ := json.Marshal(c.Columns)
		cases[i] = runs.Case{ID: c.ID, Cluster: c.Cluster, Row: row}
	}
	w, err := l.Store.Create(m, cases, nil)
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		for _, variant := range study.Variants {
			rows := study.Cells[results.Cell{Variant: variant, Case: c.ID}]
			for trial := 0; trial < study.Trials && err == nil; trial++ {
				row := &results.Row{Error: "the file has no result for it"}
				if trial < len(rows) && rows[trial] != nil {
					row = rows[trial]
				}
				fork := importedFork(row, len(study.Metrics) > 0)
				fork.ForkID, fork.Cluster = runs.ForkID{Phase: runs.Main, Variant: variant, Case: c.ID, Trial: trial + 1}, c.Cluster
				err = w.AppendFork(fork)
			}
		}
	}
	run, finishErr := w.Finish("the import failed", func(*runs.Manifest) {})
	return run, cmp.Or(err, finishErr)
}

func importedFork(row *results.Row, named bool) *runs.Fork {
	if row.Error != "" {
		return &runs.Fork{Status: runs.Error, Error: row.Error}
	}
	fork := &runs.Fork{Status: runs.Done}
	for _, s := range row.Scores {
		e := runs.Expectation{Kind: "imported", Score: s.Value, Passed: s.Value == 1}
		if named {
			e.Name = s.Name
		}
		fork.Expectations = append(fork.Expectations, e)
	}
	fork.Score, fork.Passed = score(fork.Expectations)
	if row.Reply != nil {
		step := runs.Step{Step: 1, StimulusID: "step-1", Kind: minds.Say, Input: row.Input, Reply: *row.Reply, Outcome: wire.OK, Digest: canon.Digest(*row.Reply)}
		if strings.TrimSpace(step.Reply) == "" {
			step.Outcome = wire.Empty
		}
		fork.Steps = []runs.Step{step}
	}
	return fork
}
