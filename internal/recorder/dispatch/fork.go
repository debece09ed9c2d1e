package dispatch

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// Result is an answered call. After a failure it still has its Key's scope and
// hash, its Request and its Attempts.
type Result struct {
	tape.Answer
	Request tape.Request
	Reply   wire.Reply
	// Source is Live, Recorded or Shared.
	Source string
	// Masked counts the places in the request that masks blanked.
	Masked int
	// Owned says that the answer is kept under its variant's name.
	Owned bool
	// Repeated says that this was no call, but a poll for an answer that the fork already had.
	Repeated bool
	// Price is the model's for this call, or nil if it has none.
	Price *provider.Price
	// Stored is the Body with the fork's folder marked.
	Stored []byte
}

// Group holds the answers of one case and trial, which its variants share.
type Group struct {
	recorder *Recorder
	caseID   string
	trial    int

	mutex   sync.Mutex
	flights map[tape.Key]*flight
}

type flight struct {
	result Result
	err    error
	// followers wait for it, until it has landed. The group's mutex guards both.
	followers []*pause
	landed    bool
}

// Group starts the sharing for one case and trial. Drop it when its forks have ended.
func (r *Recorder) Group(caseID string, trial int) *Group {
	return &Group{recorder: r, caseID: caseID, trial: trial, flights: map[tape.Key]*flight{}}
}

// answer asks once per key. A failure is not shared: the next in line tries for itself.
func (g *Group) answer(ctx context.Context, p *prepared, key, own tape.Key) (Result, error) {
	for {
		g.mutex.Lock()
		f, asked := g.flights[key]
		if !asked {
			f = &flight{}
			g.flights[key] = f
		}
		var following *pause
		if asked && !f.landed {
			following = newPause(p.Seat)
			f.followers = append(f.followers, following)
		}
		g.mutex.Unlock()
		if !asked {
			return g.lead(ctx, p, key, own, f)
		}
		if following != nil && !following.wait(ctx.Done(), nil) {
			return Result{}, stopped(context.Cause(ctx))
		}
		if result := f.result; f.err == nil {
			if result.Source == recorder.Live {
				result.Source = recorder.Shared
			}
			return result, nil
		}
	}
}

func (g *Group) lead(ctx context.Context, p *prepared, key, own tape.Key, f *flight) (Result, error) {
	defer g.land(key, f)
	f.result, f.err = g.recorder.find(ctx, p, key, own)
	return f.result, f.err
}

func (g *Group) land(key tape.Key, f *flight) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if f.err != nil {
		delete(g.flights, key)
	}
	f.landed = true
	for _, follower := range f.followers {
		follower.wake()
	}
	f.followers = nil
}

// Fork counts one fork's calls, so that the same request asked twice gets two answers.
type Fork struct {
	group    *Group
	variant  string
	thoughts *thoughts
	objects  *objects
	failures map[tape.Key]recorder.Failure
	thread   atomic.Pointer[thread]
	splitter tape.Splitter

	mutex sync.Mutex
	taken map[occurrence]bool
}

type occurrence struct {
	scope, hash string
	n           int
}

// Fork starts a fork. A variant's name keeps its answers to itself; with "" they are shared.
func (g *Group) Fork(variant string) *Fork {
	return &Fork{group: g, variant: variant, thoughts: &thoughts{run: &g.recorder.authors}, objects: newObjects(), taken: map[occurrence]bool{}}
}

// Branch returns a fork that has made the same calls so far.
func (f *Fork) Branch() *Fork {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return &Fork{group: f.group, variant: f.variant, thoughts: f.thoughts.clone(), objects: f.objects.branch(), taken: maps.Clone(f.taken)}
}

// FailAt has calls fail as they did in an earlier run. Their keys have only a scope, a hash and N. Call it between steps.
func (f *Fork) FailAt(failures map[tape.Key]recorder.Failure) { f.failures = failures }

// Peek returns a request as Call would store it, or one without a hash if Call would refuse it.
// isPoll says that it asks for an answer that the fork already has.
func (f *Fork) Peek(ctx context.Context, request Request) (stored tape.Request, isPoll bool) {
	p, err := prepare(request, rules.From(ctx), f.thread.Load())
	if err != nil || f.objects.admit(p) != nil {
		return tape.Request{}, false
	}
	_, isPoll = p.repeated()
	return p.stored, isPoll
}

// Call answers a request, by the rules that ctx carries. Many goroutines may call it at once.
func (f *Fork) Call(ctx context.Context, request Request) (Result, error) {
	p, err := prepare(request, rules.From(ctx), f.thread.Load())
	if err != nil {
		return Result{}, err
	}
	if p.thread != nil {
		f.thread.Store(p.thread)
	}
	if len(p.Body) >= leastThread {
		p.stored.Splitter = &f.splitter
	}
	p.thoughts = f.thoughts
	if err := f.objects.admit(p); err != nil {
		refused := tape.Answer{Key: f.key(occurrence{p.Scope, p.stored.Hash, 0})}
		return Result{Answer: refused, Request: p.stored}, err
	}
	if result, ok := p.repeated(); ok {
		return result, nil
	}
	if p.formerHash != "" && f.group.recorder.knows(f.key(occurrence{p.Scope, p.formerHash, 1})) {
		p.stored.Hash = p.formerHash
	}
	o := f.take(occurrence{p.Scope, p.stored.Hash, max(p.Occurrence, 1)})
	p.key = f.key(o)
	result, err := f.answer(ctx, p)
	result.Key = p.key
	result.Request = p.stored
	result.Request.Splitter = nil
	result.Masked = p.masked
	result.Price = p.Model.PriceAt(p.endpoint)
	result.Stored = result.Body
	result.Body = p.withDir(result.Body)
	if p.live != nil {
		result.Body = p.live
	}
	if err != nil {
		// Only answered calls count, so a caller's own retry gets the same number.
		f.mutex.Lock()
		delete(f.taken, o)
		f.mutex.Unlock()
		return result, err
	}
	f.thoughts.learn(p, result)
	f.objects.learn(p, result)
	return result, nil
}

func (f *Fork) answer(ctx context.Context, p *prepared) (Result, error) {
	if failure, fails := f.failures[tape.Key{Scope: p.key.Scope, Hash: p.key.Hash, N: p.key.N}]; fails {
		return Result{Source: recorder.Recorded}, &fault{Failure: failure}
	}
	if !p.isOwned() {
		return f.group.answer(ctx, p, p.key, p.key)
	}
	result, err := f.group.answerOwned(ctx, p)
	result.Owned = true
	return result, err
}

func (f *Fork) key(o occurrence) tape.Key {
	return tape.Key{Scope: o.scope, Variant: f.variant, Case: f.group.caseID, Trial: f.group.trial, Hash: o.hash, N: o.n}
}

// take returns the first free occurrence from one on.
func (f *Fork) take(o occurrence) occurrence {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for f.taken[o] {
		o.n++
	}
	f.taken[o] = true
	return o
}
