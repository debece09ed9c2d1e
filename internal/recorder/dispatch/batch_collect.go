package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// mostFailedPolls in a row stop the run. They take some minutes, which outlasts a laptop's waking.
const mostFailedPolls = 20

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
