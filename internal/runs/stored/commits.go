package stored

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// Commit is one change of a mind: its beginning, or one send.
type Commit struct {
	Mind string `json:"mind"`
	Seq  int    `json:"seq"`
	// Hash covers all the other fields, and so through Parent the whole past.
	Hash   string    `json:"hash,omitempty"`
	Parent string    `json:"parent,omitempty"`
	At     time.Time `json:"at"`
	// Origin is set in commit 0 alone.
	Origin *Origin `json:"origin,omitempty"`
	// Key is the sender's idempotency key, and Request a digest of what was sent.
	Key     string `json:"key,omitempty"`
	Request string `json:"request,omitempty"`
	// Stimuli are what the mind was given, as a scenario stores them, one for each step.
	Stimuli json.RawMessage `json:"stimuli,omitempty"`
	Steps   []rundata.Step  `json:"steps,omitempty"`
	Calls   []rundata.Call  `json:"calls,omitempty"`
	// Tape holds the calls as lines of a recording, which may cite those of earlier commits.
	Tape  string `json:"tape,omitempty"`
	After Point  `json:"after"`
}

// change and receipt are a Commit as the chain holds it.
type (
	change struct {
		At      time.Time       `json:"at"`
		Origin  *Origin         `json:"origin,omitempty"`
		Request string          `json:"request,omitempty"`
		Stimuli json.RawMessage `json:"stimuli,omitempty"`
		Steps   []rundata.Step  `json:"steps,omitempty"`
		After   Point           `json:"after"`
	}
	receipt struct {
		Calls []rundata.Call `json:"calls,omitempty"`
		Tape  string         `json:"tape,omitempty"`
	}
)

func (c Commit) entry() admission.Entry {
	return admission.Entry{
		Kind: "send", Occasion: c.Key, State: c.After.Parts.State,
		Change: admission.JSON(change{c.At, c.Origin, c.Request, c.Stimuli, c.Steps, c.After}), Receipt: admission.JSON(receipt{c.Calls, c.Tape}),
	}
}

func commitOf(link admission.Commit) (Commit, error) {
	var ch change
	var r receipt
	if json.Unmarshal(link.Change, &ch) != nil || json.Unmarshal(link.Receipt, &r) != nil || ch.After.Parts.State != link.State || (ch.Origin != nil) != (link.Seq == 0) {
		return Commit{}, broken(link.Subject, link.Seq, "it is not the commit of a mind")
	}
	return Commit{link.Subject, link.Seq, link.Hash, link.Parent, ch.At, ch.Origin, link.Occasion, ch.Request, ch.Stimuli, ch.Steps, r.Calls, r.Tape, ch.After}, nil
}

// Reply is that of the commit's last step.
func (c Commit) Reply() string {
	if len(c.Steps) == 0 {
		return ""
	}
	return c.Steps[len(c.Steps)-1].Reply
}

// Exchange is one answered call.
type Exchange struct {
	Request tape.Request
	Answer  tape.Answer
}

func broken(mind string, seq int, why string) error {
	return Errorf(ErrDamaged, "commit %d of the mind %q is broken: %s", seq, mind, why)
}

// Append adds a commit after head, with the state that it left. If the head has
// moved, it fails with ErrConflict and changes nothing.
func (s Store) Append(head Mind, c Commit, f *Frozen, exchanges []Exchange) (Commit, error) {
	p, err := pack(f)
	if err != nil {
		return c, err
	}
	base := admission.Commit{Subject: head.Name, Seq: head.Commit, Hash: head.Head}
	c.After = p.Point
	return write(s, func(tx transaction) (_ Commit, err error) {
		if c.Tape, err = tx.record(head.Name, exchanges); err != nil {
			return c, err
		}
		link := base.Next(c.entry())
		present := admission.Commit{Subject: head.Name}
		if present.Seq, present.Hash, err = tx.head(head.Name); err != nil {
			return c, err
		}
		if err := link.Follows(present); err != nil {
			return c, classified{ErrConflict, err}
		}
		if err := tx.guard(head.Name, f, p.Point); err != nil {
			return c, err
		}
		if err := tx.commit(link, p); err != nil {
			return c, err
		}
		c.Mind, c.Seq, c.Hash, c.Parent, c.Tape = link.Subject, link.Seq, link.Hash, link.Parent, ""
		return c, tx.release(head.Parts.State)
	})
}

func (tx transaction) commit(link admission.Commit, p packed) error {
	_, err := tx.Exec("INSERT INTO commits VALUES (?, ?, nullif(?, ''), ?)", link.Subject, link.Seq, link.Occasion, link.Encode())
	if err == nil {
		_, err = tx.Exec("UPDATE minds SET seq = ?, head = ?, state = ? WHERE name = ?", link.Seq, link.Hash, link.State, link.Subject)
	}
	if err != nil {
		return err
	}
	return tx.put(p)
}

// record writes a commit's calls as their difference from the last ones, so
// that a conversation takes space in proportion to its length.
func (tx transaction) record(mind string, exchanges []Exchange) (string, error) {
	if len(exchanges) == 0 {
		return "", nil
	}
	var data []byte
	if err := tx.QueryRow("SELECT coalesce(last_requests, '[]') FROM minds WHERE name = ?", mind).Scan(&data); err != nil {
		return "", err
	}
	earlier, err := decode[[]tape.Request](data)
	if err != nil {
		return "", err
	}
	writer := tape.Writer{Whole: true}
	for _, request := range earlier {
		if _, err := writer.Append(nil, request.Split(), tape.Answer{}); err != nil {
			return "", err
		}
	}
	var lines []byte
	var requests []tape.Request
	for _, e := range exchanges {
		if lines, err = writer.Append(lines, e.Request.Split(), e.Answer); err != nil {
			return "", err
		}
		requests = append(requests, e.Request)
	}
	if data, err = encode(requests); err == nil {
		_, err = tx.Exec("UPDATE minds SET last_requests = ? WHERE name = ?", data, mind)
	}
	return string(lines), err
}

func (tx transaction) commitAt(mind string, seq int) (Commit, error) {
	var key string
	var body []byte
	err := tx.QueryRow("SELECT coalesce(key, ''), body FROM commits WHERE mind = ? AND seq = ?", mind, seq).Scan(&key, &body)
	if errors.Is(err, sql.ErrNoRows) {
		err = broken(mind, seq, "it is missing")
	}
	if err != nil {
		return Commit{}, err
	}
	link, err := admission.Decode(body)
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		return Commit{}, broken(mind, seq, refusal.Detail)
	}
	if link.Subject != mind || link.Seq != seq || link.Occasion != key {
		return Commit{}, broken(mind, seq, "it is filed in the wrong place")
	}
	return commitOf(link)
}

// WasSentAfter reports whether a commit later than seq is of the same request.
func (s Store) WasSentAfter(mind string, seq int, request string) bool {
	found, _ := read(s, func(tx transaction) (bool, error) {
		for later := seq + 1; ; later++ {
			c, err := tx.commitAt(mind, later)
			if err != nil || c.Request == request {
				return err == nil, nil
			}
		}
	})
	return found
}

// CommitByKey returns the commit that was sent with an idempotency key, or nil.
func (s Store) CommitByKey(mind, key string) (*Commit, error) {
	return read(s, func(tx transaction) (*Commit, error) {
		found, err := column[int](tx, "SELECT seq FROM commits WHERE mind = ? AND key = ?", mind, key)
		if found == nil {
			return nil, err
		}
		c, err := tx.commitAt(mind, found[0])
		c.Tape = ""
		return &c, err
	})
}
