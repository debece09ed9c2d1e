package dispatch

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// batch is journalled three times at most: before it is sent, with its id, and without the items that failed.
type batch struct {
	// Label is random, and begins the id under which the provider has each item.
	Label string    `json:"label"`
	ID    string    `json:"id,omitempty"`
	Sent  time.Time `json:"sent"`
	// Before has the newest batches from before it was sent, where the API has no labels to tell it by.
	Before []string    `json:"before,omitempty"`
	Items  []batchItem `json:"items"`

	calls []*batchCall
	// presumed is a batch that may be this one, as only its results can show.
	presumed string
	// isJournalled is false for that of a reused run, until this run has it too.
	isJournalled bool
	failedPolls  int
}

type batchItem struct {
	ID string `json:"id"`
	// Key is a digest of the key that its answer is journalled under, and Worst the most that it can cost.
	Key   string  `json:"key"`
	Worst float64 `json:"worst,omitempty"`
}

func (j *batch) customID(item batchItem) string { return j.Label + "-" + item.ID }

func (j *batch) join(line *batchLine, call *batchCall) {
	j.calls = append(j.calls, call)
	if !slices.Contains(line.open, j) {
		line.open = append(line.open, j)
	}
}

// save writes the batch as a placeholder, which no recording keeps.
func (b *batcher) save(line *batchLine, j *batch) error {
	request := tape.Request{Hash: canon.Hash(j.Label), Model: line.sample.Name, Path: "/batches", Body: []byte("{}")}
	key := tape.Key{Scope: tape.BatchScope, Hash: request.Hash, N: 1}
	j.isJournalled = true
	return b.recorder.journal(&prepared{stored: request}, tape.Answer{Key: key, Status: tape.Intended, ContentType: "application/json", Body: wire.JSON(j), Live: true})
}

// A keyedSource can list what it holds, as a journal can.
type keyedSource interface {
	Source
	Keys() []tape.Key
}

// load finds what this run, or one that it reuses, has sent and not collected. All that is held against the caps.
func (b *batcher) load() error {
	var journals []keyedSource
	for _, source := range b.recorder.options.Sources {
		if journal, ok := source.(keyedSource); ok {
			journals = append(journals, journal)
		}
	}
	// The run's own comes last, and so has the last word on a batch.
	if earlier := b.recorder.options.Earlier; earlier != nil {
		journals = append(journals, earlier)
	}
	batches, answered, err := batchesIn(journals...)
	for _, j := range batches {
		b.known[j.ID] = true
		j.isJournalled = len(journals) == 1 && b.recorder.options.Earlier != nil
		for _, item := range j.Items {
			if !answered[item.Key] {
				b.sent[item.ID] = j
				b.recorder.payer.budget.owe(item)
			}
		}
	}
	return err
}

func batchesIn(journals ...keyedSource) (byLabel map[string]*batch, answered map[string]bool, err error) {
	byLabel = map[string]*batch{}
	var others []tape.Key
	for _, journal := range journals {
		for _, key := range journal.Keys() {
			if key.Scope != tape.BatchScope {
				others = append(others, key)
				continue
			}
			line, _, err := journal.Answer(key)
			if err != nil {
				return nil, nil, err
			}
			j := &batch{}
			if err := json.Unmarshal(line.Body, j); err != nil {
				return nil, nil, fmt.Errorf("the journal's note of a batch is damaged: %w", err)
			}
			byLabel[j.Label] = j
		}
	}
	if len(byLabel) == 0 {
		return nil, nil, nil
	}
	answered = make(map[string]bool, len(others))
	for _, key := range others {
		answered[keyDigest(key)] = true
	}
	return byLabel, answered, nil
}

// Uncollected counts the requests that a journal has sent in batches, and has no answers to.
func Uncollected(journal *tape.Reader) (requests int) {
	batches, answered, _ := batchesIn(journal)
	for _, j := range batches {
		for _, item := range j.Items {
			if !answered[item.Key] {
				requests++
			}
		}
	}
	return requests
}
