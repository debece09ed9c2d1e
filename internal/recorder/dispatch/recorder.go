// Package dispatch is the recorder's engine. It finds each call's answer in a
// recording, or gets it from a provider within the run's caps and rate limits.
package dispatch

import (
	"context"
	"maps"
	"slices"
	"strings"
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
	// Journal is nil where nothing is to be kept.
	Journal Journal
	// Earlier holds what an interrupted run had journalled already. Counted
	// lists the live answers there that a finished fork has accounted for.
	Earlier *tape.Reader
	Counted map[tape.Key]bool
	// FailedBefore has the hashes of the requests that the interrupted run got no answer to.
	FailedBefore map[string]bool
	// RepeatDoubtful sends a tool's use again that the interrupted run sent and got no answer to.
	RepeatDoubtful bool
	// MaxCost and MaxCalls, if set, cap the run's live calls, and Ledger keeps their use.
	MaxCost  *float64
	MaxCalls *int
	Ledger   Ledger
	// Batches says that calls may wait for batches, and that the journals may hold some.
	Batches bool
	// Rehearsal, if set, makes this a dry run.
	Rehearsal *Rehearsal
}

// Recorder serves the calls of one run. Many goroutines may use it.
type Recorder struct {
	options  Options
	upstream upstream
	payer    *payer
	batcher  *batcher
	network  *network
	authors  authors

	halted context.Context
	halt   context.CancelCauseFunc

	mutex sync.Mutex
	// unclaimed has the cost of each earlier live answer that no fork accounts for yet.
	unclaimed map[tape.Key]float64
}

// New returns a Recorder. It opens no connection until a call goes live.
func New(options Options) (*Recorder, error) {
	r := &Recorder{options: options, network: newNetwork()}
	r.halted, r.halt = context.WithCancelCause(context.Background())
	r.batcher = &batcher{inner: waiter{r.network}, recorder: r, sent: map[string]*batch{}, known: map[string]bool{}}
	r.payer = newPayer(r.halted, r.batcher, options)
	r.upstream = r.chooseUpstream()
	if err := r.loadEarlier(); err != nil {
		return nil, err
	}
	if options.Batches {
		return r, r.batcher.load()
	}
	return r, nil
}

// Halted returns why the run cannot go on, such as a bad key or a spent budget,
// or nil while it can. Calls in flight still finish, since they are paid for.
func (r *Recorder) Halted() error { return context.Cause(r.halted) }

// Failing describes the last attempt at a model, if it failed and none has succeeded since.
func (r *Recorder) Failing() string {
	r.payer.mutex.Lock()
	defer r.payer.mutex.Unlock()
	return strings.Join(slices.Compact(slices.Sorted(maps.Values(r.payer.failing))), "\n")
}

// Close drops idle connections.
func (r *Recorder) Close() { r.network.client.CloseIdleConnections() }

// find returns the answer known by a key from wherever it can be had, and journals it under own.
func (r *Recorder) find(ctx context.Context, p *prepared, key, own tape.Key) (Result, error) {
	if result, ok, err := r.recall(ctx, p, r.sourcesFor(p), key, own); ok || err != nil {
		return result, err
	}
	return r.live(ctx, p, own)
}

// recall is find without going live. An answer that today's rules read as a failure counts as none.
func (r *Recorder) recall(ctx context.Context, p *prepared, sources []Source, key, own tape.Key) (Result, bool, error) {
	if result, ok, err := r.recallEarlier(ctx, p, key, own); ok || err != nil {
		return result, ok, err
	}
	for _, source := range sources {
		answer, ok, err := source.Answer(key)
		if err != nil {
			return Result{}, false, err
		}
		_, isUnsaved := source.(Unsaved)
		if ok && isUnsaved && answer.Status == tape.Intended && !r.options.RepeatDoubtful {
			return Result{}, false, inDoubt(p)
		}
		if !ok || answer.IsPlaceholder() || !p.admits(ctx, answer, isUnsaved) {
			continue
		}
		reply, failure := interpret(p, answer)
		if failure != nil && r.options.Offline {
			return Result{}, false, failure
		} else if failure != nil {
			continue
		}
		answer.Key = own
		answer.Live = false
		answer.Shared = false
		r.options.Rehearsal.noteRecorded(p)
		return Result{Answer: answer, Reply: reply, Source: recorder.Recorded}, true, r.journal(p, answer)
	}
	return Result{}, false, nil
}

// knows reports whether an answer is stored under a key.
func (r *Recorder) knows(key tape.Key) bool {
	return r.options.Earlier != nil && r.options.Earlier.Has(key) || slices.ContainsFunc(r.options.Sources, func(source Source) bool {
		_, ok, _ := source.Answer(key)
		return ok
	})
}

func (r *Recorder) live(ctx context.Context, p *prepared, own tape.Key) (Result, error) {
	if cause := r.Halted(); cause != nil {
		return Result{}, stopped(cause)
	}
	p.own = own
	from := r.upstream
	if p.Recorded {
		from = offline{}
	}
	result, failure := from.answer(ctx, p)
	if failure != nil {
		if failure.Stops && failure.Type != recorder.Missed && ctx.Err() == nil {
			r.halt(failure)
		}
		return result, failure
	}
	result.Key = own
	result.Unmasked = p.unmasked
	p.live = result.Body
	if p.Dir != "" {
		result.Body = p.withoutDir(wire.Gather(result.Body, p.Dir))
		result.Reply, _ = interpret(p, result.Answer)
	}
	return result, r.journal(p, result.Answer)
}

func (r *Recorder) journal(p *prepared, answer tape.Answer) error {
	if r.options.Journal == nil || r.options.Rehearsal != nil {
		return nil
	}
	if err := r.options.Journal.AppendAnswer(p.stored, answer); err != nil {
		failure := stopped(err)
		r.halt(failure)
		return failure
	}
	return nil
}
