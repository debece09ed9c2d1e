// Package dispatch is the recorder's engine. It finds each call's answer in a
// recording, or gets it from a provider within the run's caps and rate limits.
package dispatch

import (
	"context"
	"sync"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// Source holds answers from before this run.
type Source interface {
	Answer(key tape.Key) (tape.Answer, bool, error)
}

// Journal keeps every answer that a run uses.
type Journal interface {
	// AppendAnswer returns only once a live answer would survive the process.
	AppendAnswer(request tape.Request, answer tape.Answer) error
}

// Options configure a Recorder.
type Options struct {
	// Sources are searched in order before a call goes live.
	Sources []Source
	// Offline turns a call that no source answers into a miss.
	Offline bool
	Journal Journal
	// Earlier holds what an interrupted run had journalled already. Counted
	// lists the live answers there that a finished fork has accounted for.
	Earlier *tape.Reader
	Counted map[tape.Key]bool
	// FailedBefore has the hashes of the requests that the interrupted run got no answer to.
	FailedBefore map[string]bool
	// MaxCost and MaxCalls, if set, cap the run's live calls, and Ledger keeps their use.
	MaxCost  *float64
	MaxCalls *int
	Ledger   Ledger
	// Rehearsal, if set, makes this a dry run.
	Rehearsal *Rehearsal
}

// Recorder serves the calls of one run. Many goroutines may use it.
type Recorder struct {
	options  Options
	upstream *upstream

	halted context.Context
	halt   context.CancelCauseFunc

	mutex sync.Mutex
	// unclaimed has the cost of each earlier live answer that no fork accounts for yet.
	unclaimed map[tape.Key]float64
}

// New returns a Recorder. It opens no connection until a call goes live.
func New(options Options) (*Recorder, error) {
	r := &Recorder{options: options}
	r.halted, r.halt = context.WithCancelCause(context.Background())
	r.upstream = newUpstream(r.halted, options)
	if err := r.loadEarlier(); err != nil {
		return nil, err
	}
	return r, nil
}

// Halted returns why the run cannot go on, such as a bad key or a spent budget,
// or nil while it can. Calls in flight still finish, since they are paid for.
func (r *Recorder) Halted() error { return context.Cause(r.halted) }

// Close drops idle connections.
func (r *Recorder) Close() { r.upstream.client.CloseIdleConnections() }

// find returns the answer under key from wherever it can be had.
func (r *Recorder) find(ctx context.Context, key tape.Key, p *prepared) (Result, error) {
	if r.options.Earlier != nil {
		if answer, ok, err := r.options.Earlier.Answer(key); ok || err != nil {
			if answer.Live {
				return r.replayed(p, answer, r.Claim(key), err)
			}
			return r.replayed(p, answer, recorder.Recorded, err)
		}
	}
	for _, source := range r.options.Sources {
		answer, ok, err := source.Answer(key)
		if ok && r.options.Rehearsal != nil {
			r.options.Rehearsal.note(p, recorder.Recorded)
		} else if ok {
			answer.Live = false
			err = r.journal(p.stored, answer)
		}
		if ok || err != nil {
			return r.replayed(p, answer, recorder.Recorded, err)
		}
	}
	if r.options.Offline {
		return Result{}, halting(recorder.Missed, "the recording has no answer to this request")
	}
	if r.options.Rehearsal != nil {
		r.options.Rehearsal.note(p, recorder.Live)
		answer, err := standIn(key, p)
		return r.replayed(p, answer, recorder.Live, err)
	}
	return r.live(ctx, key, p)
}

func (r *Recorder) replayed(p *prepared, answer tape.Answer, source string, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	reply, failure := interpret(p.Path, answer)
	if failure != nil {
		return Result{}, failure
	}
	return Result{Answer: answer, Reply: reply, Source: source}, nil
}

func (r *Recorder) live(ctx context.Context, key tape.Key, p *prepared) (Result, error) {
	if cause := r.Halted(); cause != nil {
		return Result{}, stopped(cause)
	}
	result, failure := r.upstream.call(ctx, p)
	if failure != nil {
		if failure.Stops && ctx.Err() == nil {
			r.halt(failure)
		}
		return result, failure
	}
	result.Key, p.live = key, result.Body
	if p.Dir != "" {
		result.Body = p.withoutDir(wire.Gather(result.Body, p.Dir))
		result.Reply, _ = interpret(p.Path, result.Answer)
	}
	return result, r.journal(p.stored, result.Answer)
}

func (r *Recorder) journal(request tape.Request, answer tape.Answer) error {
	if err := r.options.Journal.AppendAnswer(request, answer); err != nil {
		failure := stopped(err)
		r.halt(failure)
		return failure
	}
	return nil
}
