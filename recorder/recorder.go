// Package recorder has what a mind or a program sees of the recorder, which
// answers every model call from a recording or from a provider.
//
// A call is found by its exact key or not at all: there is no nearest match, no
// hidden cache and no fallback to another model. A live answer is in the
// journal before the caller sees it. API keys go to their provider and nowhere else.
package recorder

// Where an answer came from: the `source` column of the `calls` table.
const (
	Live     = "live"
	Recorded = "recorded"
	// Shared is a live answer that another variant asked for first.
	Shared = "shared"
)

// Rejected is the outcome of a request that the provider refused as such. It
// is an answer, and is recorded, because asking again would change nothing.
const Rejected = "rejected"

// The types of failure.
const (
	TransportFailed        = "transport_failed"
	Timeout                = "timeout"
	InvalidOutput          = "invalid_output"
	CredentialsUnavailable = "credentials_unavailable"
	BackendFailed          = "backend_failed"
	// Untranslatable is a request that cannot be carried to its model's API.
	Untranslatable = "untranslatable"
	// ServerState is a request that would share a conversation with another fork or run.
	ServerState = "server_state"
	// ToolOutOfStep is a tool whose server cannot be brought to where its fork believes it is.
	ToolOutOfStep = "tool_out_of_step"
	// ToolInDoubt is a tool's use that was sent before the run was cut off, and never answered.
	ToolInDoubt = "tool_in_doubt"
	// Missed is a call that the recording lacks and that may not go live.
	Missed = "missed"
	// Stopped is a call given up because the run was interrupted or reached a limit.
	Stopped = "stopped"
)

// Failure is a call that got no answer, and is never recorded. errors.As finds
// it in the error of minds.Host.Call.
type Failure struct {
	Type    string
	Message string
	// Stops says that the fork is not at fault, and can go on when the cause is gone.
	Stops bool
}

func (f *Failure) Error() string {
	// A stopped fork's status says as much already.
	if f.Type == Stopped {
		return f.Message
	}
	return f.Type + ": " + f.Message
}

// FailureType returns the failure's type, for the `failure` column of the `forks` table.
func (f *Failure) FailureType() string { return f.Type }

// Forecast is what a dry run finds that a run would ask of one model.
type Forecast struct {
	Model    string
	Recorded int
	Live     int
	// InputTokens is an estimate for the live calls, without the replies that they will quote.
	InputTokens int64
	// CostLow takes every reply to be empty, and CostHigh to use its whole output
	// limit. Each is nil without a price, and CostHigh also without such a limit.
	CostLow  *float64
	CostHigh *float64
}
