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

// Import makes one run from tables with `variant`, `case_id` and `score`, or from what
// Inspect or promptfoo wrote. A result that is missing is a fork that failed. The
// run's name, and the one scorer of a log to keep, may be empty.
func Import(store runs.Store, paths []string, name, scorer string) (*runs.Run, error) {
	study, err := Load(paths, scorer)
	if err != nil {
		return nil, err
	}
	m := runs.Manifest{
		Command: "import", Name: cmp.Or(name, study.Name), Path: strings.Join(paths, ", "), Notes: study.Notes,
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
	err = appendForks(w, study)
	run, finishErr := w.Finish("the import failed", func(*runs.Manifest) {})
	return run, cmp.Or(err, finishErr)
}

func appendForks(w *rundata.Writer, study *Study) error {
	for _, c := range study.Cases {
		for _, variant := range study.Variants {
			cell := Cell{Variant: variant, Case: c.ID}
			rows := study.Cells[cell]
			planned := study.Planned(cell)
			for trial := range study.Trials {
				id := rundata.ForkID{Phase: rundata.Main, Variant: variant, Case: c.ID, Trial: trial + 1}
				if trial >= planned {
					rundata.LeaveOut(w, id)
					continue
				}
				row := &Row{Error: "the file has no result for it"}
				if trial < len(rows) && rows[trial] != nil {
					row = rows[trial]
				}
				fork := importedFork(row, len(study.Metrics) > 0)
				fork.ForkID = id
				fork.Cluster = c.Cluster
				if err := w.AppendFork(fork); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func verdictOf(scores []Score) *Verdict {
	total := 0.0
	passed := true
	for _, s := range scores {
		total += s.Value
		passed = passed && s.Value == 1
	}
	return &Verdict{Score: total / float64(len(scores)), Passed: passed}
}

func importedFork(row *Row, named bool) *rundata.Fork {
	if row.Error != "" {
		return &rundata.Fork{Status: runs.Error, Error: row.Error}
	}
	fork := &rundata.Fork{Status: runs.Done}
	verdict := row.Verdict
	if verdict == nil {
		verdict = verdictOf(row.Scores)
	} else {
		fork.Expectations = []rundata.Expectation{{Kind: "imported", Score: verdict.Score, Passed: verdict.Passed}}
	}
	fork.Score = &verdict.Score
	fork.Passed = &verdict.Passed
	for _, s := range row.Scores {
		e := rundata.Expectation{Kind: "imported", Score: s.Value, Passed: s.Value == 1}
		if named {
			e.Name = s.Name
		}
		fork.Expectations = append(fork.Expectations, e)
	}
	if row.Reply != nil {
		step := rundata.Step{Step: 1, StimulusID: "step-1", Kind: minds.Say, Input: row.Input, Reply: *row.Reply, Outcome: wire.OK, Digest: canon.Digest(*row.Reply)}
		if strings.TrimSpace(step.Reply) == "" {
			step.Outcome = wire.Empty
		}
		fork.Steps = []rundata.Step{step}
	}
	return fork
}
