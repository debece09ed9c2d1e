package stored

import (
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

// Attempts lists a mind's attempts, oldest first: all of them, or those of one occasion.
func (s Store) Attempts(mind, occasion string, page Page) (Paged[Attempt], error) {
	return read(s, func(tx transaction) (Paged[Attempt], error) {
		if _, _, err := tx.head(mind); err != nil {
			return Paged[Attempt]{}, err
		}
		if occasion == "" {
			return paged(tx, page, decode[Attempt], "body", "attempts WHERE mind = ? ORDER BY id", mind)
		}
		return paged(tx, page, decode[Attempt], "body", "attempts WHERE mind = ? AND occasion = ? ORDER BY id", mind, occasion)
	})
}
