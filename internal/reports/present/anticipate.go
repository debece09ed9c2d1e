package present

import "github.com/forklab/forklab/internal/analysis/duck"

// Anticipate starts opening the databases for the report of a run that is about to begin.
func Anticipate(forks int, labelsOnly bool) {
	// Beside so long a run, the wait is nothing and the memory counts.
	if forks >= hugeRun {
		return
	}
	duck.Prepare()
	if forks >= largeRun && !labelsOnly {
		duck.Prepare()
	}
}
