package harness_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

type notepadConfig struct {
	Capacity int `json:"capacity"`
}

type notepad struct {
	Notes []string `json:"notes"`
}

// stepNotepad keeps the latest notes, and reads them out when spoken to. A mind
// that uses a model calls minds.Ask(ctx, host, role, prompt), which is recorded.
func stepNotepad(_ context.Context, host minds.Host, config notepadConfig, pad *notepad, stimulus minds.Stimulus) (minds.Outcome, error) {
	switch stimulus.Kind {
	case minds.Observe:
		if pad.Notes = append(pad.Notes, stimulus.Text); len(pad.Notes) > config.Capacity {
			host.Emit(minds.Event{Type: "forgot", Summary: pad.Notes[0]})
			pad.Notes = pad.Notes[1:]
		}
	case minds.Say:
		return minds.Outcome{Reply: strings.Join(pad.Notes, ", ")}, nil
	}
	return minds.Outcome{}, nil
}

// A Go program supplies its own mind, which scenarios then name in `mind`.
func ExampleLab_ownMind() {
	store, err := os.MkdirTemp("", "forklab")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(store) }()

	lab := harness.Lab{Store: runs.Store{Dir: store}, Minds: []minds.Kind{minds.Define("notepad", stepNotepad)}}
	scenario, err := lab.Load("testdata/notepad.yaml")
	if err != nil {
		log.Fatal(err)
	}
	run, err := lab.Run(context.Background(), scenario, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d forks passed\n", run.Totals.Passed, run.Totals.Done)
	// Output: 1 of 2 forks passed
}
