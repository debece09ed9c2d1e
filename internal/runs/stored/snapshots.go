package stored

import (
	"database/sql"
	"errors"
	"time"
)

// TakeSnapshot names a mind's present state. It copies nothing.
func (s Store) TakeSnapshot(mind, name string) (Snapshot, error) {
	return write(s, func(tx transaction) (Snapshot, error) {
		m, err := tx.mind(mind)
		if err != nil {
			return Snapshot{}, err
		}
		return tx.addSnapshot(name, Origin{Mind: m.Name, Commit: m.Commit}, m.Point)
	})
}

// PutSnapshot stores a state that a run reached. With replace, it takes the place
// of an earlier one of that name from a run; minds forked from that keep their state.
func (s Store) PutSnapshot(name string, origin Origin, f *Frozen, replace bool) (Snapshot, error) {
	p, err := pack(f)
	if err != nil {
		return Snapshot{}, err
	}
	return write(s, func(tx transaction) (Snapshot, error) {
		replaced, err := column[string](tx, "DELETE FROM snapshots WHERE name = ? AND mind = '' AND ? RETURNING state", name, replace)
		for _, state := range replaced {
			err = errors.Join(err, tx.release(state))
		}
		if err := errors.Join(err, tx.put(p)); err != nil {
			return Snapshot{}, err
		}
		return tx.addSnapshot(name, origin, p.Point)
	})
}

func (tx transaction) addSnapshot(name string, origin Origin, point Point) (Snapshot, error) {
	snapshot := Snapshot{Name: name, Taken: time.Now().UTC(), Origin: origin, Point: point}
	if err := checkName("snapshot", name); err != nil {
		return snapshot, err
	}
	body, err := encode(snapshot)
	if err != nil {
		return snapshot, err
	}
	added, err := column[string](tx, "INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?, ?) RETURNING name", name, origin.Mind, point.Parts.State, body)
	if err == nil && added == nil {
		err = Errorf(ErrConflict, "there is a snapshot %q already; choose another name", name)
	}
	return snapshot, err
}

// Snapshots lists the snapshots of a mind, or with "" all of them, oldest first.
func (s Store) Snapshots(mind string, page Page) (Paged[Snapshot], error) {
	return read(s, func(tx transaction) (Paged[Snapshot], error) {
		if _, err := tx.mind(mind); err != nil && mind != "" {
			return Paged[Snapshot]{}, err
		}
		return readable(tx, page, "snapshot", tx.snapshot, "snapshots WHERE ? IN ('', mind) ORDER BY rowid", mind)
	})
}

// Snapshot describes a snapshot without reading its state.
func (s Store) Snapshot(name string) (Snapshot, error) {
	return read(s, func(tx transaction) (Snapshot, error) { return tx.snapshot(name) })
}

// LoadSnapshot returns a snapshot with its state.
func (s Store) LoadSnapshot(name string) (snapshot Snapshot, f *Frozen, err error) {
	f, err = read(s, func(tx transaction) (_ *Frozen, err error) {
		if snapshot, err = tx.snapshot(name); err != nil {
			return nil, err
		}
		return tx.thaw(snapshot.Point)
	})
	return snapshot, f, err
}

// SetupOf returns a snapshot's setup without reading its state.
func (s Store) SetupOf(name string) (Setup, error) {
	return read(s, func(tx transaction) (Setup, error) {
		snapshot, err := tx.snapshot(name)
		if err != nil {
			return Setup{}, err
		}
		data, err := tx.blob("setup", snapshot.Parts.Setup)
		if err != nil {
			return Setup{}, err
		}
		return decode[Setup](data)
	})
}

func (tx transaction) snapshot(name string) (Snapshot, error) {
	var body []byte
	err := tx.QueryRow("SELECT body FROM snapshots WHERE name = ?", name).Scan(&body)
	if errors.Is(err, sql.ErrNoRows) {
		err = tx.missing("snapshot", name)
	}
	if err != nil {
		return Snapshot{}, err
	}
	return decode[Snapshot](body)
}
