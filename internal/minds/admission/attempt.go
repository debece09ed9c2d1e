package admission

import (
	"context"
	"errors"
	"fmt"
)

// Reasons for a refusal that any chain can give. Each policy adds its own.
const (
	Conflict  = "conflict"
	Broken    = "broken"
	Unguarded = "unguarded"
)

// How an attempt can end, beside Conflict and the type of a failed call.
const (
	Committed     = "committed"
	Abstained     = "abstained"
	Cancelled     = "cancelled"
	Timeout       = "timeout"
	InvalidOutput = "invalid_output"
	BackendFailed = "backend_failed"
)

// Refusal is a proposal, a grant or a commit that was not admitted.
type Refusal struct {
	// Reason is a fixed word to count by, and Detail is for a person.
	Reason, Detail string
}

// Refuse returns a *Refusal.
func Refuse(reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Reason + ": " + r.Detail }

// FailureType lets reports count a refusal beside failed calls.
func (r *Refusal) FailureType() string { return r.Reason }

// ReasonOf returns the reason of the refusal in err, or "" if it holds none.
func ReasonOf(err error) string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Reason
	}
	return ""
}

// Attempt is one entry of the attempt ledger. It holds fixed words only, because
// a provider's message can quote a prompt or a key.
type Attempt struct {
	Occasion string `json:"occasion,omitempty"`
	// Head is the commit that the attempt was admitted against.
	Head    string `json:"head"`
	Outcome string `json:"outcome"`
	// Reason says which rule refused the proposal, if one did.
	Reason string `json:"reason,omitempty"`
}

// OutcomeOf says how an attempt ended. Cancellation and an elapsed deadline
// outrank whatever came back, so a late answer is never Committed.
func OutcomeOf(ctx context.Context, err error) string {
	var typed interface{ FailureType() string }
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Timeout
	case ctx.Err() != nil:
		return Cancelled
	case err == nil:
		return Committed
	case errors.As(err, &typed):
		return typed.FailureType()
	default:
		return BackendFailed
	}
}
