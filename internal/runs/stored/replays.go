package stored

import (
	"database/sql"
	"errors"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// Incompatible is the compatibility of a replay that stopped before it ran.
const Incompatible = "incompatible"

// Replay is what came of giving a mind's stimuli again to a sandboxed copy.
type Replay struct {
	ID   int    `json:"id"`
	Mind string `json:"mind"`
	// From is the snapshot that it started at, or empty for the mind's beginning.
	From string    `json:"from,omitempty"`
	At   time.Time `json:"at"`
	// Label is that of the worst step.
	Label           string             `json:"label"`
	Compatibility   string             `json:"compatibility"`
	IdentityChanges []canon.Difference `json:"identity_changes,omitempty"`
	// Error says why it did not reach the end.
	Error     string `json:"error,omitempty"`
	LiveCalls int    `json:"live_calls"`
	// Steps have their labels, and no events.
	Steps []rundata.Step `json:"steps"`
	// Mismatch analyses the first step that is not exact.
	Mismatch *rundata.Mismatch `json:"mismatch,omitempty"`
}

// AddReplay stores a replay, and returns it with its ID.
func (s Store) AddReplay(r Replay) (Replay, error) {
	return write(s, func(tx transaction) (Replay, error) {
		if err := tx.QueryRow("SELECT coalesce(max(id), 0) + 1 FROM replays").Scan(&r.ID); err != nil {
			return r, err
		}
		body, err := encode(r)
		if err == nil {
			_, err = tx.Exec("INSERT INTO replays VALUES (?, ?, ?)", r.ID, r.Mind, body)
		}
		return r, err
	})
}

// Replays lists a mind's replays, newest first.
func (s Store) Replays(mind string, page Page) (Paged[Replay], error) {
	return read(s, func(tx transaction) (Paged[Replay], error) {
		if _, err := tx.mind(mind); err != nil {
			return Paged[Replay]{}, err
		}
		return paged(tx, page, decode[Replay], "body", "replays WHERE mind = ? ORDER BY id DESC", mind)
	})
}

// FindReplay returns a stored replay.
func (s Store) FindReplay(id int) (Replay, error) {
	return read(s, func(tx transaction) (Replay, error) {
		var body []byte
		err := tx.QueryRow("SELECT body FROM replays WHERE id = ?", id).Scan(&body)
		if errors.Is(err, sql.ErrNoRows) {
			err = Errorf(ErrNotFound, "there is no replay %d", id)
		}
		if err != nil {
			return Replay{}, err
		}
		return decode[Replay](body)
	})
}

// Identities returns the runtime identities that commits were made under, each once.
func (s Store) Identities(commits []Commit) ([]map[string]string, error) {
	return read(s, func(tx transaction) (all []map[string]string, _ error) {
		seen := map[string]map[string]string{}
		for _, c := range commits {
			hash := c.After.Parts.Identity
			if seen[hash] != nil {
				all = append(all, seen[hash])
				continue
			}
			data, err := tx.blob("identity", hash)
			if err != nil {
				return nil, err
			}
			identity, err := decode[map[string]string](data)
			if err != nil {
				return nil, err
			}
			seen[hash] = identity
			all = append(all, identity)
		}
		return all, nil
	})
}
