package admission

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
)

// Policy is the guard of one sort of state. Apply returns the state after a
// commit, or a refusal, and never alters its receiver. The zero value takes the
// genesis. The same code admits a commit and, later, verifies it.
type Policy[S any] interface {
	Apply(c Commit) (S, error)
}

// With returns a copy of m that has the value at the key, for a policy to put in its next state.
func With[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	next := make(map[K]V, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}

// Verifier is a mind's state that can replay its own chain.
type Verifier interface {
	Verify() error
}

// Record is a state with the commits that led to it and the attempts that did
// not. It is immutable, and copies share their history.
type Record[S Policy[S]] struct {
	state    S
	commits  *list[Commit]
	attempts *list[Attempt]
}

type list[T any] struct {
	last    T
	earlier *list[T]
}

func listOf[T any](items []T) (l *list[T]) {
	for _, item := range items {
		l = &list[T]{item, l}
	}
	return l
}

func (l *list[T]) slice() (items []T) {
	for ; l != nil; l = l.earlier {
		items = append(items, l.last)
	}
	slices.Reverse(items)
	return items
}

// Begin returns a record whose genesis is the given change.
func Begin[S Policy[S]](subject string, change any) (Record[S], error) {
	var blank Record[S]
	return blank.extend(Genesis(subject, Entry{Change: JSON(change)}))
}

// extend seals the commit anew once the state that it leads to is known. So a
// policy cannot keep a commit's own hash; it keeps its Seq or its Parent.
func (r Record[S]) extend(c Commit) (Record[S], error) {
	c.Hash = ""
	state, err := r.state.Apply(c)
	if err != nil {
		return r, err
	}
	c.State = HashOf(state)
	return Record[S]{state, &list[Commit]{seal(c), r.commits}, r.attempts}, nil
}

// State returns the state at the head. Callers must not alter it.
func (r Record[S]) State() S { return r.state }

// Head returns the latest commit.
func (r Record[S]) Head() Commit { return r.commits.last }

// Commits returns the chain from its genesis.
func (r Record[S]) Commits() []Commit { return r.commits.slice() }

// Attempts returns the attempts that ended without a commit, oldest first.
func (r Record[S]) Attempts() []Attempt { return r.attempts.slice() }

// Verify replays the whole chain through the policy.
func (r Record[S]) Verify() error {
	var state S
	commits := func(yield func(Commit, error) bool) {
		for _, c := range r.Commits() {
			if !yield(c, nil) {
				return
			}
		}
	}
	_, err := Verify(commits, func(c Commit) (err error) {
		state, err = Replay(state, c)
		return err
	})
	return err
}

// Replay takes a state through one commit, which must lead to the state that it claims.
func Replay[S Policy[S]](state S, c Commit) (S, error) {
	c.Hash = ""
	next, err := state.Apply(c)
	if err == nil && HashOf(next) != c.State {
		return state, Refuse(Unguarded, "the state after it is not what its change leads to")
	}
	return next, err
}

type storedRecord[S any] struct {
	State    S         `json:"state"`
	Commits  []Commit  `json:"commits"`
	Attempts []Attempt `json:"attempts,omitempty"`
}

// MarshalJSON writes the state and its receipts as one value.
func (r Record[S]) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedRecord[S]{r.state, r.Commits(), r.Attempts()})
}

// UnmarshalJSON verifies the head, and that the state is the one that the head names.
func (r *Record[S]) UnmarshalJSON(data []byte) error {
	var stored storedRecord[S]
	if err := json.Unmarshal(data, &stored); err != nil {
		return Refuse(Broken, "the chain cannot be read (%v)", err)
	}
	if len(stored.Commits) == 0 {
		return Refuse(Broken, "the state has no chain")
	}
	head := stored.Commits[len(stored.Commits)-1]
	if err := head.Check(); err != nil {
		return Refuse(Broken, "the chain's head is unsound (%v)", err)
	}
	if HashOf(stored.State) != head.State {
		return Refuse(Unguarded, "the state was changed outside a commit")
	}
	*r = Record[S]{stored.State, listOf(stored.Commits), listOf(stored.Attempts)}
	return nil
}

// Ledger is the one way to move a Record on. Many goroutines may use it.
type Ledger[S Policy[S]] struct {
	mutex  sync.Mutex
	record Record[S]
}

// Open returns a ledger that continues from a record and never changes it.
func Open[S Policy[S]](from Record[S]) *Ledger[S] { return &Ledger[S]{record: from} }

// Record returns the ledger as it is now.
func (l *Ledger[S]) Record() Record[S] {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.record
}

// Commit appends an entry if base is still the head, ctx is still alive and the
// policy admits it. Otherwise nothing changes.
func (l *Ledger[S]) Commit(ctx context.Context, base Commit, entry Entry) (Record[S], error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if ctx.Err() != nil {
		return l.record, context.Cause(ctx)
	}
	c := base.Next(entry)
	if err := c.Follows(l.record.Head()); err != nil {
		return l.record, err
	}
	if c.Kind == KindGenesis {
		return l.record, Refuse(Broken, "a chain has one genesis, at its start")
	}
	var err error
	l.record, err = l.record.extend(c)
	return l.record, err
}

// Spend notes an attempt that ended without a commit.
func (l *Ledger[S]) Spend(attempt Attempt) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.record.attempts = &list[Attempt]{attempt, l.record.attempts}
}
