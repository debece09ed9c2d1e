// Package admission lets a proposal change a state only against an exact version
// of that state, and keeps each change together with its receipt.
//
// A store on disk uses Genesis, Commit.Next, Encode, Decode, Commit.Follows and
// Verify, and records each Attempt. A mind, whose state lives in a snapshot,
// uses a Ledger, which does all of that in memory.
//
// Hashes show integrity and lineage. They do not show who wrote a commit.
package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
)

const formatVersion = 1

// KindGenesis is the kind of a chain's first commit.
const KindGenesis = "genesis"

// Entry is what a writer puts in a commit.
type Entry struct {
	Kind string `json:"kind"`
	// Occasion names the request that the commit settles, such as an idempotency key.
	Occasion string `json:"occasion,omitempty"`
	// Change is the effect, and Receipt says on whose word and authority it was admitted.
	Change  json.RawMessage `json:"change,omitempty"`
	Receipt json.RawMessage `json:"receipt,omitempty"`
	// State is the hash of the state after the change.
	State string `json:"state"`
}

// Commit is one link of a subject's chain. Its Hash covers every other field.
type Commit struct {
	Version int    `json:"version"`
	Subject string `json:"subject"`
	// Seq is 0 for the genesis, which has no Parent.
	Seq    int    `json:"seq"`
	Parent string `json:"parent,omitempty"`
	Entry
	Hash string `json:"hash"`
}

// Genesis starts a subject's chain.
func Genesis(subject string, entry Entry) Commit {
	entry.Kind = KindGenesis
	return seal(Commit{Subject: subject, Entry: entry})
}

// Next returns the commit that puts an entry on top of c.
func (c Commit) Next(entry Entry) Commit {
	return seal(Commit{Subject: c.Subject, Seq: c.Seq + 1, Parent: c.Hash, Entry: entry})
}

func seal(c Commit) Commit {
	c.Version = formatVersion
	c.Hash = c.sum()
	return c
}

func (c Commit) sum() string {
	change, receipt := canon.Append(nil, c.Change), canon.Append(nil, c.Receipt)
	return fmt.Sprintf("%x", canon.Sum(strconv.Itoa(c.Version), c.Subject, strconv.Itoa(c.Seq), c.Parent, c.Kind, c.Occasion, string(change), string(receipt), c.State))
}

// Check verifies one commit by itself. On the head, that is all that an ordinary step needs.
func (c Commit) Check() error {
	switch {
	case c.Version > formatVersion:
		return Refuse(Broken, "it has format version %d, and this build reads up to %d; it is damaged, or forklab needs an upgrade", c.Version, formatVersion)
	case c.Hash != c.sum():
		return Refuse(Broken, "its content does not match its hash")
	}
	return nil
}

// Follows is the comparison of a compare-and-swap. A store calls it under its
// write lock, with the head as it is then, and appends c only if it returns nil.
func (c Commit) Follows(head Commit) error {
	if c.Parent != head.Hash || c.Seq != head.Seq+1 || c.Subject != head.Subject {
		return Refuse(Conflict, "another commit came first, so the head is now commit %d; try again", head.Seq)
	}
	return nil
}

// Encode returns the one spelling of a commit that Decode accepts.
func (c Commit) Encode() []byte { return JSON(c) }

// Decode reads and checks a stored commit. A change to any byte is refused, even
// one that leaves the meaning alone.
func Decode(data []byte) (Commit, error) {
	var c Commit
	if err := json.Unmarshal(data, &c); err != nil {
		return Commit{}, Refuse(Broken, "it cannot be read (%v)", err)
	}
	if err := c.Check(); err != nil {
		return Commit{}, err
	}
	if !bytes.Equal(c.Encode(), data) {
		return Commit{}, Refuse(Broken, "its bytes are not those that were written")
	}
	return c, nil
}

// JSON returns the canonical JSON of a value that can always be encoded.
func JSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return canon.Append(nil, data)
}

// HashOf identifies a value by its canonical JSON.
func HashOf(value any) string { return canon.Hash(string(JSON(value))) }

// Fault names the first commit of a chain that fails verification.
type Fault struct {
	// Seq is the commit's place in the chain, whatever the commit itself claims.
	Seq int
	Err error
}

func (f *Fault) Error() string { return fmt.Sprintf("commit %d: %v", f.Seq, f.Err) }

func (f *Fault) Unwrap() error { return f.Err }

// Verify walks a chain from its genesis and returns its head, or a *Fault. Each
// sound commit is passed to guarded, whose error makes it an unguarded one.
func Verify(commits iter.Seq2[Commit, error], guarded func(Commit) error) (Commit, error) {
	var head Commit
	seq := 0
	for c, err := range commits {
		if err == nil {
			err = checkLink(c, head, seq)
		}
		if err == nil {
			if err = guarded(c); err != nil && ReasonOf(err) != Broken && ReasonOf(err) != Unguarded {
				err = Refuse(Unguarded, "%v", err)
			}
		}
		if err != nil {
			return head, &Fault{seq, err}
		}
		head, seq = c, seq+1
	}
	if seq == 0 {
		return head, &Fault{0, Refuse(Broken, "the chain has no genesis")}
	}
	return head, nil
}

func checkLink(c, previous Commit, seq int) error {
	if err := c.Check(); err != nil {
		return err
	}
	switch {
	case (c.Kind == KindGenesis) != (seq == 0), seq == 0 && (c.Seq != 0 || c.Parent != ""):
		return Refuse(Broken, "a chain has one genesis, at its start")
	case seq > 0 && c.Follows(previous) != nil:
		return Refuse(Broken, "it does not follow the commit before it")
	}
	return nil
}
