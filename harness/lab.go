// Package harness runs scenarios: it plans the forks, steps each one through
// its script, judges it, and labels it against a recording.
//
// The same snapshot, stimuli and model answers give the same events, on any day
// and with any number of jobs.
package harness

import (
	"fmt"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/chat"
	"github.com/forklab/forklab/minds/cognitive"
	"github.com/forklab/forklab/minds/frontier"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Lab runs scenarios into one store.
type Lab struct {
	Store runs.Store
	// Minds are a program's own kinds of mind, which scenarios name by their
	// Spec's Name. They take precedence over the built-in kinds.
	Minds []minds.Kind
}

// Load reads and checks a scenario. Its error lists every mistake by file and line.
func (l Lab) Load(path string) (*scenarios.Scenario, error) {
	return scenarios.Load(path, scenarios.Resolver{Kind: l.kind, Snapshot: l.storedSnapshot, Settings: l.storedSettings, History: l.storedHistory})
}

func builtInKinds() []minds.Kind {
	return []minds.Kind{chat.Kind(), cognitive.Kind(), frontier.Kind()}
}

func (l Lab) kind(mind scenarios.Mind, dir string) (minds.Kind, error) {
	if mind.Program != nil {
		return programKind(mind, dir), nil
	}
	if len(mind.Command) > 0 {
		return processKind(mind, dir), nil
	}
	var names []string
	for _, kinds := range [][]minds.Kind{l.Minds, builtInKinds()} {
		for _, kind := range kinds {
			if names = append(names, kind.Spec().Name); kind.Spec().Name == mind.Name {
				return kind, nil
			}
		}
	}
	return nil, fmt.Errorf("unknown mind %q; %s", mind.Name, problem.Choose(mind.Name, names))
}
