// Package remote is where the harness meets a fleet. Both ends travel in a context, so
// that `record`, `check` and `resume` are the same code wherever their forks run.
package remote

import (
	"context"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Needs is what a run reads that neither its folder nor its manifest names.
type Needs struct {
	// Files are the `files` of the mind and of `run` expectations, as the cases fill them in.
	Files []string `json:"files,omitempty"`
	// Reused are the folders of the runs whose answers come first, in order.
	Reused []string `json:"reused,omitempty"`
}

// A Carrier runs a run's forks in place of this process, and returns the run once it has ended.
type Carrier interface {
	Begin(ctx context.Context, run *runs.Run, needs Needs) (*runs.Run, error)
	GoOn(ctx context.Context, run *runs.Run) (*runs.Run, error)
}

// A Part is a run that has some of another's cases. What takes the whole plan to
// decide is left to that one: the next round, forks that have left the scenario, and warnings.
type Part struct {
	// Reference and Reused stand for the files that the manifest names. They stay open for the next part.
	Reference *rundata.Log
	Reused    []*rundata.Log
	// Tools is filled in when the part ends.
	Tools ToolsSeen
}

type (
	carrierKey struct{}
	partKey    struct{}
)

// WithCarrier has the harness hand its runs to c.
func WithCarrier(ctx context.Context, c Carrier) context.Context {
	return context.WithValue(ctx, carrierKey{}, c)
}

// CarrierOf returns nil for a run on this machine.
func CarrierOf(ctx context.Context) Carrier {
	c, _ := ctx.Value(carrierKey{}).(Carrier)
	return c
}

// WithPart has the harness resume a run as a part.
func WithPart(ctx context.Context, p *Part) context.Context {
	return context.WithValue(ctx, partKey{}, p)
}

// PartOf returns nil for a run that is whole.
func PartOf(ctx context.Context) *Part {
	p, _ := ctx.Value(partKey{}).(*Part)
	return p
}
