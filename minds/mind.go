// Package minds says what a mind is: state, plus code that turns a stimulus
// into events.
//
// A mind takes its time, ids, randomness and models from its Host and from
// nowhere else. That is what lets a run be repeated exactly.
package minds

import (
	"context"
	"encoding/json"
	"time"
)

// Kind is one sort of mind. Its methods may be called from many goroutines.
// A Kind that holds resources also implements io.Closer.
type Kind interface {
	// Spec describes the kind, so that scenarios can be checked before they run.
	Spec() Spec
	// Load decodes a snapshot once for all its forks. Nil asks for a blank mind.
	Load(snapshot *Snapshot) (State, error)
	// Configure checks one variant's settings and returns how to start its forks.
	Configure(settings Settings) (Start, error)
}

// Start makes a mind that continues from a state and never changes that state.
type Start func(ctx context.Context, from State, fork Fork) (Mind, error)

// State is a mind's whole state at one moment. It is immutable, so any number
// of forks can share it.
type State interface {
	// Encode returns what Kind.Load needs to bring the state back.
	Encode() (Content, error)
}

// Mind is one running fork. One goroutine uses it at a time.
type Mind interface {
	// Step handles one stimulus until the mind settles.
	Step(ctx context.Context, host Host, stimulus Stimulus) (Outcome, error)
	// Freeze returns the present state. The mind may go on afterwards.
	Freeze(ctx context.Context) (State, error)
	// Close releases what the mind holds.
	Close() error
}

// Lister is a Mind that can list its whole state, inherited rows included.
type Lister interface {
	Rows() []Row
}

// Spec describes a kind of mind.
type Spec struct {
	Name string
	// Versions names the parts (code, prompts) whose change can alter events.
	// They enter a run's runtime identity.
	Versions map[string]string
	// Roles are the roles that the mind calls. Nil allows any.
	Roles []string
	// NeedsModel says that the mind cannot work with a role routed to no model.
	NeedsModel bool
	// Ablations are the parts that a variant can switch off.
	Ablations []string
	// Events are the types that the mind emits. Nil allows any.
	Events []string
	// CheckOperator checks the data of an operator stimulus against one variant's settings. Nil refuses them all.
	CheckOperator func(settings Settings, data json.RawMessage) error
	// Self says that the mind can keep a guarded self-state, and so takes grants.
	Self bool
	// History says that it takes that kind of stimulus, and Images that it takes them in a Say.
	History, Images bool
}

// Settings are one variant's effective settings. Absent ones are nil.
type Settings struct {
	Config      json.RawMessage `json:"config,omitempty"`
	Personality json.RawMessage `json:"personality,omitempty"`
	Ablations   []string        `json:"ablations,omitempty"`
	Workspace   json.RawMessage `json:"workspace,omitempty"`
	SelfModel   json.RawMessage `json:"self_model,omitempty"`
	Self        json.RawMessage `json:"self,omitempty"`
}

// Fork is all that a mind learns about the fork that it runs in. The variant's
// name is not among it.
type Fork struct {
	Case  string
	Trial int
	// Seed derives from the snapshot, the scenario's seed, the case and the trial.
	Seed int64
	Now  time.Time
	// Continued says that the same fork goes on, after a restart or a branch.
	// Otherwise the mind is a new fork, and inherits no authority.
	Continued bool
	// InheritPolicies lets a new fork keep its source's policies. Work in flight still stops.
	InheritPolicies bool
}

// The kinds of stimulus that reach a mind.
const (
	Say      = "say"
	Observe  = "observe"
	Operator = "operator"
	Wait     = "wait"
	History  = "history"
)

// Stimulus is one thing that happens to a mind. For Wait, the clock has already moved.
type Stimulus struct {
	Kind string `json:"kind"`
	Text string `json:"text,omitempty"`
	// Data is an operator's action.
	Data json.RawMessage `json:"data,omitempty"`
	// Grant is the host's leave for a mind with a self to change it in this step.
	Grant json.RawMessage `json:"grant,omitempty"`
	// Images come with a Say.
	Images []Image `json:"images,omitempty"`
	// Messages are a History, which a mind takes in without a call, and Text is then their transcript.
	// An empty Say after it asks for the next turn.
	Messages []Message `json:"messages,omitempty"`
}

// Outcome is how a step ended.
type Outcome struct {
	Reply string
	// Done ends a dialogue with a simulated user.
	Done bool
	// Unsettled says that the mind reached its cycle limit with work left.
	Unsettled bool
	// Status says why a mind with a self gave no reply: abstained, undeliverable or grant_refused.
	Status string
	// Changes are the rows of state that the step added, altered or removed.
	Changes []Row
	// Measures are figures about the fork so far. A later value replaces an earlier one.
	Measures map[string]float64
}

// Row is one item of a mind's state, such as a belief, a memory or a goal.
type Row struct {
	Kind    string   `json:"kind"`
	Key     string   `json:"key"`
	Text    string   `json:"text,omitempty"`
	Score   *float64 `json:"score,omitempty"`
	Removed bool     `json:"removed,omitempty"`

	// Version is the number of the commit that last changed a guarded commitment.
	// Like Relations, it is in no step's digest.
	Version int `json:"version,omitempty"`
	// Relations is nil for a row that has none.
	Relations *Relations `json:"relations,omitempty"`
}

// Relations are what a row is connected with.
type Relations struct {
	// Alternatives are the propositions that rival a belief.
	Alternatives []string `json:"alternatives,omitempty"`
	Links        []Link   `json:"links,omitempty"`
}

// Link leads to another row of the same mind.
type Link struct {
	// Relation reads from the row that has the link, as in "derived_from".
	Relation string `json:"relation"`
	Key      string `json:"key"`
	// Confidence is 0 where none was stated.
	Confidence float64 `json:"confidence,omitempty"`
}
