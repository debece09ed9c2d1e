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
)

const (
	mostSends = 4
	// batchOverhead is room for what stands around a batch's items.
	batchOverhead = 1024
)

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
