package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/recorder"
)

const (
	// Functions is the tool that every fork has: the functions in its own program. No declared tool can have this name.
	Functions = "_functions"
	// FunctionsVariable holds its address.
	FunctionsVariable = "FORKLAB_FUNCTIONS"
)

// A Runner has a program run the function that it asked about, and returns the result in the form of MCP's.
// unrun counts the uses just before it that were served from a recording.
type Runner func(ctx context.Context, unrun int) (result json.RawMessage, err error)

type runnerKey struct{}

// WithRunner readies a context for a use of Functions, which may go live.
func WithRunner(ctx context.Context, run Runner) context.Context {
	return context.WithValue(ctx, runnerKey{}, run)
}

// functions is the connection to Functions, which leads back to the program that asks.
type functions struct{ session *Session }

func (f functions) send(ctx context.Context, r request) (answer, error) {
	run, ok := ctx.Value(runnerKey{}).(Runner)
	if !ok {
		return answer{}, &unsent{errors.New("only a program has functions")}
	}
	s := f.session
	s.mutex.Lock()
	unrun := len(s.past) - s.sent
	s.mutex.Unlock()
	result, err := run(ctx, unrun)
	if err == nil {
		return answer{Result: result}, nil
	}
	failure := &recorder.Failure{Type: recorder.TransportFailed}
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Type = recorder.Timeout
		err = fmt.Errorf("it ran for more than %s", defaultTimeout)
	}
	failure.Message = fmt.Sprintf("the function %q has no result to record: %v", gjson.GetBytes(r.Params, "name").Str, err)
	return answer{}, failure
}

func (functions) close() {}
