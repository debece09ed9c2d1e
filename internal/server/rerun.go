package server

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// rerunPlan is a run's scenario as its file is now.
type rerunPlan struct {
	// Start, sent to /experiments, runs the file with the run's filters and answers. Problem says why there is none.
	Start   *startRequest `json:"start,omitempty"`
	Problem string        `json:"problem,omitempty"`
	// Changes are the paths of the settings that are not as the run had them.
	Changes []string `json:"changes"`
}

func (s *Server) planRerun(r *http.Request) (rerunPlan, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return rerunPlan{}, err
	}
	plan := rerunPlan{Changes: []string{}}
	isOfFile := slices.Contains([]string{"run", "record"}, run.Command) && run.Plan.Shard == nil
	if !isOfFile || isBranch(run) {
		return plan, nil
	}
	path := s.pathOfScenario(run)
	scenario, err := s.loadScenario(path)
	if err != nil {
		plan.Problem = err.Error()
		return plan, nil
	}
	cases, err := rundata.Cases(run)
	if err != nil {
		return plan, err
	}
	plan.Start = &startRequest{Scenario: path, Calls: harness.Calls(run.Calls), Trials: run.Plan.Trials, Reuse: run.ID}
	if run.Plan.Filtered {
		plan.Start.filterAs(run, cases, scenario)
	}
	plan.Changes, err = changesSince(run, scenario)
	if casesDiffer(cases, scenario.Cases) || !run.Plan.Filtered && len(cases) != len(scenario.Cases) {
		plan.Changes = append(plan.Changes, "cases")
	}
	return plan, err
}

func isBranch(run *runs.Run) bool {
	return gjson.GetBytes(run.Scenario, "source").Exists() || len(gjson.GetBytes(run.Scenario, "variants.#.switches").Array()) > 0
}

// pathOfScenario is for a run whose scenario's folder is under the server's.
func (s *Server) pathOfScenario(run *runs.Run) string {
	folder, _ := realPath(run.ScenarioDir)
	path, _ := filepath.Rel(s.Root, filepath.Join(folder, filepath.Base(run.Path)))
	return path
}

// filterAs keeps the run's variants, and as many cases as it had: the first, or else a sample.
func (in *startRequest) filterAs(run *runs.Run, cases []rundata.Case, now *scenarios.Scenario) {
	for _, v := range now.Variants {
		if slices.ContainsFunc(run.Plan.Variants, func(had runs.Variant) bool { return had.Name == v.Name }) {
			in.Variants = append(in.Variants, v.Name)
		}
	}
	switch {
	case len(cases) >= len(now.Cases):
	case slices.EqualFunc(cases, now.Cases[:len(cases)], func(was rundata.Case, now scenarios.Case) bool { return was.ID == now.ID }):
		in.Limit = len(cases)
	default:
		in.Sample = len(cases)
	}
}

func casesDiffer(was []rundata.Case, now []scenarios.Case) bool {
	rows := make(map[string]string, len(now))
	for _, c := range now {
		rows[c.ID] = c.Row
	}
	return slices.ContainsFunc(was, func(c rundata.Case) bool { return canon.Diff(c.Row, []byte(rows[c.ID])) != nil })
}

// changesSince names a setting once, though every variant has its copy. It leaves out the number of trials, which a flag may have set.
func changesSince(run *runs.Run, scenario *scenarios.Scenario) ([]string, error) {
	data, err := json.Marshal(scenario)
	if err != nil {
		return nil, err
	}
	was, now := gjson.ParseBytes(run.Scenario).Map(), gjson.ParseBytes(data).Map()
	changes := []string{}
	compare := func(was, now []byte) {
		for _, d := range canon.Diff(was, now) {
			changes = append(changes, d.Path)
		}
	}
	compare([]byte(was["base"].Raw), []byte(now["base"].Raw))
	variants := map[string]string{}
	for _, v := range now["variants"].Array() {
		variants[v.Get("name").Str] = v.Raw
	}
	if !run.Plan.Filtered && len(variants) != len(run.Plan.Variants) {
		changes = append(changes, "variants")
	}
	for _, v := range was["variants"].Array() {
		if today, isKept := variants[v.Get("name").Str]; isKept {
			compare([]byte(v.Raw), []byte(today))
		} else {
			changes = append(changes, "variants")
		}
	}
	compare(sharedSettings(was), sharedSettings(now))
	slices.Sort(changes)
	return slices.Compact(changes), nil
}

func sharedSettings(scenario map[string]gjson.Result) []byte {
	kept := map[string]json.RawMessage{}
	for key, value := range scenario {
		if !slices.Contains([]string{"base", "variants", "trials", "hypothesis"}, key) {
			kept[key] = json.RawMessage(value.Raw)
		}
	}
	data, _ := json.Marshal(kept)
	return data
}
