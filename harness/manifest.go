package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// The inputs that a run's folder holds beside its cases.
const (
	snapshotExtension = ".snapshot.json"
	startFile         = "start" + snapshotExtension
	setupFile         = "setup.json"
	warmupCasesFile   = "warmup.json"
)

// create starts a run's folder with all that a replay needs.
func (l Lab) create(p *plan, j *job) (*rundata.Writer, error) {
	resolved, err := plainJSON(p.Scenario)
	if err != nil {
		return nil, err
	}
	files, err := inputFiles(p.Scenario)
	if err != nil {
		return nil, err
	}
	m := runs.Manifest{
		Command: j.command, Name: p.Name, Hypothesis: p.Hypothesis, Path: p.Path, Calls: string(j.options.Calls),
		Scenario: resolved, Definition: definition(p.Scenario, files), Identity: identity(p.whole, j.rules),
		Plan: runs.Plan{Trials: p.Trials, Filtered: p.filtered, Metrics: p.Metrics, ScoreBy: p.ScoreBy, Seed: p.Seed},
	}
	m.ScenarioDir, _ = filepath.Abs(filepath.Dir(p.Path))
	if j.referencePath != "" {
		m.Reference, _ = filepath.Abs(j.referencePath)
	}
	if j.options.Reuse != nil {
		m.Reuse, _ = filepath.Abs(j.options.Reuse.Dir)
	}
	if j.command == "record" {
		m.Recording, _ = filepath.Abs(p.Recording)
	}
	m.Notes = p.Notes
	if j.original != nil {
		m.Notes = j.original.Notes
		m.Path, m.ScenarioDir, m.Plan.Filtered = j.original.Path, j.original.ScenarioDir, j.original.Plan.Filtered || p.filtered
		keepSettingsIdentity(m.Identity, j.original.Identity)
	}
	m.Invocation = j.options.Invocation
	m.Code = codeOf(p.Scenario, resolved, m.ScenarioDir)
	if j.reference != nil {
		m.Compatibility, m.IdentityChanges = compatibility(j.reference.Header.Identity, m.Identity)
	}
	for _, v := range p.Variants {
		m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: v.Name, Axes: v.Axes, Settings: flatSettings(v)})
	}
	if p.study != nil {
		m.Plan.Sequence = p.study.first
		m.Definition = canon.Hash(m.Definition, "until decided", fmt.Sprint(p.study.first.Margin))
	}
	if err := p.shard.describe(&m, files); err != nil {
		return nil, err
	}
	return rundata.CreateFrom(l.Store, m, caseList(p.Cases), files)
}

func inputFiles(s *scenarios.Scenario) (map[string][]byte, error) {
	inputs := map[string]any{}
	if s.Snapshot != nil {
		inputs[startFile] = s.Snapshot
	}
	if s.Setup != nil {
		inputs[setupFile] = storedCases(s.Setup.Cases)
	}
	if s.Warmup != nil {
		inputs[warmupCasesFile] = storedCases(s.Warmup.Cases)
	}
	files := map[string][]byte{}
	for name, value := range inputs {
		data, err := plainJSON(value)
		if err != nil {
			return nil, err
		}
		files[name] = data
	}
	addImages(files, s)
	return files, nil
}

// definition leaves out the scenario's name, hypothesis and limits, which change no finished fork.
func definition(s *scenarios.Scenario, files map[string][]byte) string {
	essence := asDeclared(s)
	essence.Name = ""
	essence.Hypothesis = ""
	essence.Limits = scenarios.Limits{}
	data, _ := plainJSON(essence)
	digest := canon.Hash(string(data), string(files[startFile]), string(files[setupFile]), string(files[warmupCasesFile]))
	for _, c := range s.Cases {
		digest = canon.Hash(digest, c.ID, c.Cluster, c.Row)
	}
	return withImageDigests(digest, files)
}

// asDeclared returns a copy without what was looked up for the report's sake.
func asDeclared(s *scenarios.Scenario) *scenarios.Scenario {
	if s == nil {
		return nil
	}
	declared := *s
	declared.PastSteps = nil
	declared.Warmup = asDeclared(s.Warmup)
	declared.Base.Models = provider.AsDeclared(s.Base.Models)
	declared.Variants = slices.Clone(s.Variants)
	for i, v := range s.Variants {
		declared.Variants[i].Models = provider.AsDeclared(v.Models)
	}
	return &declared
}

// caseList gives cases as a run stores them.
type caseList []scenarios.Case

func (l caseList) Len() int        { return len(l) }
func (l caseList) ID(i int) string { return l[i].ID }

func (l caseList) At(i int) rundata.Case {
	return rundata.Case{ID: l[i].ID, Cluster: l[i].Cluster, Row: json.RawMessage(l[i].Row)}
}

func storedCases(cases []scenarios.Case) []rundata.Case {
	stored := make([]rundata.Case, len(cases))
	for i := range cases {
		stored[i] = caseList(cases).At(i)
	}
	return stored
}

func loadedCases(stored []rundata.Case) []scenarios.Case {
	cases := make([]scenarios.Case, len(stored))
	for i, c := range stored {
		cases[i] = scenarios.Case{ID: c.ID, Cluster: c.Cluster, Row: string(c.Row)}
	}
	return cases
}

// flatSettings lists a variant's settings by dotted path, for reports to say which differ.
func flatSettings(v scenarios.Variant) map[string]string {
	v.Name = ""
	v.Axes = nil
	v.Models = provider.AsDeclared(v.Models)
	data, _ := plainJSON(v)
	flat := map[string]string{}
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		if !value.IsObject() {
			flat[path[1:]] = cmp.Or(value.Str, value.Raw)
			return
		}
		value.ForEach(func(key, item gjson.Result) bool {
			walk(path+"."+key.Str, item)
			return true
		})
	}
	walk("", gjson.ParseBytes(data))
	delete(flat, "name")
	return flat
}

// restore rebuilds the scenario that a run ran, from its folder alone.
func (l Lab) restore(run *runs.Run) (*scenarios.Scenario, error) {
	if run.Scenario == nil {
		return nil, fmt.Errorf("the run %s has results but no scenario, so it cannot be run again", run.ID)
	}
	s := &scenarios.Scenario{Path: run.Path}
	// The manifest is indented, and requests must get back the bytes that they had.
	if err := json.Unmarshal([]byte(gjson.GetBytes(run.Scenario, "@ugly").Raw), s); err != nil {
		return nil, fmt.Errorf("the scenario in the manifest of %s is damaged: %w", run.ID, err)
	}
	envFile := provider.EnvFilesIn(run.ScenarioDir)
	for at := s; at != nil; at = at.Warmup {
		at.Tools.UseEnvFiles(envFile)
		for _, v := range append(slices.Clip(at.Variants), at.Base) {
			envFile.Serve(v.Models)
		}
	}
	cases, err := rundata.Cases(run)
	if err != nil {
		return nil, err
	}
	s.Cases = loadedCases(cases)
	if err := restoreImages(run, s); err != nil {
		return nil, err
	}
	if data, err := rundata.ReadFile(run, startFile); err == nil {
		if s.Snapshot, err = minds.ParseSnapshot(data); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) || run.Checksums[startFile] != "" {
		return nil, err
	}
	if s.Setup != nil {
		if s.Setup.Cases, err = readCases(run, setupFile); err != nil {
			return nil, err
		}
	}
	if w := s.Warmup; w != nil {
		if w.Cases, err = readCases(run, warmupCasesFile); err != nil {
			return nil, err
		}
		if w.Kind, err = l.kind(w.Mind, run.ScenarioDir); err != nil {
			return nil, err
		}
	}
	s.Kind, err = l.kind(s.Mind, run.ScenarioDir)
	return s, err
}

func readCases(run *runs.Run, name string) ([]scenarios.Case, error) {
	data, err := rundata.ReadFile(run, name)
	if err != nil {
		return nil, err
	}
	var stored []rundata.Case
	err = json.Unmarshal(data, &stored)
	return loadedCases(stored), err
}

// plainJSON leaves < and & alone: JSON that a scenario embeds may reach a model as text.
func plainJSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}
