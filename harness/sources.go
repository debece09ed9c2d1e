package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// open opens a recording, or the journal of the run in a folder, until the job is closed.
func (j *job) open(path string) (log *rundata.Log, err error) {
	if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
		log, err = rundata.OpenRecording(path)
	} else if run, openErr := runs.Open(path); openErr != nil {
		err = openErr
	} else {
		log, err = rundata.OpenJournal(run)
	}
	j.opened = append(j.opened, log)
	return log, err
}

func (j *job) openReference(path string) (*rundata.Log, error) {
	if j.part != nil {
		return j.part.Reference, nil
	}
	return j.open(path)
}

func (j *job) close() {
	for _, log := range j.opened {
		log.Close()
	}
	j.offer.close()
}

func (j *job) sourcesAndOffer() []dispatch.Source {
	if j.offer == nil {
		return j.sources
	}
	return append(slices.Clip(j.sources), j.offer)
}

// journalIn returns where the job's answers go.
func (j *job) journalIn(run *rundata.Writer) dispatch.Journal {
	if j.alsoJournal == nil {
		return run
	}
	return twoJournals{j.alsoJournal, run}
}

type twoJournals [2]dispatch.Journal

func (t twoJournals) AppendAnswer(request tape.Request, answer tape.Answer) error {
	return cmp.Or(t[0].AppendAnswer(request, answer), t[1].AppendAnswer(request, answer))
}

func (j *job) useRecording(s *scenarios.Scenario, required bool) error {
	recording, err := j.open(s.Recording)
	switch {
	case errors.Is(err, fs.ErrNotExist) && required:
		return fmt.Errorf("%s has no recording; make %s with `forklab record %s`", s.Path, s.Recording, s.Path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil:
		j.reference, j.referencePath, j.sources = recording, s.Recording, []dispatch.Source{recording}
	}
	return err
}

// reuse puts the answers of the run in a folder before all others.
func (j *job) reuse(dir string) error {
	if dir == "" {
		return nil
	}
	journals, err := j.openReused(dir)
	if err != nil {
		return err
	}
	for i, journal := range journals {
		j.sources = slices.Insert(j.sources, i, dispatch.Source(journal))
	}
	// The recording cannot judge a run that has other answers.
	j.reference = nil
	return nil
}

// openReused opens the intact answers of the run in a folder. If that stopped
// before it had taken all that it was itself reusing, those follow.
func (j *job) openReused(dir string) (journals []*rundata.Log, err error) {
	if j.part != nil {
		return j.part.Reused, nil
	}
	for seen := map[string]bool{}; dir != "" && !seen[dir]; {
		seen[dir] = true
		run, err := runs.Open(dir)
		if errors.Is(err, fs.ErrNotExist) && journals != nil {
			break
		}
		if err != nil {
			return nil, err
		}
		journal, _, err := rundata.Salvage(run)
		if err != nil {
			return nil, err
		}
		j.opened = append(j.opened, journal)
		j.reusedDirs = append(j.reusedDirs, dir)
		journals = append(journals, journal)
		if run.Status == runs.Done && !isSearch(run.Command) {
			break
		}
		dir = run.Reuse
	}
	return journals, nil
}

// replaceRecording is for a run that will replace its reference, and so is not judged by it.
func (j *job) replaceRecording(p *plan) error {
	if j.replaced, j.reference = j.reference, nil; j.options.Calls != Live || j.replaced == nil {
		return nil
	}
	pinned, err := pinnedAnswers(p, j.replaced)
	j.sources = []dispatch.Source{pinned}
	return err
}

// chooseRules goes by today's rules, unless the job repeats a file or keeps a part of it.
func (j *job) chooseRules(p *plan) *rules.Set {
	switch {
	case j.reference != nil:
		return rules.Of(j.reference.Header.Identity)
	case j.repeats != nil:
		return rules.Of(j.repeats.Header.Identity)
	case j.replaced != nil && p.filtered:
		return rules.Of(j.replaced.Header.Identity)
	}
	return nil
}

// pinned serves only some of a recording's answers.
type pinned struct {
	recording *rundata.Log
	keys      map[tape.Key]bool
}

func (p pinned) Answer(key tape.Key) (tape.Answer, bool, error) {
	if !p.keys[key] {
		return tape.Answer{}, false, nil
	}
	return p.recording.Answer(key)
}

// pinnedAnswers are those that the forks outside a filtered plan rely on, such
// as the warm-up's. Asking for them again would break the entries that stay.
func pinnedAnswers(p *plan, old *rundata.Log) (pinned, error) {
	answers := pinned{old, map[tape.Key]bool{}}
	if !p.filtered {
		return answers, nil
	}
	for _, id := range old.Forks() {
		// An answer belongs to its case, so no fork asks for those of a case outside the plan.
		if id.Phase == rundata.Main && (p.has(id) || !p.hasCase(id.Case)) {
			continue
		}
		fork, err := old.Fork(id)
		if err != nil {
			return answers, err
		}
		for _, call := range fork.Calls {
			answers.keys[fork.Key(call)] = true
		}
	}
	for _, key := range old.Keys() {
		if key.Scope == tape.ListingScope {
			answers.keys[key] = true
		}
	}
	return answers, nil
}

// newJob chooses the answers for `run` or `record`. Close the job even after an error.
func newJob(command string, s *scenarios.Scenario, options Options) (*job, error) {
	options.Calls = cmp.Or(options.Calls, Auto)
	j := &job{command: command, options: options}
	if options.Calls != Live || command == "record" {
		if err := j.useRecording(s, options.Calls == Recorded && options.Reuse == nil && s.Past == ""); err != nil {
			return j, err
		}
	}
	if command == "record" {
		p, err := newPlan(s, options)
		if err == nil {
			err = j.replaceRecording(p)
		}
		if err != nil {
			return j, err
		}
	}
	if options.Reuse == nil {
		return j, nil
	}
	if err := refuseCopies(options.Reuse); err != nil {
		return j, err
	}
	return j, j.reuse(options.Reuse.Dir)
}
