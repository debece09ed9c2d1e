package stored

import (
	"strings"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
)

// Attempt is a send that reached a mind and changed nothing. It holds fixed
// words only, because a provider's message can quote a prompt or a key.
type Attempt struct {
	At time.Time `json:"at"`
	// Request is a digest of what was sent.
	Request string `json:"request"`
	admission.Attempt
}

// AddAttempt adds to a mind's attempt ledger.
func (s Store) AddAttempt(mind string, a Attempt) error {
	_, err := write(s, func(tx transaction) (any, error) {
		return tx.Exec("INSERT INTO attempts (mind, occasion, body) VALUES (?, ?, ?)", mind, a.Occasion, []byte(admission.JSON(a)))
	})
	return err
}

// Unfinished is the outcome of an attempt that was admitted and has not ended: its send was killed, or is still running.
const Unfinished = "unfinished"

// openAttempts is made on first use, so that a store keeps its version. Unlike the ledger, it loses rows.
const openAttempts = `CREATE TABLE IF NOT EXISTS open_attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, mind TEXT NOT NULL, occasion TEXT NOT NULL, body BLOB NOT NULL)`

// Admit spends an attempt before any model is asked. It stands as Unfinished until
// Append, AddAttempt or Withdraw succeeds on the Store that is returned.
func (s Store) Admit(mind string, a Attempt) (Store, error) {
	a.Outcome = Unfinished
	id, err := write(s, func(tx transaction) (id int64, err error) {
		if _, err := tx.Exec(openAttempts); err != nil {
			return 0, err
		}
		err = tx.QueryRow("INSERT INTO open_attempts (mind, occasion, body) VALUES (?, ?, ?) RETURNING id", mind, a.Occasion, []byte(admission.JSON(a))).Scan(&id)
		return id, err
	})
	return Store{Dir: s.Dir, admitted: id}, err
}

// Withdraw gives back the admitted attempt.
func (s Store) Withdraw() error {
	_, err := write(s, func(transaction) (any, error) { return nil, nil })
	return err
}

func (tx transaction) endAttempt(id int64) error {
	if id == 0 {
		return nil
	}
	_, err := tx.Exec("DELETE FROM open_attempts WHERE id = ?", id)
	return err
}

// Attempts lists a mind's attempts, oldest first: all of them, or those of one occasion.
func (s Store) Attempts(mind, occasion string, page Page) (Paged[Attempt], error) {
	return read(s, func(tx transaction) (Paged[Attempt], error) {
		if _, _, err := tx.head(mind); err != nil {
			return Paged[Attempt]{}, err
		}
		tables, err := column[string](tx, "SELECT 'SELECT * FROM ' || name FROM sqlite_schema WHERE name IN ('attempts', 'open_attempts')")
		if err != nil {
			return Paged[Attempt]{}, err
		}
		all := "(" + strings.Join(tables, " UNION ALL ") + ") WHERE mind = ?"
		const inOrder = " ORDER BY julianday(CAST(body AS TEXT) ->> 'at'), CAST(body AS TEXT) ->> 'outcome' <> '" + Unfinished + "', id"
		if occasion == "" {
			return paged(tx, page, decode[Attempt], "body", all+inOrder, mind)
		}
		return paged(tx, page, decode[Attempt], "body", all+" AND occasion = ?"+inOrder, mind, occasion)
	})
}
