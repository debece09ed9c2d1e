package dispatch

import (
	"errors"
	"time"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// fault is a failure, with what decides on its retries and its charge.
type fault struct {
	recorder.Failure

	retryable  bool
	retryAfter time.Duration
	// throttled is a 429. unbilled is an attempt that cannot have been charged for,
	// unreachable one that found no server, and unsent one that never started.
	throttled, unbilled, unreachable, unsent bool
	// limit is the cap that the call was stopped at, if it was.
	limit error
	// reported says that it came inside a successful response, and job that the answer is yet to come.
	reported bool
	job      *wire.Pending
}

func (f *fault) Unwrap() error { return &f.Failure }

// Is lets errors.Is find the cap.
func (f *fault) Is(target error) bool { return f.limit != nil && f.limit == target }

// Temporary reports whether the same call may succeed if it is made again.
func (f *fault) Temporary() bool { return f.retryable && !f.Stops }

// lasting is a fault that another attempt would not mend.
func lasting(kind, message string) *fault {
	return &fault{Failure: recorder.Failure{Type: kind, Message: message}}
}

// passing is a fault that is worth another attempt.
func passing(kind, message string) *fault {
	f := lasting(kind, message)
	f.retryable = true
	return f
}

// halting is a fault that stops its fork until the cause is gone.
func halting(kind, message string) *fault {
	f := lasting(kind, message)
	f.Stops = true
	return f
}

func stopped(cause error) *fault {
	if f, ok := errors.AsType[*fault](cause); ok {
		return &fault{Failure: f.Failure, limit: f.limit}
	}
	if failure, ok := errors.AsType[*recorder.Failure](cause); ok {
		return &fault{Failure: *failure}
	}
	return halting(recorder.Stopped, cause.Error())
}

// unsendable is a fault in a model's set-up, found before any request went.
func unsendable(kind, message string) *fault {
	f := halting(kind, message)
	f.unsent = true
	f.unbilled = true
	return f
}

func unsent(cause error) *fault {
	f := stopped(cause)
	f.unsent = true
	return f
}
