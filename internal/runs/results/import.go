package results

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// Import makes one run from tables with `variant`, `case_id` and `score`, or from
// Inspect's logs. A result that is missing is a fork that failed. The run's name,
// and the one scorer of an Inspect log to keep, may be empty.
func Import(store runs.Store, paths []string, name, scorer string) (*runs.Run, error) {
	study, err := Load(paths, scorer)
	if err != nil {
		return nil, err
	}
	m := runs.Manifest{
		Command: "import", Name: cmp.Or(name, study.Name), Path: strings.Join(paths, ", "),
		Plan: runs.Plan{Trials: study.Trials, Metrics: study.Metrics, ScoreBy: "case"},
	}
	for _, name := range study.Variants {
		m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: name})
	}
	cases := make([]rundata.Case, len(study.Cases))
	for i, c := range study.Cases {
		row, _ := json.Marshal(c.Columns)
		cases[i] = rundata.Case{ID: c.ID, Cluster: c.Cluster, Row: row}
	}
	w, err := rundata.Create(store, m, cases, nil)
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		for _, variant := range study.Variants {
			rows := study.Cells[Cell{Variant: variant, Case: c.ID}]
			for trial := 0; trial < study.Trials && err == nil; trial++ {
				row := &Row{Error: "the file has no result for it"}
				if trial < len(rows) && rows[trial] != nil {
					row = rows[trial]
				}
				fork := importedFork(row, len(study.Metrics) > 0)
				fork.ForkID, fork.Cluster = rundata.ForkID{Phase: rundata.Main, Variant: variant, Case: c.ID, Trial: trial + 1}, c.Cluster
				err = w.AppendFork(fork)
			}
		}
	}
	run, finishErr := w.Finish("the import failed", func(*runs.Manifest) {})
	return run, cmp.Or(err, finishErr)
}

func importedFork(row *Row, named bool) *rundata.Fork {
	if row.Error != "" {
		return &rundata.Fork{Status: runs.Error, Error: row.Error}
	}
	fork, total, passed := &rundata.Fork{Status: runs.Done}, 0.0, true
	for _, s := range row.Scores {
		e := rundata.Expectation{Kind: "imported", Score: s.Value, Passed: s.Value == 1}
		if named {
			e.Name = s.Name
		}
		fork.Expectations, total, passed = append(fork.Expectations, e), total+e.Score, passed && e.Passed
	}
	fork.Score, fork.Passed = new(total/float64(len(row.Scores))), &passed
	if row.Reply != nil {
		step := rundata.Step{Step: 1, StimulusID: "step-1", Kind: minds.Say, Input: row.Input, Reply: *row.Reply, Outcome: wire.OK, Digest: canon.Digest(*row.Reply)}
		if strings.TrimSpace(step.Reply) == "" {
			step.Outcome = wire.Empty
		}
		fork.Steps = []rundata.Step{step}
	}
	return fork
}
