package stored

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/forklab/forklab/minds"
)

// ErrIncompatible is an intact state in a format that this build has no migration from.
var ErrIncompatible = errors.New("incompatible")

type stateBlob[S any] struct {
	Snapshot S           `json:"snapshot"`
	Rows     []minds.Row `json:"rows,omitempty"`
}

// packed is a Frozen ready to be written, so that no lock is held while it is encoded.
type packed struct {
	Point
	blobs map[string][]byte
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func pack(f *Frozen) (packed, error) {
	p := packed{blobs: map[string][]byte{}}
	p.Point = Point{Kind: f.Setup.Kind, Checksum: f.Snapshot.Checksum, Clock: f.Snapshot.Time, Steps: f.Steps, Events: f.Events}
	parts := map[*string]any{&p.Parts.State: stateBlob[*minds.Snapshot]{f.Snapshot, f.Rows}, &p.Parts.Setup: f.Setup, &p.Parts.Identity: f.Identity}
	if f.Kept != nil {
		parts[&p.Parts.Kept] = f.Kept
	}
	for hash, value := range parts {
		data, err := encode(value)
		if err != nil {
			return p, err
		}
		*hash = hashOf(data)
		p.blobs[*hash] = data
	}
	var err error
	p.Self, err = selfHead(f.Snapshot.State)
	return p, err
}

func (tx transaction) put(p packed) error {
	for hash, data := range p.blobs {
		if _, err := tx.Exec("INSERT OR IGNORE INTO blobs VALUES (?, ?)", hash, data); err != nil {
			return err
		}
	}
	return nil
}

// release drops a state that no mind starts or stands at, and no snapshot holds.
// Replay can rebuild it, and keeping them all would take space quadratic in a mind's age.
func (tx transaction) release(state string) error {
	_, err := tx.Exec(`DELETE FROM blobs WHERE hash = ?1
		AND NOT EXISTS (SELECT 1 FROM minds WHERE state = ?1 OR first_state = ?1)
		AND NOT EXISTS (SELECT 1 FROM snapshots WHERE state = ?1)`, state)
	return err
}

func (tx transaction) blob(part, hash string) (data []byte, err error) {
	err = tx.QueryRow("SELECT data FROM blobs WHERE hash = ?", hash).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) || err == nil && hashOf(data) != hash {
		return nil, Errorf(ErrDamaged, "the stored %s does not match its hash; restore %s from a copy", part, fileName)
	}
	return data, err
}

func (tx transaction) thaw(p Point) (*Frozen, error) {
	f := &Frozen{Steps: p.Steps, Events: p.Events}
	var state stateBlob[json.RawMessage]
	for _, part := range []struct {
		name, hash string
		target     any
	}{{"state", p.Parts.State, &state}, {"setup", p.Parts.Setup, &f.Setup}, {"identity", p.Parts.Identity, &f.Identity}, {"import", p.Parts.Kept, &f.Kept}} {
		if part.hash == "" {
			continue
		}
		data, err := tx.blob(part.name, part.hash)
		if err == nil {
			err = json.Unmarshal(data, part.target)
		}
		if err != nil {
			return nil, err
		}
	}
	snapshot, err := minds.ParseSnapshot(state.Snapshot)
	if err != nil {
		return nil, classified{ErrIncompatible, err}
	}
	f.Snapshot, f.Rows = snapshot, state.Rows
	return f, nil
}
