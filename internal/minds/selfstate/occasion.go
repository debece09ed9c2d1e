package selfstate

import "context"

// Occasion is one request to a stored mind, at one head of its chain. A mind
// that is given one makes a single attempt, takes its grant as a file that is
// bound already, and fails unless there is something to commit.
type Occasion struct {
	Subject string `json:"subject"`
	Head    string `json:"head"`
	ID      string `json:"id"`
	// Spent counts the request's earlier attempts that failed.
	Spent int `json:"spent,omitempty"`
	// Yields says that a message follows, which abstaining from this wake must not hold up.
	Yields bool `json:"yields,omitempty"`
}

type occasionKey struct{}

// WithOccasion carries a step's occasion, or nil, past the code between the store and the guard.
func WithOccasion(ctx context.Context, o *Occasion) context.Context {
	return context.WithValue(ctx, occasionKey{}, o)
}

// OccasionOf returns nil in a scenario.
func OccasionOf(ctx context.Context) *Occasion {
	o, _ := ctx.Value(occasionKey{}).(*Occasion)
	return o
}
