package harness

import (
	"context"
	"os"

	"github.com/forklab/forklab/internal/tape"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// earlier is what the journal of a resumed run holds.
type earlier struct {
	answers *tape.Reader
	ended   map[runs.ForkID]bool
	// counted has the live answers that an ended fork has accounted for.
	counted map[tape.Key]bool
}

// keep decides whether a journalled fork stands, and notes it if so.
func (e earlier) keep(fork *runs.Fork) bool {
	if fork.Status == runs.Stopped || fork.Status == runs.Error && fork.Phase != runs.Main {
		return false
	}
	e.ended[fork.ForkID] = true
	for _, call := range fork.Calls {
		if call.Source == recorder.Live {
			e.counted[fork.Key(call)] = true
		}
	}
	return true
}

// Resume finishes a run that was stopped or killed, paying for no journalled
// answer again. Of the options it uses Jobs and Progress.
func (l Lab) Resume(ctx context.Context, run *runs.Run, options Options) (*runs.Run, error) {
	s, err := l.restore(run)
	if err != nil {
		return nil, err
	}
	j := &job{command: run.Command, options: Options{Calls: Calls(run.Calls), Jobs: options.Jobs, Progress: options.Progress}}
	p, err := newPlan(s, j.options)
	if err != nil {
		return nil, err
	}
	p.filtered = run.Plan.Filtered
	reference, err := openReference(run.Reference)
	if err != nil {
		return nil, err
	}
	defer reference.Close()
	if reference != nil && j.options.Calls != Live {
		if j.sources = []recorder.Source{reference}; run.Command != "record" {
			j.reference = reference
		}
	}
	j.earlier = earlier{ended: map[runs.ForkID]bool{}, counted: map[tape.Key]bool{}}
	writer, journal, err := run.Reopen(j.earlier.keep)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	j.earlier.answers = journal.Reader
	return l.carryOut(ctx, p, j, writer)
}

// openReference opens a recording, or the journal of the run in a folder.
func openReference(path string) (*runs.Log, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return runs.OpenRecording(path)
	}
	run, err := runs.Open(path)
	if err != nil {
		return nil, err
	}
	return run.Journal()
}
