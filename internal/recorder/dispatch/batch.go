package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// batcher is the upstream that holds the calls of a model with `batch: true`
// until every fork waits. Recorder.AwaitBatches then sends them as one wave.
type batcher struct {
	inner    upstream
	recorder *Recorder

	mutex sync.Mutex
	lines []*batchLine
	// sent has the batch of each item that a provider has, or may have, and that is not answered yet.
	sent map[string]*batch
	// known has the ids of the batches that are certainly this run's.
	known map[string]bool
	// deferred are the calls that a cap has no room for while others hold their worst case.
	deferred []*deferral
	// freed says that a batch has ended since they last tried.
	freed bool
}

// batchLine is the calls that can share a batch.
type batchLine struct {
	id batchLineID
	// sample stands for them all in errands.
	sample *prepared
	unsent []*batchCall
	open   []*batch
}

type batchLineID struct {
	server                serverID
	model, path, features string
}

// batchCall is one attempt at a call.
type batchCall struct {
	*pause
	item batchItem
	body []byte

	result  wire.BatchResult
	sent    time.Time
	failure *fault
}

type deferral struct {
	*pause
	// isLast says that nothing is left that could make room.
	isLast bool
}

func (p *prepared) isBatched() bool { return p.Model.Batch && p.endpoint.Use == wire.Generate }

// itemID is the same for a call in every attempt at the run, whichever variant asks first.
func (p *prepared) itemID() string {
	key := p.key
	if p.isPrivate() {
		key = p.own
	}
	return canon.Hash(keyDigest(key), string(p.Body))[:24]
}

func keyDigest(key tape.Key) string {
	return canon.Digest(key.Scope, key.Variant, key.Case, strconv.Itoa(key.Trial), key.Hash, strconv.Itoa(key.N))
}

func (b *batcher) answer(ctx context.Context, p *prepared) (Result, *fault) {
	if !p.isBatched() {
		return b.inner.answer(ctx, p)
	}
	if failure := b.admit(p); failure != nil {
		return Result{}, failure
	}
	call := &batchCall{item: batchItem{ID: p.itemID(), Key: keyDigest(p.own), Worst: p.worst}, body: p.Body}
	b.enqueue(p, call)
	// The journal keeps a batch that is left, and a resumed run accounts for it.
	if !call.wait(ctx.Done(), b.recorder.halted.Done()) {
		return Result{}, withheld(stopped(cmp.Or(context.Cause(ctx), b.recorder.Halted())))
	}
	if call.failure != nil {
		return Result{}, call.failure
	}
	return call.read(p)
}

func withheld(f *fault) *fault {
	f.unsent = true
	f.unbilled = true
	return f
}

func (b *batcher) admit(p *prepared) *fault {
	switch {
	case p.Seat == nil:
		return unsendable(recorder.Stopped, fmt.Sprintf("the model %q has `batch: true`, and only a run can wait hours for an answer; remove that here", p.Name))
	case strings.Contains(p.Path, "stream") || gjson.GetBytes(p.Body, "stream").Bool() || gjson.GetBytes(p.Body, "background").Bool():
		return unsendable(recorder.Stopped, fmt.Sprintf("the model %q has `batch: true`, and a batch takes no request that streams or runs in the background; remove one or the other", p.Name))
	}
	_, failure := b.recorder.network.access(p)
	return failure
}

func (b *batcher) enqueue(p *prepared, call *batchCall) {
	// A batch holds an item on one line.
	if bytes.ContainsAny(call.body, "\r\n") {
		var compact bytes.Buffer
		_ = json.Compact(&compact, call.body)
		call.body = compact.Bytes()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	call.pause = newPause(p.Seat)
	line := b.lineOf(p)
	if earlier := b.sent[call.item.ID]; earlier != nil {
		earlier.join(line, call)
	} else {
		line.unsent = append(line.unsent, call)
	}
}

func (b *batcher) lineOf(p *prepared) *batchLine {
	id := batchLineID{p.server(), p.Model.ID, p.Path, p.stored.Features}
	for _, line := range b.lines {
		if line.id == id {
			return line
		}
	}
	b.lines = append(b.lines, &batchLine{id: id, sample: p})
	return b.lines[len(b.lines)-1]
}

func (c *batchCall) read(p *prepared) (Result, *fault) {
	if c.result.Status == 0 {
		failure := passing(recorder.BackendFailed, "its batch ended before it was tried: "+wire.ReadError(0, c.result.Body).Message)
		failure.unbilled = true
		return Result{}, failure
	}
	answer := tape.Answer{Status: c.result.Status, ContentType: "application/json", Body: c.result.Body, LatencyMS: float64(time.Since(c.sent).Milliseconds()), Live: true}
	reply, failure := interpret(p, answer)
	if failure != nil {
		// The next wave is hours away, so only the count of attempts can end them.
		failure.throttled = false
		return Result{}, failure
	}
	return Result{Answer: answer, Reply: reply, Source: recorder.Live}, nil
}

// awaitRoom waits until a cap may have room again, and reports whether it ever could.
func (b *batcher) awaitRoom(ctx context.Context, seat Seat) (mayHave bool) {
	b.mutex.Lock()
	d := &deferral{pause: newPause(seat)}
	b.deferred = append(b.deferred, d)
	b.mutex.Unlock()
	return !d.wait(ctx.Done(), b.recorder.halted.Done()) || !d.isLast
}

// InBatches counts the requests that providers have been sent in batches, and have not answered yet.
func (r *Recorder) InBatches() int {
	r.batcher.mutex.Lock()
	defer r.batcher.mutex.Unlock()
	return len(r.batcher.sent)
}
