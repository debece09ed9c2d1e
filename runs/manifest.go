package runs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/runformat"
)

// Manifest describes a run.
type Manifest struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Command is what made the run: run, record, check or replay.
	Command    string `json:"command"`
	Name       string `json:"name"`
	Hypothesis string `json:"hypothesis,omitempty"`
	// Path is the scenario's file as it was given, and ScenarioDir the absolute path of its folder.
	Path        string `json:"path,omitempty"`
	ScenarioDir string `json:"scenario_dir,omitempty"`
	// Calls is auto, live or recorded. Reference is the absolute path of the
	// recording, or of the run, that answered calls and gave the labels.
	Calls     string `json:"calls,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Reuse is the absolute path of the run whose answers came first, and
	// Recording that of the file which a record writes.
	Reuse     string `json:"reuse,omitempty"`
	Recording string `json:"recording,omitempty"`
	// Invocation is the command line that began the run, which resume goes on with.
	Invocation *Invocation `json:"invocation,omitempty"`
	// Merging has the absolute paths of the shards, until a merge has taken them all in.
	Merging []string `json:"merging,omitempty"`

	Status string `json:"status"`
	// StopReason says why a stopped run could not go on.
	StopReason string `json:"stop_reason,omitempty"`
	// StopKind is that reason for programs: interrupted, max_calls, max_cost or failed. Older runs lack it.
	StopKind string    `json:"stop_kind,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	Totals   Totals    `json:"totals"`

	// Definition is a digest of all that decides the results but the code and the models' answers.
	Definition      string `json:"definition"`
	Reproducibility string `json:"reproducibility,omitempty"`
	// Previous is the run that Reproducibility compares with.
	Previous string `json:"previous,omitempty"`
	// Identity names the build and the settings. Compatibility and
	// IdentityChanges compare it with that of the reference.
	Identity        map[string]string  `json:"identity"`
	Compatibility   string             `json:"compatibility,omitempty"`
	IdentityChanges []canon.Difference `json:"identity_changes,omitempty"`
	// Code has a digest of each source file of the scenario's programs, by its path from ScenarioDir.
	Code map[string]string `json:"code,omitempty"`
	// MixedCode says how that code differs between the run's forks, where this was allowed.
	MixedCode []string `json:"mixed_code,omitempty"`
	// OldRules are flaws, since mended, that the run kept so as to repeat an older recording.
	OldRules []string `json:"old_rules,omitempty"`
	// Notes are remarks about the scenario, which reports print once.
	Notes []string `json:"notes,omitempty"`

	Plan     Plan            `json:"plan"`
	Scenario json.RawMessage `json:"scenario,omitempty"`
	// Checksums has the SHA-256 of each other file once the run has ended, and until then of its inputs.
	Checksums map[string]string `json:"checksums,omitempty"`
}

// Invocation is one command that makes a run for each of its scenarios.
type Invocation struct {
	// ID is the same in all those runs.
	ID      string `json:"id"`
	Command string `json:"command"`
	// Flags are spelled --name=value.
	Flags []string `json:"flags,omitempty"`
	// Scenarios are absolute paths, and Index is the place of the run's own among them.
	Scenarios []string `json:"scenarios,omitempty"`
	Index     int      `json:"index,omitempty"`
}

// Plan says which forks a run has: each variant × each case × each trial.
type Plan struct {
	Variants []Variant `json:"variants"`
	Cases    int       `json:"cases"`
	Trials   int       `json:"trials"`
	// Filtered says that the scenario has forks which the plan leaves out.
	Filtered bool     `json:"filtered,omitempty"`
	Shard    *Shard   `json:"shard,omitempty"`
	Metrics  []string `json:"metrics,omitempty"`
	ScoreBy  string   `json:"score_by"`
	Seed     int64    `json:"seed"`
	// Sequence is set if the run stops once it is decided. Cases then counts those taken so far.
	Sequence *Sequence `json:"sequence,omitempty"`
}

// Shard says which part of a plan a run is.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Definition and Filtered are those of the whole plan.
	Definition string `json:"definition"`
	Filtered   bool   `json:"filtered,omitempty"`
}

// Variant is a variant as reports need it.
type Variant struct {
	Name string            `json:"name"`
	Axes map[string]string `json:"axes,omitempty"`
	// Settings are its effective settings by dotted path.
	Settings map[string]string `json:"settings,omitempty"`
}

// Totals count a run's forks so far.
type Totals struct {
	Planned int `json:"planned"`
	Done    int `json:"done"`
	Errored int `json:"errored"`
	Stopped int `json:"stopped"`
	// Scored forks had expectations, and Passed ones met them all.
	Scored    int     `json:"scored"`
	Passed    int     `json:"passed"`
	LiveCalls int     `json:"live_calls"`
	Spent     float64 `json:"spent"`
	// MaskedMatches counts the calls that got a recorded or shared answer under a mask.
	MaskedMatches int `json:"masked_matches,omitempty"`
	// Failing, in the totals that a running run reports, has a line for each model whose last attempt failed.
	Failing string `json:"failing,omitempty"`
	// Label is that of the worst step, if there was a reference.
	Label string `json:"label,omitempty"`
	// Drifted counts the tool results that a match ignored, and that differ from those recorded.
	Drifted int `json:"drifted,omitempty"`
	// CaughtUp counts the recorded uses that were sent to a tool again, before a live one.
	CaughtUp int `json:"caught_up,omitempty"`
	// Rescored counts the exact forks that passed in the reference, and now fail an expectation that has not changed.
	Rescored int `json:"rescored,omitempty"`
	// InBatches counts the requests that wait in providers' batches.
	InBatches int `json:"in_batches,omitempty"`
	// Sequence is the plan's, in the totals that a running run reports.
	Sequence *Sequence `json:"-"`
	// Outcome is a digest of every fork's steps and score, whatever their order.
	Outcome uint64 `json:"outcome,string"`
}

// TooNewError is a file in a format version that this build has no migration from.
type TooNewError struct {
	Path           string
	Version, Known int
}

func (e *TooNewError) Error() string {
	return fmt.Sprintf("%s is incompatible: it has format version %d, and this build reads up to %d; upgrade forklab", e.Path, e.Version, e.Known)
}

func readManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, runformat.ManifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	switch {
	case m.Format == runformat.Name && m.Version > runformat.Version:
		return m, &TooNewError{path, m.Version, runformat.Version}
	case err != nil || m.Format != runformat.Name:
		return m, fmt.Errorf("%s is damaged or is not a run's manifest; restore it, or delete the folder", path)
	}
	return m, nil
}
