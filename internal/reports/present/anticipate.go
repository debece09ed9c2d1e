package present

import "github.com/forklab/forklab/internal/analysis/duck"

// Anticipate starts opening the databases for the report of a run that is about to begin. Exact labels need none.
func Anticipate(forks int, labelsOnly bool) {
	// Beside a huge run, the wait is little and the memory counts.
	if labelsOnly || forks >= hugeRun {
		return
	}
	duck.Prepare()
	if usesTwoDatabases(forks) {
		duck.Prepare()
	}
}
