package stored

import (
	"database/sql"
	"errors"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
)

// Begin stores a new mind, whose commit 0 holds its origin and its first state.
func (s Store) Begin(name string, origin Origin, f *Frozen, at time.Time) (Mind, error) {
	if err := checkName("mind", name); err != nil {
		return Mind{}, err
	}
	p, err := pack(f)
	if err != nil {
		return Mind{}, err
	}
	return write(s, func(tx transaction) (Mind, error) {
		added, err := column[string](tx, "INSERT OR IGNORE INTO minds VALUES (?1, -1, '', ?2, ?2, NULL) RETURNING name", name, p.Parts.State)
		if err == nil && added == nil {
			err = Errorf(ErrConflict, "there is a mind %q already; choose another name", name)
		}
		if err == nil {
			err = tx.commit(admission.Genesis(name, Commit{At: at.UTC(), Origin: &origin, After: p.Point}.entry()), p)
		}
		if err != nil {
			return Mind{}, err
		}
		return tx.mind(name)
	})
}

// Minds lists the minds by name.
func (s Store) Minds(page Page) (Paged[Mind], error) {
	return read(s, func(tx transaction) (Paged[Mind], error) {
		return readable(tx, page, "mind", tx.mind, "minds ORDER BY name")
	})
}

// Mind describes a mind without reading its state.
func (s Store) Mind(name string) (Mind, error) {
	return read(s, func(tx transaction) (Mind, error) { return tx.mind(name) })
}

// LoadMind returns a mind with its present state. It verifies the head and the
// state, and reads no history.
func (s Store) LoadMind(name string) (m Mind, f *Frozen, err error) {
	f, err = read(s, func(tx transaction) (_ *Frozen, err error) {
		if m, err = tx.mind(name); err != nil {
			return nil, err
		}
		return tx.thaw(m.Point)
	})
	return m, f, err
}

// LoadGenesis returns the state that a mind began with.
func (s Store) LoadGenesis(name string) (*Frozen, error) {
	return read(s, func(tx transaction) (*Frozen, error) {
		first, err := tx.commitAt(name, 0)
		if err != nil {
			return nil, err
		}
		return tx.thaw(first.After)
	})
}

func (tx transaction) head(name string) (seq int, hash string, err error) {
	if err = tx.QueryRow("SELECT seq, head FROM minds WHERE name = ?", name).Scan(&seq, &hash); errors.Is(err, sql.ErrNoRows) {
		err = tx.missing("mind", name)
	}
	return seq, hash, err
}

func (tx transaction) mind(name string) (Mind, error) {
	seq, hash, err := tx.head(name)
	if err != nil {
		return Mind{}, err
	}
	first, err := tx.commitAt(name, 0)
	if err != nil {
		return Mind{}, err
	}
	head, err := tx.commitAt(name, seq)
	if err != nil {
		return Mind{}, err
	}
	if head.Hash != hash {
		return Mind{}, broken(name, seq, "it is not the commit that the head names")
	}
	return Mind{Name: name, Created: first.At, Updated: head.At, Origin: *first.Origin, Commit: seq, Head: hash, Genesis: first.Hash, Point: head.After}, nil
}
