package recorder

import (
	"errors"
	"time"
)

// The types of failure.
const (
	TransportFailed        = "transport_failed"
	Timeout                = "timeout"
	InvalidOutput          = "invalid_output"
	CredentialsUnavailable = "credentials_unavailable"
	BackendFailed          = "backend_failed"
	// Missed is a call that the recording lacks and that may not go live.
	Missed = "missed"
	// Stopped is a call given up because the run was interrupted or reached a limit.
	Stopped = "stopped"
)

// Rejected is the outcome of a request that the provider refused as such. It
// is an answer, and is recorded, because asking again would change nothing.
const Rejected = "rejected"

// Failure is a call that got no answer. It is never recorded.
type Failure struct {
	Type    string
	Message string
	// Stops says that the fork is not at fault, and can go on when the cause is gone.
	Stops bool

	retryable  bool
	retryAfter time.Duration
	// throttled is a 429. unbilled is an attempt that cannot have been charged for,
	// unreachable one that found no server, and unsent one that never started.
	throttled, unbilled, unreachable, unsent bool
}

func (f *Failure) Error() string { return f.Type + ": " + f.Message }

// FailureType returns the failure's type.
func (f *Failure) FailureType() string { return f.Type }

// Temporary reports whether the same call may succeed if it is made again.
func (f *Failure) Temporary() bool { return f.retryable && !f.Stops }

func stopped(cause error) *Failure {
	var failure *Failure
	if errors.As(cause, &failure) {
		return failure
	}
	return &Failure{Type: Stopped, Message: cause.Error(), Stops: true}
}

func unsent(cause error) *Failure {
	failure := *stopped(cause)
	failure.unsent, failure.throttled = true, false
	return &failure
}
