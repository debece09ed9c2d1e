package present

import "github.com/forklab/forklab/internal/analysis/duck"

// longRun is the number of forks beside which the wait for a database is nothing, and its memory counts.
const longRun = 100_000

// Anticipate starts opening the databases for the report of a run that is about to begin. Exact labels need none.
func Anticipate(forks int, labelsOnly bool) {
	if labelsOnly || forks >= longRun {
		return
	}
	duck.Prepare()
	if usesTwoDatabases(forks) {
		duck.Prepare()
	}
}
