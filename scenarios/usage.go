package scenarios

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/minds"
)

// usage is what the scripts of all cases ask of the rest of the scenario.
type usage struct {
	// ids tells, for each stimulus id, whether it carries an expectation in any case.
	ids map[string]bool
	// fixedRoles are the judge and the simulated users, which no variant may change.
	fixedRoles     map[string]place
	inheritedRoles map[string]place
	routes         []Stimulus
	says           bool
	grant          place
	actions        map[action]bool
	notes          notebook
	logs           logs
}

// action is an operator stimulus as some case fills it in.
type action struct {
	at              place
	id, group, data string
}

// checkScripts fills in every case, so that a bad row is found before anything is paid for.
func (l *loader) checkScripts() {
	s := l.scenario
	l.usage.ids, l.usage.fixedRoles, l.usage.actions = map[string]bool{}, map[string]place{}, map[action]bool{}
	l.album.files = s.Images
	l.album.dir, _ = filepath.Abs(filepath.Dir(s.Path))
	// The written script counts too, for when its cases could not be read.
	l.noteScript(Script{Stimuli: s.Stimuli, Expect: s.Expect})
	if s.Cases == nil {
		fixed := slices.DeleteFunc(slices.Clone(s.Stimuli), func(s Stimulus) bool { return len(columnsNeeded([]Stimulus{s}, nil)) > 0 })
		f := filler{album: &l.album}
		f.script(fixed, nil)
		*l.problems = append(*l.problems, f.problems...)
	}
	dir, _ := filepath.Abs(l.dir)
	for _, c := range s.Cases {
		l.checkScript(filler{c: c, dir: dir}, s.Stimuli, s.Expect)
	}
	if s.Setup != nil {
		for _, row := range s.Setup.Cases {
			l.checkScript(filler{c: row, dir: dir, idPrefix: setupPrefix}, s.Setup.Stimuli, nil)
		}
	}
	s.Notes = append(s.Notes, l.usage.notes.texts()...)
}

func (l *loader) checkScript(f filler, stimuli []Stimulus, expect []Expectation) {
	f.trial = 1
	f.album = &l.album
	f.seed = l.scenario.Seed
	if isSetup := f.idPrefix != ""; isSetup == (l.scenario.Setup != nil) {
		f.mindFiles(l.scenario, placeOf(l.root.Nearest("mind.files")))
	}
	l.noteScript(f.script(stimuli, expect))
	*l.problems = append(*l.problems, f.problems...)
	l.usage.notes.add(f.c, f.notes)
}

func (l *loader) noteScript(script Script) {
	seen := make(map[string]bool, len(script.Stimuli))
	for _, s := range script.Stimuli {
		if seen[s.ID] && s.ID != "" {
			l.problems.Add(s.at.problem("rename one", "two stimuli have the id %q", s.ID))
		}
		seen[s.ID] = true
		for _, id := range [...]string{s.ID, s.Group} {
			if id != "" {
				l.usage.ids[id] = l.usage.ids[id] || len(s.Expect) > 0
			}
		}
		l.noteStimulus(s)
		l.noteGrant(s)
		l.noteExpectations(s.Expect)
	}
	l.noteExpectations(script.Expect)
}

func (l *loader) noteStimulus(s Stimulus) {
	switch s.Kind {
	case minds.Say:
		l.usage.says = true
		if s.Image != nil && l.scenario.Kind != nil && !l.spec.Images {
			l.problems.Add(s.at.problem("use the chat mind or a `command`, or put the image among a program's `files`", "the %s mind takes no images", l.spec.Name))
		}
	case minds.History:
		l.noteHistory(s)
	case Converse:
		l.usage.says, l.usage.fixedRoles[s.Dialogue.Role] = true, s.at
	case Route:
		if n := len(l.usage.routes); n == 0 || l.usage.routes[n-1].at != s.at || s.Step == 0 {
			l.usage.routes = append(l.usage.routes, s)
		}
	case minds.Operator:
		if l.scenario.Kind == nil {
			return
		}
		if l.spec.CheckOperator == nil {
			l.problems.Add(s.at.problem("use say or observe", "the %s mind takes no operator actions", l.spec.Name))
		} else if s.Step > 0 {
			l.usage.actions[action{s.at, s.ID, s.Group, string(s.Data)}] = true
		}
	}
}

// checkActions holds each operator action to the settings of every variant that is given it.
func (l *loader) checkActions() {
	for a := range l.usage.actions {
		fits := map[string]bool{}
		for _, v := range l.scenario.Variants {
			settings, _ := json.Marshal(v.Settings)
			if fits[string(settings)] || slices.Contains(v.Omit, a.id) || slices.Contains(v.Omit, a.group) {
				continue
			}
			err := l.spec.CheckOperator(v.Settings, json.RawMessage(a.data))
			if err == nil {
				fits[string(settings)] = true
				continue
			}
			if len(fits) > 0 {
				err = fmt.Errorf("in the variant %q, %w", v.Name, err)
			}
			l.problems.Add(a.at.problem("", "%v", err))
			break
		}
	}
}

func (l *loader) noteExpectations(expectations []Expectation) {
	for _, e := range flattened(expectations) {
		if e.Name != "" {
			l.scenario.Metrics = appendNew(l.scenario.Metrics, e.Name)
		}
		switch e.Kind {
		case "judge":
			l.usage.fixedRoles[JudgeRole] = e.at
		case "file", "run":
			if mind := l.scenario.Mind; l.scenario.Kind != nil && mind.Program == nil && mind.Command == nil {
				l.problems.Add(e.at.problem("use a mind with `run`, `agent` or `command`", "%s looks at a folder, and the %s mind has none", e.Kind, mind.Name))
			}
		case "event", "no_event":
			// A misspelt type would make no_event pass for ever.
			eventType := gjson.GetBytes(e.Data, "type").Str
			if l.spec.Events != nil && !slices.Contains(l.spec.Events, eventType) && !placeholder.MatchString(eventType) {
				l.problems.Add(e.at.problem(problem.Choose(eventType, l.spec.Events), "the %s mind has no event %q", l.spec.Name, eventType))
			}
		}
	}
}
