package stored

import (
	"context"
	"encoding/json"
	"io"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Keeper is all that the commands and the server do with stored minds.
type Keeper struct {
	Store
	Runner
	Previewer
}

// Runner is the operations that must run or load a mind. The harness implements and documents them.
type Runner interface {
	Create(ctx context.Context, name string, options MindOptions) (Mind, error)
	Fork(ctx context.Context, snapshot, name string, options MindOptions, inheritPolicies bool) (Mind, error)
	Import(ctx context.Context, file io.Reader, name string, options MindOptions, maxSize int64) (Mind, error)
	Export(name string) ([]byte, error)
	Grant(name string, permissions []byte, key string, forWake bool) ([]byte, error)
	Send(ctx context.Context, name string, message Message) (Sent, error)
	View(ctx context.Context, name string) (View, error)
	Compare(ctx context.Context, a, b string) (Comparison, error)
	Replay(ctx context.Context, name, from string, live bool) (Replay, error)
	Verify(name string) (commits int, err error)
	SaveFork(ctx context.Context, run *runs.Run, at Moment, name string) (Snapshot, error)
	ExportForks(ctx context.Context, run *runs.Run, forks []rundata.ForkID, visit func(i int, archive []byte, err error)) error
}

// Previewer is the operations that load a mind and store nothing. Runner cannot grow, since a program may implement it.
type Previewer interface {
	TryOptions(origin Origin, options MindOptions) (Setup, error)
	WriteFolder(ctx context.Context, run *runs.Run, id rundata.ForkID, to string) error
}

// MindOptions set up a new stored mind. For a fork or an import, they are laid
// over the settings of its source.
type MindOptions struct {
	// Kind is by default the settings' `mind`, else chat, or cognitive if there are no models.
	Kind string
	// Settings is the path of a scenario, which need have no stimuli.
	Settings string
	// Models is the path of a models file, and Model the name of the one that serves every role.
	Models, Model string
}

// Message is one stimulus for a stored mind.
type Message struct {
	// Kind is say (the default), observe, operator or wait.
	Kind string `json:"kind,omitempty"`
	// Text is for operator a map in YAML or JSON, and for wait a length of time.
	Text string `json:"text"`
	// Model, if set, serves every role from this message on.
	Model string `json:"model,omitempty"`
	// Key makes the send safe to repeat: a second one gets the first one's commit.
	Key string `json:"key,omitempty"`
	// Grant is a file from Runner.Grant.
	Grant json.RawMessage `json:"grant,omitempty"`
}

// Sent is what came of a Message.
type Sent struct {
	Commit
	// Repeated says that the commit is from an earlier send with the same key.
	Repeated bool `json:"repeated"`
}

// AttemptError is a send that reached the mind and was not committed.
type AttemptError struct {
	// Outcome is the word for it in the mind's attempt ledger.
	Outcome string
	Cause   error
}

func (e *AttemptError) Error() string { return e.Cause.Error() }
func (e *AttemptError) Unwrap() error { return e.Cause }

// Moment is a place in a run. A variant or a case may be left out where the run has only one.
type Moment struct {
	Variant, Case string
	// Trial is 1 by default.
	Trial int
	// After is the last step to include. Nil includes them all, and zero none.
	After *int
}
