package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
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

// liveCall is one call on its way through its attempts.
type liveCall struct {
	*prepared
	upstream *upstream
	endpoint *endpoint
	limiter  *limiter
	claim    claim

	attempts, retriesLeft int
	firstThrottled        time.Time
}

// call makes as many attempts as the model and the budget allow.
func (u *upstream) call(ctx context.Context, p *prepared) (Result, *fault) {
	c := liveCall{prepared: p, upstream: u, limiter: u.limiter(p), retriesLeft: defaultRetries}
	if p.Model.Retries != nil {
		c.retriesLeft = *p.Model.Retries
	}
	var failure *fault
	if c.endpoint, failure = u.endpoint(p); failure != nil {
		return Result{}, failure
	}
	if c.claim, failure = u.budget.claim(p); failure != nil {
		return Result{}, failure
	}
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
		}
		select {
		case <-time.After(cmp.Or(failure.retryAfter, waits.NextBackOff())):
		case <-ctx.Done():
			return result, stopped(context.Cause(ctx))
		case <-c.upstream.halted.Done():
			return result, stopped(context.Cause(c.upstream.halted))
		}
	}
}

// attemptInTurn makes one attempt once the limiter and the budget let it.
func (c *liveCall) attemptInTurn(ctx context.Context) (result Result, failure *fault) {
	u, tokens := c.upstream, 0.0
	if c.Model.TPM > 0 {
		tokens = float64(len(c.Body))/bytesPerToken + outputLimit(c.prepared)
	}
	if err := c.limiter.acquire(ctx, u.halted, tokens); err != nil {
		return result, unsent(err)
	}
	defer func() {
		used := result.Reply.Usage
		c.limiter.release(failure, max(total(used.Input, used.CacheWrite, used.Output)-tokens, 0))
	}()
	if err := u.budget.reserve(ctx, u.halted, &c.claim); err != nil {
		return result, unsent(err)
	}
	c.attempts++
	result, failure = u.attempt(ctx, c.endpoint, c.prepared)
	// Where the bill is unknown, the budget has to assume the worst.
	result.Charged = c.claim.worst
	if cost := c.Model.Price.Cost(result.Reply.Usage); failure == nil && cost != nil {
		result.Charged = *cost
	} else if failure != nil && failure.unbilled || result.Reply.Outcome == recorder.Rejected {
		result.Charged = 0
	}
	u.budget.settle(&c.claim, result.Charged, failure)
	return result, failure
}

func total(counts ...*int64) (sum float64) {
	for _, count := range counts {
		if count != nil {
			sum += float64(*count)
		}
	}
	return sum
}

func (c *liveCall) mayRetry(failure *fault) bool {
	switch {
	// A stream that the caller has begun to read cannot start again.
	case !failure.retryable || c.relayed || c.Model.Retries != nil && *c.Model.Retries == 0:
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

// conclude words a call's last failure, and notices an outage.
func (c *liveCall) conclude(failure *fault) *fault {
	c.upstream.mutex.Lock()
	defer c.upstream.mutex.Unlock()
	if failure == nil {
		c.endpoint.failedInARow = 0
		return nil
	}
	failure.Message = fmt.Sprintf("the model %q: %s", c.Name, failure.Message)
	if c.attempts > 1 {
		failure.Message += fmt.Sprintf(" (after %d attempts)", c.attempts)
	}
	// A resumed run repeats its failures back to back. Requests that a working
	// server always fails on must not look like an outage then.
	if c.upstream.failedBefore[c.stored.Hash] && !failure.unreachable {
		return failure
	}
	if c.endpoint.failedInARow++; c.endpoint.failedInARow >= outageAfter && !failure.Stops {
		failure.Stops = true
		failure.Message += fmt.Sprintf("; %d calls in a row have failed", outageAfter)
	}
	return failure
}
