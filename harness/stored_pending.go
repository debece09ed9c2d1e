package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
)

// unsent holds the answers of a send until they are committed. If that fails, or
// the process dies, the same message sent again takes them and does not pay twice.
type unsent struct {
	*rundata.Pending
	// earlier has the stored key of each answer that was left, by that key without its commit.
	earlier map[tape.Key]tape.Key
	// rivals counts the sends of the same message that were running when this one began.
	rivals int

	mutex     sync.Mutex
	exchanges []stored.Exchange
}

// What the header of a send's journal notes about its first try.
const (
	triedAfter = "commit"
	triedAt    = "at"
)

// holdSend makes sends with one key take turns. Two without a key are two messages, so neither waits.
func (s keeper) holdSend(ctx context.Context, name string, message stored.Message) (*unsent, error) {
	patience, cancel := context.WithCancel(ctx)
	defer cancel()
	if message.Key == "" {
		cancel()
	}
	for slot := 1; ; slot++ {
		file := fmt.Sprintf("%s.%d.jsonl", canon.Digest(name, message.Key, requestOf(message)), slot)
		pending, err := rundata.OpenPending(patience, filepath.Join(s.Dir, "sends", file), nil)
		switch {
		case err == nil:
			return &unsent{Pending: pending, rivals: slot - 1}, nil
		case !errors.Is(err, rundata.ErrHeld):
			return nil, stored.Unwritable(s.Dir, err)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
	}
}

// resumeSend returns the time to send at. That is the first try's if its answers still stand, since a prompt may tell the time.
func (s keeper) resumeSend(u *unsent, head stored.Mind, message stored.Message) (time.Time, error) {
	now := s.now().UTC()
	first := u.Earlier.Header.Identity
	after, err := strconv.Atoi(first[triedAfter])
	if err != nil || len(u.Earlier.Keys()) == 0 || s.WasSentAfter(head.Name, after, requestOf(message)) {
		if err := u.Restart(map[string]string{triedAfter: strconv.Itoa(head.Commit), triedAt: now.Format(time.RFC3339Nano)}); err != nil {
			return now, stored.Unwritable(s.Dir, err)
		}
		return now, nil
	}
	u.earlier = map[tape.Key]tape.Key{}
	for _, key := range u.Earlier.Keys() {
		u.earlier[inAnyCommit(key)] = key
	}
	if at, err := time.Parse(time.RFC3339Nano, first[triedAt]); err == nil && after == head.Commit {
		return at, nil
	}
	return now, nil
}

// stillGoing counts the unfinished attempts that may yet succeed: those of rivals, and one whose answers this send takes up.
func (u *unsent) stillGoing() int {
	if len(u.earlier) > 0 {
		return u.rivals + 1
	}
	return u.rivals
}

func inAnyCommit(key tape.Key) tape.Key {
	key.Case = ""
	return key
}

func (u *unsent) Answer(key tape.Key) (tape.Answer, bool, error) {
	kept, ok := u.earlier[inAnyCommit(key)]
	if !ok {
		return tape.Answer{}, false, nil
	}
	return u.Earlier.Answer(kept)
}

func (u *unsent) AppendAnswer(request tape.Request, answer tape.Answer) error {
	u.mutex.Lock()
	u.exchanges = append(u.exchanges, stored.Exchange{Request: request, Answer: answer})
	u.mutex.Unlock()
	return u.Pending.AppendAnswer(request, answer)
}
