package minds

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"time"
)

// Host is the harness as a mind sees it during one step. Call may be used from
// many goroutines at once; the other methods may not.
type Host interface {
	// Now is the virtual time.
	Now() time.Time
	// NewID returns a repeatable id that starts with prefix. Digests ignore such ids.
	NewID(prefix string) string
	// Rand is the step's repeatable source of randomness.
	Rand() *rand.Rand
	// Emit records an event and returns its id, for later events to cite.
	Emit(event Event) string
	// Model describes the model that serves a role, if one does.
	Model(role string) (Model, bool)
	// Call sends a request through the recorder. A mind returns its error
	// rather than answering some other way.
	Call(ctx context.Context, request Request) (Response, error)
}

// Event is one thing that a mind did.
type Event struct {
	Type      string `json:"type"`
	Component string `json:"component,omitempty"`
	Summary   string `json:"summary,omitempty"`
	// Payload is any JSON.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Causes are the ids of the events that led to this one.
	Causes []string `json:"causes,omitempty"`
}

// CapabilityRequested is the type of event by which a mind asks for a tool or
// an action. Its payload has `name` and `arguments`. Nothing is executed.
const CapabilityRequested = "capability_requested"

// Model is what a mind needs to know to write a request.
type Model struct {
	// API is the model's `api`, such as "openai". A request in another is translated.
	API string
	// ID is the provider's name for the model.
	ID string
}

// Request is an HTTP request to the model that serves a role. The recorder
// puts in the model's id, its declared params and the key.
type Request struct {
	Role string
	// Path is relative to the API's versioned base, as in "/chat/completions".
	Path string
	Body []byte
	// Header may switch on beta features or name an account. Other headers are
	// dropped, unless the model's pass_headers names them.
	Header http.Header
	// Stream, if set, gets the events of a live stream as they arrive. They are
	// the start of the response's Body; a recorded answer comes only as its Body.
	Stream func(event []byte)
	// Dir is the fork's own folder, if it has one. Its path is masked in the request's hash.
	Dir string
}

// Response is a model's answer, or its rejection of the request (status 400).
type Response struct {
	Status      int
	ContentType string
	Body        []byte
}

// Failure is an error with a type that reports count it under.
type Failure struct {
	// Type is transport_failed, timeout, invalid_output, credentials_unavailable,
	// backend_failed, or one that a kind of mind defines.
	Type    string
	Message string
}

func (f *Failure) Error() string { return f.Type + ": " + f.Message }

// FailureType returns the failure's type.
func (f *Failure) FailureType() string { return f.Type }
