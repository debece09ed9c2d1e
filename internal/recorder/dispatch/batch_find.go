package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// mostPages bounds the search of an account's batches.
const mostPages = 200

// find looks among the provider's batches for one that was sent and never acknowledged.
// It reports false only if that is certainly not there.
func (b *batcher) find(ctx context.Context, line *batchLine, j *batch) (found bool, err error) {
	candidates, err := b.candidates(ctx, line, j)
	if err != nil {
		return false, j.doubt(fmt.Errorf("the provider's batches cannot be listed (%w)", err))
	}
	var running []string
	for _, candidate := range candidates {
		if candidate.Label == j.Label {
			return true, b.identify(line, j, candidate.ID)
		}
		if !candidate.Ended {
			running = append(running, candidate.ID)
			continue
		}
		_, results, err := b.fetch(ctx, line, candidate.ID)
		if err != nil {
			return false, j.doubt(fmt.Errorf("the results of %s cannot be read (%w)", candidate.ID, err))
		}
		if j.owns(results) {
			return true, b.identify(line, j, candidate.ID)
		}
	}
	if len(running) > 1 {
		return false, j.doubt(fmt.Errorf("it could be any of %s, which have not ended", strings.Join(running, ", ")))
	}
	j.presumed = strings.Join(running, "")
	return j.presumed != "", nil
}

// candidates have the batch's label or, in an API without labels, its size, and are no older.
func (b *batcher) candidates(ctx context.Context, line *batchLine, j *batch) (candidates []wire.Batch, err error) {
	api, cursor := line.sample.Model.Dialect().Batches, ""
	for range mostPages {
		page, next, err := api.List(b.asker(ctx, line, mostSends), cursor)
		if err != nil {
			return nil, err
		}
		for _, listed := range page {
			isOlder := slices.Contains(j.Before, listed.ID)
			switch {
			case listed.Label == j.Label:
				return []wire.Batch{listed}, nil
			case isOlder:
				next = ""
			case !api.Labelled && listed.Size == len(j.Items) && !b.known[listed.ID]:
				candidates = append(candidates, listed)
			}
		}
		if next == "" {
			return candidates, nil
		}
		cursor = next
	}
	return nil, fmt.Errorf("there are more than %d pages", mostPages)
}

func (j *batch) owns(results map[string]wire.BatchResult) bool {
	return slices.ContainsFunc(j.Items, func(item batchItem) bool { return results[j.customID(item)].ID != "" })
}

func (j *batch) doubt(cause error) error {
	const form = "a batch of %d requests may have been sent at %s, and forklab cannot tell whether it was: %w; " +
		"`forklab resume` looks again, and with --retry-errors sends it again if it still cannot tell, which may pay twice"
	return fmt.Errorf(form, len(j.Items), j.Sent.Format("2006-01-02 15:04 MST"), cause)
}
