package dispatch

import (
	"context"

	"github.com/forklab/forklab/recorder"
)

// An upstream gets one live answer. The keys of calls, sharing and the journal
// are above it. Upstreams wrap each other:
//
//	keeper      keeps forks apart in what a server stores
//	translator  speaks the model's API for a caller of another
//	mender      keeps signed reasoning with the model that signed it
//	payer       retries, within the rate limits and the caps
//	batcher     gathers calls into a provider's batches
//	waiter      waits for a job in the background
//	network     makes one attempt
//
// A router above them gives the uses of declared tools to a toolUser instead.
// A dry run has a Rehearsal in place of the last five, and a replay has none of them.
type upstream interface {
	answer(ctx context.Context, p *prepared) (Result, *fault)
}

// offline is the upstream of a run that may open no connection.
type offline struct{}

func (offline) answer(context.Context, *prepared) (Result, *fault) {
	return Result{}, halting(recorder.Missed, "the recording has no answer to this request")
}

func (r *Recorder) chooseUpstream() upstream {
	switch {
	case r.options.Offline:
		return offline{}
	case r.options.Rehearsal != nil:
		return router{models: keeper{translator{r.options.Rehearsal}}, tools: offline{}}
	}
	return router{models: keeper{translator{mender{r.payer}}}, tools: toolUser{r}}
}
