package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const maxBatchPoll = time.Minute

// AwaitBatches is for when every fork of the run waits. It sends the calls that have
// gathered, and returns once some fork can go on. One goroutine calls it at a time.
func (r *Recorder) AwaitBatches(ctx context.Context) {
	waits := backoff.ExponentialBackOff{InitialInterval: firstPoll, Multiplier: 1.5, MaxInterval: maxBatchPoll}
	for ctx.Err() == nil && r.Halted() == nil {
		if r.batcher.wakeDeferred() {
			return
		}
		woken, err := r.batcher.advance(ctx)
		if err != nil && ctx.Err() == nil {
			r.halt(withheld(stopped(err)))
		}
		if woken {
			return
		}
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
		case <-r.halted.Done():
		}
		// A mind may have given up its call.
		if len(r.batcher.busyLines()) == 0 {
			return
		}
	}
}

func (b *batcher) busyLines() []*batchLine {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(b.lines), func(line *batchLine) bool {
		return !slices.ContainsFunc(line.unsent, isWaiting) && !slices.ContainsFunc(line.open, func(j *batch) bool { return slices.ContainsFunc(j.calls, isWaiting) })
	})
}

func isWaiting(call *batchCall) bool { return !call.isOver() }

func (b *batcher) wakeDeferred() (woken bool) {
	isLast := len(b.busyLines()) == 0
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.freed && !isLast {
		return false
	}
	for _, d := range b.deferred {
		d.isLast = !b.freed
		d.wake()
	}
	woken = len(b.deferred) > 0
	b.deferred = nil
	b.freed = false
	return woken
}

// advance sends a line's next wave only once the whole of its last has ended, which keeps the waves few.
func (b *batcher) advance(ctx context.Context) (woken bool, err error) {
	for _, line := range b.busyLines() {
		open := b.openIn(line)
		if len(open) == 0 {
			err = b.sendWave(ctx, line)
		}
		for _, j := range open {
			ended, collectErr := b.collect(ctx, line, j)
			woken = woken || ended
			err = cmp.Or(err, collectErr)
		}
		if err != nil {
			return woken, fmt.Errorf("the model %q: %w", line.sample.Name, err)
		}
	}
	return woken, nil
}

func (b *batcher) openIn(line *batchLine) []*batch {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	line.open = slices.DeleteFunc(line.open, func(j *batch) bool { return !slices.ContainsFunc(j.calls, isWaiting) })
	return slices.Clone(line.open)
}
