package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

const (
	defaultRetries = 4
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 30 * time.Second
	// outageAfter is how many calls in a row may fail before a provider counts as down.
	outageAfter = 32
	// A model that gives nothing but 429s for quotaAfter has no quota left. A call
	// that gets them for maxThrottled, while others are answered, fails alone.
	quotaAfter   = 2 * time.Minute
	maxThrottled = 10 * time.Minute
)

// payer makes as many attempts at a call as its model and the run's caps allow.
type payer struct {
	inner        *batcher
	halted       context.Context
	budget       *budget
	failedBefore map[string]bool

	mutex        sync.Mutex
	failedInARow map[outageID]int
	limiters     map[limiterID]*limiter
	// failing has the failure of each server's last attempt.
	failing map[outageID]string
}

type outageID struct {
	serverID
	endpoint *wire.Endpoint
}

func newPayer(halted context.Context, inner *batcher, options Options) *payer {
	return &payer{
		inner: inner, halted: halted, budget: newBudget(options), failedBefore: options.FailedBefore,
		failedInARow: map[outageID]int{}, limiters: map[limiterID]*limiter{}, failing: map[outageID]string{},
	}
}

// liveCall is one call on its way through its attempts.
type liveCall struct {
	*prepared
	payer   *payer
	limiter *limiter
	claim   claim

	attempts, retriesLeft int
	firstThrottled        time.Time
}

func (u *payer) answer(ctx context.Context, p *prepared) (Result, *fault) {
	c := liveCall{prepared: p, payer: u, limiter: u.limiter(p), retriesLeft: defaultRetries}
	if p.Model.Retries != nil {
		c.retriesLeft = *p.Model.Retries
	}
	var failure *fault
	c.claim, failure = u.budget.claim(p)
	if failure != nil {
		return Result{}, failure
	}
	p.worst = c.claim.worst
	result, failure := c.persist(ctx)
	result.Attempts = c.attempts
	return result, failure
}

func (c *liveCall) persist(ctx context.Context) (Result, *fault) {
	waits := backoff.ExponentialBackOff{InitialInterval: firstBackoff, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: maxBackoff}
	for {
		result, failure := c.attemptInTurn(ctx)
		switch {
		case failure != nil && ctx.Err() != nil:
			return result, stopped(context.Cause(ctx))
		case failure != nil && failure.unsent:
			return result, failure
		case failure == nil || !c.mayRetry(failure):
			return result, c.conclude(failure)
		case c.isBatched():
			continue
		}
		c.noteRetry(failure)
		select {
		case <-time.After(cmp.Or(failure.retryAfter, waits.NextBackOff())):
		case <-ctx.Done():
			return result, stopped(context.Cause(ctx))
		case <-c.payer.halted.Done():
			return result, stopped(context.Cause(c.payer.halted))
		}
	}
}

// attemptInTurn makes one attempt once the limiter and the budget let it.
func (c *liveCall) attemptInTurn(ctx context.Context) (result Result, failure *fault) {
	u, tokens := c.payer, 0.0
	if c.Model.TPM > 0 {
		tokens = likelyTokens(c.Body) + c.endpoint.OutputLimit(c.Body)
	}
	if err := c.makeRoom(ctx); err != nil {
		return result, unsent(err)
	}
	// Batches count towards no rate limit.
	if !c.isBatched() {
		if err := c.limiter.acquire(ctx, u.halted, tokens); err != nil {
			u.budget.cancel(&c.claim)
			return result, unsent(err)
		}
		defer func() {
			used := result.Reply.Usage
			c.limiter.release(failure, max(float64(wire.Tokens(used.Input, used.CacheWrite, used.Output))-tokens, 0))
		}()
	}
	if err := u.budget.reserve(ctx, u.halted, &c.claim); err != nil {
		return result, unsent(err)
	}
	result, failure = u.inner.answer(ctx, c.prepared)
	if failure == nil || !failure.unsent {
		c.attempts++
	}
	// Where the bill is unknown, the budget has to assume the worst.
	result.Charged = c.claim.worst
	if cost := c.Model.PriceAt(c.endpoint).Cost(result.Reply.Usage); failure == nil && cost != nil {
		result.Charged = *cost
	} else if failure != nil && failure.unbilled || result.Reply.Outcome == recorder.Rejected {
		result.Charged = 0
	}
	u.budget.settle(&c.claim, result.Charged, failure)
	return result, failure
}

// makeRoom reserves under the caps in a run with batches, where that may take
// hours, and so must hold neither a job nor a place within a rate limit.
func (c *liveCall) makeRoom(ctx context.Context) error {
	if c.Seat == nil {
		return nil
	}
	for {
		if err := cmp.Or(context.Cause(ctx), context.Cause(c.payer.halted)); err != nil {
			return err
		}
		exceeded := c.payer.budget.tryReserve(&c.claim)
		if exceeded == nil || !c.payer.inner.awaitRoom(ctx, c.Seat) {
			return exceeded
		}
	}
}

func (c *liveCall) mayRetry(failure *fault) bool {
	switch {
	// A stream that the caller has begun to read cannot start again.
	case !failure.retryable || c.relayed.Load() || c.Model.Retries != nil && *c.Model.Retries == 0:
		return false
	case !failure.throttled:
		c.retriesLeft--
		return c.retriesLeft >= 0
	case c.firstThrottled.IsZero():
		c.firstThrottled = time.Now()
	case c.limiter.silence(c.firstThrottled) >= quotaAfter:
		failure.Stops = true
		failure.Message += fmt.Sprintf("; it has refused every request for %.0f minutes", quotaAfter.Minutes())
		return false
	}
	return time.Since(c.firstThrottled) < maxThrottled
}

func (c *liveCall) noteRetry(failure *fault) {
	c.payer.mutex.Lock()
	defer c.payer.mutex.Unlock()
	c.payer.failing[outageID{c.server(), c.endpoint}] = c.describe(failure)
}

func (c *liveCall) describe(failure *fault) string {
	return fmt.Sprintf("the model %q: %s", c.Name, failure.Message)
}

// conclude words a call's last failure, and notices an outage.
func (c *liveCall) conclude(failure *fault) *fault {
	c.payer.mutex.Lock()
	defer c.payer.mutex.Unlock()
	id := outageID{c.server(), c.endpoint}
	if failure == nil {
		delete(c.payer.failedInARow, id)
		delete(c.payer.failing, id)
		return nil
	}
	failure.Message = c.describe(failure)
	c.payer.failing[id] = failure.Message
	if c.attempts > 1 {
		failure.Message += fmt.Sprintf(" (after %d attempts)", c.attempts)
	}
	// A resumed run repeats its failures back to back. Requests that a working
	// server always fails on must not look like an outage then.
	if c.payer.failedBefore[c.stored.Hash] && !failure.unreachable {
		return failure
	}
	c.payer.failedInARow[id]++
	if c.payer.failedInARow[id] >= outageAfter && !failure.Stops {
		failure.Stops = true
		failure.Message += fmt.Sprintf("; %d calls in a row have failed", outageAfter)
	}
	return failure
}
