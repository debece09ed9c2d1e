package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

const (
	maxBatchPoll = time.Minute
	// mostFailedPolls in a row stop the run. They take some minutes, which outlasts a laptop's waking.
	mostFailedPolls = 20
	mostSends       = 4
	// batchOverhead is room for what stands around a batch's items.
	batchOverhead = 1024
)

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

func (b *batcher) sendWave(ctx context.Context, line *batchLine) error {
	b.mutex.Lock()
	calls := slices.DeleteFunc(line.unsent, func(call *batchCall) bool { return call.isOver() })
	line.unsent = nil
	b.mutex.Unlock()
	api := line.sample.Model.Dialect().Batches
	for len(calls) > 0 {
		j := &batch{Label: "forklab-" + strings.ToLower(rand.Text()[:12])}
		var items [][]byte
		for size := batchOverhead; len(calls) > 0; calls = calls[1:] {
			item := api.Item(j.customID(calls[0].item), line.sample.Path, calls[0].body)
			size += len(item) + 1
			if len(items) > 0 && (size > api.MaxBytes || len(items) == api.MaxItems) {
				break
			}
			items = append(items, item)
			j.Items = append(j.Items, calls[0].item)
			j.calls = append(j.calls, calls[0])
		}
		if err := b.send(ctx, line, j, items); err != nil {
			return err
		}
	}
	return nil
}

// send journals its intent first, so that a kill before the reply leaves enough to find the batch by.
func (b *batcher) send(ctx context.Context, line *batchLine, j *batch, items [][]byte) error {
	api, ask := line.sample.Model.Dialect().Batches, b.asker(ctx, line, mostSends)
	create, err := api.Create(ask, j.Label, line.sample.Path, items)
	if err != nil {
		return fmt.Errorf("its batch could not be sent: %w", err)
	}
	if !api.Labelled {
		// Without this, every batch of the same size is a candidate, which is slower but as safe.
		newest, _, _ := api.List(b.asker(ctx, line, 1), "")
		for _, listed := range newest {
			j.Before = append(j.Before, listed.ID)
		}
	}
	j.Sent = time.Now().UTC()
	if err := cmp.Or(ctx.Err(), b.save(line, j)); err != nil {
		return err
	}
	b.open(line, j)
	waits := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: maxBackoff}
	for attempt := 1; ; attempt++ {
		err := b.create(ctx, line, j, create)
		refusal, isRefused := errors.AsType[*wire.Error](err)
		isRefused = isRefused && refusal.Status < http.StatusInternalServerError
		if err == nil || ctx.Err() != nil {
			return err
		}
		if isRefused && (!isPassing(err) || attempt == mostSends) {
			return cmp.Or(b.withdraw(line, j), fmt.Errorf("its batch was refused: %w", err))
		}
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if isRefused {
			continue
		}
		if found, findErr := b.find(ctx, line, j); found || findErr != nil {
			return findErr
		}
		if attempt == mostSends {
			return fmt.Errorf("its batch could not be sent: %w", err)
		}
	}
}

func (b *batcher) create(ctx context.Context, line *batchLine, j *batch, errand wire.Errand) error {
	body, err := b.asker(ctx, line, 1)(errand)
	if err != nil {
		return err
	}
	id := line.sample.Model.Dialect().Batches.Read(body).ID
	if id == "" {
		return fmt.Errorf("the response names no batch: %.200s", body)
	}
	return b.identify(line, j, id)
}

func (b *batcher) identify(line *batchLine, j *batch, id string) error {
	j.ID = id
	j.Before = nil
	b.known[id] = true
	return b.save(line, j)
}

func (b *batcher) open(line *batchLine, j *batch) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	line.open = append(line.open, j)
	for _, item := range j.Items {
		b.sent[item.ID] = j
	}
}

// close takes a batch off the books, and returns the calls that waited for it.
func (b *batcher) close(line *batchLine, j *batch) []*batchCall {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	line.open = slices.DeleteFunc(line.open, func(other *batch) bool { return other == j })
	calls := j.calls
	j.calls = nil
	for _, call := range calls {
		delete(b.sent, call.item.ID)
	}
	return calls
}

// withdraw is for a batch that the provider never had, or has lost. Its calls go in the next wave.
func (b *batcher) withdraw(line *batchLine, j *batch) error {
	calls := b.close(line, j)
	b.forget(j.Items)
	j.Items = nil
	b.mutex.Lock()
	line.unsent = append(line.unsent, calls...)
	b.mutex.Unlock()
	return b.save(line, j)
}

// forget drops items that will never be billed.
func (b *batcher) forget(items []batchItem) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, item := range items {
		delete(b.sent, item.ID)
		b.recorder.payer.budget.forgive(item.ID)
	}
}

// collect looks at a batch once, and reports whether its calls have their results.
func (b *batcher) collect(ctx context.Context, line *batchLine, j *batch) (ended bool, err error) {
	if j.ID == "" && j.presumed == "" {
		found, err := b.find(ctx, line, j)
		if err != nil && (!b.recorder.options.RepeatDoubtful || ctx.Err() != nil) {
			return false, err
		}
		if !found {
			return false, b.withdraw(line, j)
		}
	}
	if !j.isJournalled {
		if err := b.save(line, j); err != nil {
			return false, err
		}
	}
	id := cmp.Or(j.ID, j.presumed)
	state, results, err := b.fetch(ctx, line, id)
	j.failedPolls++
	switch {
	case err == nil:
		j.failedPolls = 0
	case isPassing(err) && j.failedPolls < mostFailedPolls:
		return false, nil
	case isGone(err) && b.recorder.options.RepeatDoubtful:
		return false, b.withdraw(line, j)
	case isGone(err):
		return false, fmt.Errorf("its provider no longer has the batch %s (%w); `forklab resume --retry-errors` sends it again, and pays again", id, err)
	default:
		return false, fmt.Errorf("the batch %s cannot be read: %w; it goes on, and `forklab resume` collects it", id, err)
	}
	if !state.Ended {
		return false, nil
	}
	if j.ID == "" {
		j.presumed = ""
		if !j.owns(results) {
			return false, nil
		}
		if err := b.identify(line, j, id); err != nil {
			return false, err
		}
	}
	return true, b.deliver(line, j, state, results)
}

// fetch has no results until the batch has ended.
func (b *batcher) fetch(ctx context.Context, line *batchLine, id string) (wire.Batch, map[string]wire.BatchResult, error) {
	api, ask := line.sample.Model.Dialect().Batches, b.asker(ctx, line, 1)
	body, err := ask(api.Poll(id))
	if err != nil {
		return wire.Batch{}, nil, err
	}
	state := api.Read(body)
	if state.ID == "" {
		return state, nil, fmt.Errorf("the response is not a batch: %.200s", body)
	}
	results := map[string]wire.BatchResult{}
	if state.Ended {
		err = api.Results(ask, state, func(result wire.BatchResult) { results[result.ID] = result })
	}
	return state, results, err
}

// deliver first strikes the failed items from the journal, so that they can be in a later batch.
func (b *batcher) deliver(line *batchLine, j *batch, state wire.Batch, results map[string]wire.BatchResult) error {
	var answered, failed []batchItem
	for _, item := range j.Items {
		if _, err := line.sample.endpoint.Answer(results[j.customID(item)].Status, results[j.customID(item)].Body, line.sample.rules); err == nil {
			answered = append(answered, item)
		} else {
			failed = append(failed, item)
		}
	}
	if failed != nil {
		j.Items = answered
		if err := b.save(line, j); err != nil {
			return err
		}
	}
	calls := b.close(line, j)
	b.forget(failed)
	b.freed = true
	for _, call := range calls {
		call.result = results[j.customID(call.item)]
		call.sent = j.Sent
		if call.result.Body == nil {
			call.result.Body = []byte("it expired")
		}
		if call.result.Status == 0 && state.Refusal != "" {
			message := fmt.Sprintf("the model %q: its batch %s ended unanswered: %s; `forklab resume` sends the rest again", line.sample.Name, j.ID, state.Refusal)
			call.failure = unsendable(recorder.BackendFailed, message)
		}
		call.wake()
	}
	return nil
}
