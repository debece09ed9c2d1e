// Package scenarios reads a YAML scenario and its case tables into a checked
// Scenario. It reports all mistakes together, each with its file and line.
package scenarios

import (
	"encoding/json"
	"time"

	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/minds"
)

// JudgeRole is the role that grades `judge` expectations.
const JudgeRole = "judge"

// Scenario is a checked scenario with every override applied. Its JSON form,
// which holds no secret, is stored with each run.
type Scenario struct {
	Name       string `json:"name"`
	Hypothesis string `json:"hypothesis,omitempty"`
	Mind       Mind   `json:"mind"`
	// Protocol is the kind of research protocol that made the variants, if one did.
	Protocol string `json:"protocol,omitempty"`
	// Past names the stored mind that the Recorded stimuli were sent to, if there are any.
	Past string `json:"past,omitempty"`
	// PastSteps has what came of those stimuli then, by their ids.
	PastSteps map[string]PastStep `json:"past_steps,omitempty"`
	// Inherit lists what the forks take from their snapshot beside its state: "settings" and "policies".
	Inherit []string `json:"inherit,omitempty"`
	// Source, if set, is the stored fork that every fork repeats at first.
	Source *steering.Source `json:"source,omitempty"`
	// Warmup, if set, runs once and leaves the state that every fork starts from.
	Warmup *Scenario `json:"warmup,omitempty"`
	// Base is the scenario's own settings, which serve the judge and the simulated user.
	Base        Variant       `json:"base"`
	Variants    []Variant     `json:"variants"`
	Setup       *Setup        `json:"setup,omitempty"`
	Stimuli     []Stimulus    `json:"stimuli"`
	Expect      []Expectation `json:"expect,omitempty"`
	Trials      int           `json:"trials"`
	Seed        int64         `json:"seed"`
	Limits      Limits        `json:"limits"`
	Independent bool          `json:"independent,omitempty"`
	// Masks are JSON paths and regular expressions for the parts of the mind's requests that are not matched.
	Masks []string `json:"masks,omitempty"`
	// Ignore names what is left out of a match, and still stored: tool_results and dates.
	Ignore []string `json:"ignore,omitempty"`
	// Tools are those that the mind reaches through the recorder.
	Tools toolbox.Specs `json:"tools,omitempty"`
	// Filled names the settings whose placeholders each fork fills: config.system and personality.
	Filled []string `json:"filled,omitempty"`
	// Compare is "digest" or "shape".
	Compare string `json:"compare"`
	// ScoreBy is "case" or "expectation".
	ScoreBy string `json:"score_by"`
	// Metrics are the expectations' names, in the order written.
	Metrics []string `json:"metrics,omitempty"`

	// Path is the scenario's file, and Recording that of its recording, which may not exist.
	Path      string `json:"-"`
	Recording string `json:"-"`
	// Notes say how something that could be meant in two ways was taken.
	Notes []string `json:"-"`
	// Cases has at least one entry.
	Cases []Case `json:"-"`
	// Images has the files that stimuli name, by a digest of each one's path.
	Images map[string][]byte `json:"-"`
	// Snapshot is nil for a blank mind.
	Snapshot *minds.Snapshot `json:"-"`
	Kind     minds.Kind      `json:"-"`
}

// Mind names a kind of mind, or gives the command of one in another process.
type Mind struct {
	Name    string   `json:"name"`
	Command []string `json:"command,omitempty"`
	// Timeout, Fresh and PassEnv go with a Command; see process.Options.
	Timeout time.Duration `json:"timeout,omitempty"`
	Fresh   bool          `json:"fresh,omitempty"`
	PassEnv []string      `json:"pass_env,omitempty"`
	// Program is set for `run` and `agent`, and Files is then the folder that its own begins as a copy of.
	Program *program.Spec `json:"program,omitempty"`
	Files   string        `json:"files,omitempty"`
	// Sandbox is nil for a mind that runs as the user.
	Sandbox *child.Confinement `json:"sandbox,omitempty"`
}

// Variant is one variant's effective settings.
type Variant struct {
	Name string `json:"name"`
	// Axes are its values in the matrix, by dotted path.
	Axes   map[string]string          `json:"axes,omitempty"`
	Models map[string]*provider.Model `json:"models,omitempty"`
	Roles  map[string]string          `json:"llm_roles,omitempty"`
	minds.Settings
	Omit []string `json:"omit,omitempty"`
	// Switch and Inject change the fork at one of its calls, and at a tool's use.
	Switch *steering.Switch     `json:"switch,omitempty"`
	Inject []steering.Injection `json:"inject,omitempty"`
	// Switches and Branch are made by branching a run, and have no key in YAML. Branch goes with the scenario's Source.
	Switches []Switch      `json:"switches,omitempty"`
	Branch   *steering.Cut `json:"branch,omitempty"`
}

// Switch gives the mind's calls for one model to another, from a step or a call of the main phase on.
type Switch struct {
	Step int    `json:"step"`
	Call int    `json:"call,omitempty"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Setup is a script that runs once per row, for the cases that name that row to fork from.
type Setup struct {
	// Key is the column of a case that holds its setup row's id.
	Key     string     `json:"key"`
	Stimuli []Stimulus `json:"stimuli"`
	Cases   []Case     `json:"-"`
}

// Limits bound a run. Nil and zero mean no limit.
type Limits struct {
	// Duration is wall-clock time per fork.
	Duration time.Duration `json:"duration,omitempty"`
	// Cost is new spending per run, in US dollars.
	Cost *float64 `json:"cost,omitempty" min:"0"`
	// Calls is live calls per run.
	Calls *int `json:"calls,omitempty" min:"0"`
}

// The kinds of stimulus that the harness handles, beside those that reach a mind.
const (
	Route        = "route"
	Restart      = "restart"
	TakeSnapshot = "snapshot"
	Converse     = "converse"
	each         = "each"
)

// Stimulus is one entry of a script.
type Stimulus struct {
	ID   string `json:"id,omitempty"`
	Kind string `json:"kind"`
	// Text is a message, a length of time, a snapshot's name, a column, or the
	// simulated user's instructions.
	Text     string            `json:"text,omitempty"`
	Data     json.RawMessage   `json:"data,omitempty"`
	Grant    json.RawMessage   `json:"grant,omitempty"`
	Route    map[string]string `json:"route,omitempty"`
	Dialogue *Dialogue         `json:"dialogue,omitempty"`
	Expect   []Expectation     `json:"expect,omitempty"`
	// Image is what a say gives as its images, as it is written.
	Image json.RawMessage `json:"image,omitempty"`
	// BeforeReply cuts a history before one of the assistant's messages: its number, or "last".
	BeforeReply string `json:"before_reply,omitempty"`
	// Recorded marks a stimulus from a stored mind's history, whose text has no placeholders.
	Recorded bool `json:"recorded,omitempty"`

	// Step, Group and Wait are set in a Script. Group is the id of the `each`
	// that listed the stimulus.
	Step  int           `json:"-"`
	Group string        `json:"-"`
	Wait  time.Duration `json:"-"`
	// So are a say's Images, and a history's Messages, whose transcript is then its Text.
	Images   []minds.Image   `json:"-"`
	Messages []minds.Message `json:"-"`

	at place
}

// Dialogue is how a model plays the user.
type Dialogue struct {
	Role     string `json:"role"`
	Until    string `json:"until"`
	MaxTurns int    `json:"max_turns" min:"1" max:"10000"`
}

// Expectation is one check of a step, or of a whole fork.
type Expectation struct {
	Kind string `json:"kind"`
	// Name, if set, makes it a metric of its own.
	Name string `json:"name,omitempty"`
	// Text is what a text expectation looks for, or a judge's rubric.
	Text string `json:"text,omitempty"`
	// Data is the value of any other expectation, as JSON.
	Data json.RawMessage `json:"data,omitempty"`
	// Answers stand in place of Text where there are several to look for.
	Answers []string `json:"answers,omitempty"`
	// Of are the expectations inside `any` or `not`.
	Of []Expectation `json:"of,omitempty"`

	// Files are laid over the copy that `run` works in.
	Files string `json:"files,omitempty"`
	// Sees lists what a judge is shown beside the replies: tools.
	Sees []string `json:"sees,omitempty"`
	// Extract says which part of a reply is graded.
	Extract string `json:"extract,omitempty"`
	// Weight is its share of a score, and MinScore the score at which `f1` passes. Nil stands for 1.
	Weight   *float64 `json:"weight,omitempty"`
	MinScore *float64 `json:"min_score,omitempty"`
	// Tolerance is how far a `number` may be off.
	Tolerance float64 `json:"tolerance,omitempty"`

	at place
}

// EventMatch is the Data of `event` and `no_event`.
type EventMatch struct {
	Type      string          `json:"type"`
	Component string          `json:"component,omitempty"`
	Contains  string          `json:"contains,omitempty"`
	Payload   json.RawMessage `json:"payload,omitempty"`
}

// ToolMatch is the Data of `tool_called`, and an item of that of `tools_in_order`.
type ToolMatch struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Times has `min`, `max` or both. Without it, once is enough.
	Times json.RawMessage `json:"times,omitempty"`
}

// StateMatch is the Data of `state`.
type StateMatch struct {
	Kind     string   `json:"kind,omitempty"`
	Key      string   `json:"key,omitempty"`
	Contains string   `json:"contains,omitempty"`
	MinScore *float64 `json:"min_score,omitempty"`
	MaxScore *float64 `json:"max_score,omitempty"`
	// Absent expects that no row matches.
	Absent bool `json:"absent,omitempty"`
}
