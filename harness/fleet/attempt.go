package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// usage is an amount of what a run's caps limit.
type usage struct {
	Calls int     `json:"calls"`
	Cost  float64 `json:"cost"`
}

func (u usage) plus(other usage) usage { return usage{u.Calls + other.Calls, u.Cost + other.Cost} }

func (u usage) minus(other usage) usage { return usage{u.Calls - other.Calls, u.Cost - other.Cost} }

// attempt is how far one worker has come with a batch. Each attempt has its own
// copy of the journal, so a worker that was given up for dead can spoil nothing.
type attempt struct {
	ID string `json:"id"`
	// Bytes of the journal are in the bucket, in objects named for their offsets.
	Bytes int64 `json:"bytes"`
	// Used includes what the warm-up used, whose journal every batch starts from.
	Used       usage       `json:"used"`
	Totals     runs.Totals `json:"totals"`
	Done       bool        `json:"done"`
	StopReason string      `json:"stop_reason,omitempty"`
	StopKind   string      `json:"stop_kind,omitempty"`
	// Repeats counts the attempts before it that were done, but left forks to try again.
	Repeats int `json:"repeats,omitempty"`
	// WarmupFailed is set if the run went on regardless.
	WarmupFailed bool `json:"warmup_failed,omitempty"`

	Notes    []string         `json:"notes,omitempty"`
	OldRules []string         `json:"old_rules,omitempty"`
	Tools    remote.ToolsSeen `json:"tools,omitzero"`
}

// isFinal is true if a resume would find nothing to try again.
func (a attempt) isFinal() bool {
	return a.Done && !a.WarmupFailed && a.Totals.Errored+a.Totals.Stopped == 0
}

func (a attempt) isPast(other attempt) bool {
	if a.Repeats == other.Repeats && a.Done != other.Done {
		return a.Done
	}
	return cmp.Or(cmp.Compare(a.Repeats, other.Repeats), cmp.Compare(a.Bytes, other.Bytes)) > 0
}

// furthest returns the attempt at a batch that has come furthest, or the zero attempt.
func furthest(ctx context.Context, batch folder) (best attempt, err error) {
	attempts := batch.sub("attempts")
	names, err := attempts.names(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		var a attempt
		if err = attempts.readJSON(ctx, names[i], &a); err == nil && a.isPast(best) {
			best = a
		}
	}
	return best, err
}

func segmentName(offset int64) string { return fmt.Sprintf("%012d", offset) }

func (a attempt) journal(ctx context.Context, batch folder) (journal []byte, err error) {
	for int64(len(journal)) < a.Bytes {
		segment, err := batch.sub("journals/"+a.ID).read(ctx, segmentName(int64(len(journal))))
		if err != nil || len(segment) == 0 {
			return nil, fmt.Errorf("the journal in %s is incomplete: %w", batch.prefix, err)
		}
		journal = append(journal, segment...)
	}
	return journal, nil
}

// uploader copies a batch's run into the bucket as it grows.
type uploader struct {
	attempt
	batch folder
	run   *runs.Run
	// sent has the size of each attachment that the bucket has.
	sent map[string]int64
}

func newUploader(batch folder, run *runs.Run, inputs map[string][]byte, used usage) *uploader {
	u := &uploader{attempt: attempt{ID: rand.Text(), Used: used}, batch: batch, run: run, sent: map[string]int64{}}
	for name, data := range inputs {
		u.sent[name] = int64(len(data))
	}
	return u
}

// follow carries on what an earlier attempt at the batch knew of the forks that will not run again.
func (u *uploader) follow(earlier attempt) {
	u.Notes = earlier.Notes
	u.OldRules = earlier.OldRules
	u.Tools = remote.NoToolsSeen()
	u.Tools.Add(earlier.Tools)
	u.Repeats = earlier.Repeats
	if earlier.Done {
		u.Repeats++
	}
}

// upload writes the attempt's state last, so that it never names what the bucket lacks.
func (u *uploader) upload(ctx context.Context) error {
	file, err := os.Open(rundata.JournalPath(u.run))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	segment, err := io.ReadAll(io.NewSectionReader(file, u.Bytes, 1<<62))
	if err != nil {
		return err
	}
	if calls, cost, known := rundata.Used(u.run); known {
		u.Used = usage{calls, cost}
	} else {
		u.Used = usage{max(u.Used.Calls, u.Totals.LiveCalls), max(u.Used.Cost, u.Totals.Spent)}
	}
	if err := u.uploadAttachments(ctx); err != nil {
		return err
	}
	if len(segment) > 0 {
		if err := u.batch.sub("journals/"+u.ID).write(ctx, segmentName(u.Bytes), segment); err != nil {
			return err
		}
		u.Bytes += int64(len(segment))
	}
	return u.batch.sub("attempts").writeJSON(ctx, u.ID, u.attempt)
}

func (u *uploader) uploadAttachments(ctx context.Context) error {
	names, err := rundata.AttachmentNames(u.run)
	if err != nil {
		return err
	}
	for _, name := range names {
		path := filepath.Join(u.run.Dir, name)
		if info, err := os.Stat(path); err != nil || info.Size() == u.sent[name] {
			continue
		}
		data, err := os.ReadFile(path)
		if err == nil {
			err = u.batch.sub("files").write(ctx, name, data)
		}
		if err != nil {
			return err
		}
		u.sent[name] = int64(len(data))
	}
	return nil
}
