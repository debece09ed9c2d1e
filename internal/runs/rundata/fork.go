package rundata

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// The phases of a run, in order. Only the main phase has rows in `forks`.
const (
	Warmup = "warmup"
	Setup  = "setup"
	Main   = "main"
)

// Removed is the status of a stand-in for a fork that is in the recording but no longer in the scenario.
const Removed = "removed"

var labelsByRank = []string{"", runs.Exact, runs.NotRun, runs.Approximate, runs.Diverged}

// WorseLabel returns the worse of two labels.
func WorseLabel(a, b string) string {
	return labelsByRank[max(slices.Index(labelsByRank, a), slices.Index(labelsByRank, b), 0)]
}

// ForkID names a fork. In the setup phase, Case is the setup row's id.
type ForkID struct {
	Phase   string `json:"phase"`
	Variant string `json:"variant"`
	Case    string `json:"case"`
	Trial   int    `json:"trial"`
}

// Fork is all that one fork did.
type Fork struct {
	ForkID
	Status string `json:"status"`
	// Failure is the type of Error.
	Failure string `json:"failure,omitempty"`
	Error   string `json:"error,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Independent says that its call keys hold the variant's name.
	Independent bool     `json:"independent,omitempty"`
	Score       *float64 `json:"score,omitempty"`
	Passed      *bool    `json:"passed,omitempty"`
	// Label, RecordedScore and Mismatch compare the fork with a recording.
	Label         string    `json:"label,omitempty"`
	RecordedScore *float64  `json:"recorded_score,omitempty"`
	Mismatch      *Mismatch `json:"mismatch,omitempty"`
	// Rescored says that its steps are exact, and it now fails an unchanged expectation after passing.
	Rescored bool      `json:"rescored,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	Calls    []Call    `json:"calls,omitempty"`
	ToolUses []ToolUse `json:"tool_uses,omitempty"`
	// Results are digests of those uses' results, in a scenario that ignores some of its requests.
	Results []string `json:"results,omitempty"`
	// FileDigests stand in a recording for the rows of State that are changed files.
	FileDigests map[string]string `json:"file_digests,omitempty"`
	// Applied names the variant's `switch` and injections that took effect.
	Applied []string `json:"applied,omitempty"`
	// CaughtUp counts the recorded uses that were sent to a tool again.
	CaughtUp     int                `json:"caught_up,omitempty"`
	Expectations []Expectation      `json:"expectations,omitempty"`
	State        []minds.Row        `json:"state,omitempty"`
	Measures     map[string]float64 `json:"measures,omitempty"`
	Stderr       []Stderr           `json:"stderr,omitempty"`
	// Probes are what its programs asked the recorder for in vain, such as GET /health.
	Probes []string `json:"probes,omitempty"`
	// DurationMS is wall-clock time, which no recording keeps.
	DurationMS *float64 `json:"duration_ms,omitempty"`
}

// Stderr is what a program wrote to standard error during a step or just after it.
type Stderr struct {
	Step int `json:"step"`
	// Source is mind or scorer.
	Source string `json:"source"`
	Text   string `json:"text"`
}

// Step is one stimulus and what followed. One that did not run has no Digest.
type Step struct {
	Step       int    `json:"step"`
	StimulusID string `json:"id,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Input      string `json:"input,omitempty"`
	Reply      string `json:"reply,omitempty"`
	// Outcome is ok, truncated, empty, refused, unsettled, error or stopped.
	Outcome string   `json:"outcome,omitempty"`
	Digest  string   `json:"digest,omitempty"`
	Label   string   `json:"label,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	Events  []Event  `json:"events,omitempty"`
}

// Action is a tool or capability that a mind asked for.
type Action struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"`
}

// Event is a mind's event with its id and digests.
type Event struct {
	minds.Event
	ID     string `json:"id,omitempty"`
	Digest string `json:"digest"`
	// Shape is empty where it equals Digest.
	Shape string `json:"shape,omitempty"`
}

// Call is one request to a model.
type Call struct {
	Step  int    `json:"step"`
	Scope string `json:"scope"`
	Role  string `json:"role"`
	Model string `json:"model"`
	Hash  string `json:"hash"`
	// N is the call's occurrence, or zero if it got no answer.
	N int `json:"n"`
	// Number is set where a call's number is not its place among the mind's; see Numbers.
	Number int `json:"number,omitempty"`
	// Source is empty for a call that was neither answered nor sent.
	Source   string `json:"source,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	Served   string `json:"served,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	// Masked counts the places in the request that masks blanked.
	Masked int `json:"masked,omitempty"`
	// Owned says that its answer is kept under the variant's name.
	Owned bool `json:"owned,omitempty"`
	// Translated names the caller's API and the model's, where they differ, and Dropped what the model did not get.
	Translated string   `json:"translated,omitempty"`
	Dropped    []string `json:"dropped,omitempty"`
	// TextDigest covers the text of the answer. Text is never stored: Log.AddTexts reads it.
	TextDigest string `json:"text_digest,omitempty"`
	Text       string `json:"text,omitempty"`
	wire.Usage
	Cost      *float64 `json:"cost,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
}

// The sources of a call that this fork paid for, and that another did.
const (
	sourceLive   = "live"
	sourceShared = "shared"
)

// Spent is the new money that the call took, or nil if that is unknown.
func (c Call) Spent() *float64 {
	if c.Source == sourceLive {
		return c.Cost
	}
	return new(0.0)
}

// Expectation is the result of one check. Step is zero for one over the whole fork.
type Expectation struct {
	Step   int     `json:"step,omitempty"`
	Kind   string  `json:"kind"`
	Name   string  `json:"name,omitempty"`
	Score  float64 `json:"score"`
	Passed bool    `json:"passed"`
	Reason string  `json:"reason,omitempty"`
	// Weight is its share in a mean. Nil stands for 1.
	Weight *float64 `json:"weight,omitempty"`
	// Unread marks a failure in which nothing could be extracted from the reply.
	Unread bool `json:"unread,omitempty"`
	// Digest covers the expectation as its case filled it in.
	Digest string `json:"digest,omitempty"`
}

// Mismatch explains a fork's first step that is approximate or diverged.
type Mismatch struct {
	Step   int    `json:"step"`
	Label  string `json:"label"`
	Reason string `json:"reason"`
	// Difference is in the request for an approximate step, and else in the reply.
	canon.Difference
	// OnlyRecorded and OnlyReplayed are the types of the events that one side lacks.
	OnlyRecorded []string `json:"only_recorded,omitempty"`
	OnlyReplayed []string `json:"only_replayed,omitempty"`
	// Events says how the first of those changed. Each Path starts with an event's type.
	Events []canon.Difference `json:"events,omitempty"`
	// Components emitted those events. That they are the cause is only inferred.
	Components []string `json:"components,omitempty"`
	// Masks would cover the difference between the two requests.
	Masks []string `json:"masks,omitempty"`
}

// NotKept stands for a recorded event of which only the digest is at hand.
const NotKept = "(not kept)"

// Key returns the key of one of the fork's calls.
func (f *Fork) Key(c Call) tape.Key {
	key := tape.Key{Scope: c.Scope, Case: f.Case, Trial: f.Trial, Hash: c.Hash, N: c.N}
	if f.Independent || c.Owned {
		key.Variant = f.Variant
	}
	return key
}

// Digest covers the digests of the steps that ran.
func (f *Fork) Digest() string {
	fields := make([]string, 0, 2*len(f.Steps))
	for _, step := range f.Steps {
		if step.Digest != "" {
			fields = append(fields, strconv.Itoa(step.Step), step.Digest)
		}
	}
	return canon.Digest(fields...)
}

// forkLine is a fork as a line of a journal or a recording.
type forkLine struct {
	Fork *Fork `json:"fork"`
}

func jsonText(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// newEncoder leaves < and & alone, so that embedded JSON keeps its bytes.
func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
