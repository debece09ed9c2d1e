package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

const (
	firstPoll = 50 * time.Millisecond
	maxPoll   = 5 * time.Second
	// defaultJobTimeout bounds a job in the background, unless its model has a timeout.
	defaultJobTimeout = time.Hour
	cancelTimeout     = 10 * time.Second
)

// waiter turns a job in the background into one answer: the finished one. So
// it is billed once, and nothing that is recorded depends on how long it took.
type waiter struct{ inner upstream }

func (w waiter) answer(ctx context.Context, p *prepared) (Result, *fault) {
	started := time.Now()
	job := p.objects.takeJob(p)
	if job == nil {
		result, failure := w.inner.answer(ctx, p)
		if failure == nil || failure.job == nil {
			return result, failure
		}
		job = failure.job
	}
	timeout := cmp.Or(p.Model.Timeout, defaultJobTimeout)
	waiting, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	result, failure := w.await(waiting, p, job)
	switch {
	case failure == nil:
		result.LatencyMS = float64(time.Since(started).Milliseconds())
	case ctx.Err() != nil:
		p.objects.leaveJob(p, job)
	case waiting.Err() != nil:
		w.cancel(ctx, p, job)
		failure = lasting(recorder.Timeout, fmt.Sprintf("the response in the background was not finished within %s; raise the model's `timeout`", timeout))
	}
	return result, failure
}

// await outlasts a poll that fails in passing, since starting again would pay for a second job.
func (w waiter) await(ctx context.Context, p *prepared, job *wire.Pending) (Result, *fault) {
	waits := backoff.ExponentialBackOff{InitialInterval: firstPoll, Multiplier: 1.5, MaxInterval: maxPoll}
	for {
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
			return Result{}, stopped(context.Cause(ctx))
		}
		result, failure := w.inner.answer(ctx, p.at(job.Poll))
		if failure == nil {
			return result, nil
		}
		if failure.job == nil && (failure.reported || !failure.retryable) {
			failure.unbilled = false
			return result, failure
		}
	}
}

// cancel does not report a failure: the call has failed already.
func (w waiter) cancel(ctx context.Context, p *prepared, job *wire.Pending) {
	ctx, stop := context.WithTimeout(ctx, cancelTimeout)
	defer stop()
	_, _ = w.inner.answer(ctx, p.at(job.Cancel))
}

// at is the call as an empty request to another path.
func (p *prepared) at(path string) *prepared {
	other := *p
	other.Path = path
	other.Body = []byte("{}")
	return &other
}

// leaveJob keeps a job for its caller's retry, as after a timeout of the client's own.
func (o *objects) leaveJob(p *prepared, job *wire.Pending) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.jobs[p.key] = job
}

func (o *objects) takeJob(p *prepared) *wire.Pending {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	job := o.jobs[p.key]
	delete(o.jobs, p.key)
	return job
}
