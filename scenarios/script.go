package scenarios

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

// snapshotName takes milliseconds to compile, which most commands can save.
var snapshotName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,99}$`) })

const setupPrefix = "setup-"

// fromCase stands for the template of a value that is all the case's.
const fromCase = "{{}}"

// Script is what one case and trial go through: stimuli with their placeholders
// filled, their lists spelled out, and each with an id and a step number.
type Script struct {
	Stimuli []Stimulus
	// Expect holds over the whole fork.
	Expect []Expectation
	// Files is the mind's `files`, for the script that a fork starts with.
	Files string
}

// Script returns the script of a case.
func (s *Scenario) Script(c Case, trial int) (Script, error) {
	f := filler{c: c, trial: trial, seed: s.Seed, album: &album{files: s.Images}}
	script := f.script(s.Stimuli, s.Expect)
	if s.Setup == nil {
		script.Files = f.mindFiles(s, place{})
	}
	return script, f.problems.Err()
}

// SetupScript returns the script of a setup row.
func (s *Scenario) SetupScript(row Case, trial int) (Script, error) {
	f := filler{c: row, trial: trial, seed: s.Seed, idPrefix: setupPrefix, album: &album{files: s.Images}}
	script := f.script(s.Setup.Stimuli, nil)
	script.Files = f.mindFiles(s, place{})
	return script, f.problems.Err()
}

type filler struct {
	c        Case
	trial    int
	seed     int64
	idPrefix string
	// dir, if set, is the scenario's folder, in which paths are then checked.
	dir      string
	problems problem.List
	notes    []note

	album *album
	// imageBytes counts the base64 in the script so far.
	imageBytes int
}

func (f *filler) value(column string) string {
	switch column {
	case "trial":
		return strconv.Itoa(f.trial)
	case "seed":
		return strconv.FormatInt(f.seed, 10)
	}
	return cellText(f.c.cell(column))
}

// wrong blames the case's row when the mistake came in through a placeholder.
func (f *filler) wrong(at place, template, mend, format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	if template == fromCase && f.c.at.file != "" {
		at = f.c.at
	} else if strings.Contains(template, "{{") && f.c.at.file != "" {
		what, at = fmt.Sprintf("%s once this case fills in %.80q", what, template), f.c.at
	}
	f.problems.Add(at.problem(mend, "%s", what))
}

func (f *filler) script(written []Stimulus, expect []Expectation) Script {
	script := Script{Stimuli: make([]Stimulus, 0, len(written)), Expect: f.expectations(expect, true)}
	for _, s := range written {
		if s.Kind == each {
			script.Stimuli = append(script.Stimuli, f.listed(s)...)
		} else {
			script.Stimuli = append(script.Stimuli, f.stimulus(s, !s.Recorded))
		}
	}
	f.checkNextTurns(script.Stimuli)
	step := 1
	for i := range script.Stimuli {
		s := &script.Stimuli[i]
		if s.Step = step; s.ID == "" {
			s.ID = f.idPrefix + "step-" + strconv.Itoa(step)
		}
		// A dialogue holds a number for each turn that it may take, so that the
		// steps after it have the same numbers in every fork.
		if step++; s.Kind == Converse {
			step += s.Dialogue.MaxTurns - 1
		}
	}
	return script
}

// listed returns the stimuli in a case's column. They are data, so nothing in them is filled.
func (f *filler) listed(s Stimulus) (stimuli []Stimulus) {
	column := eachColumn(s)
	cell := f.c.cell(column)
	if cell.Type == gjson.String && tree.IsJSON([]byte(cell.Str), tree.MaxStoredDepth) {
		cell = gjson.Parse(cell.Str)
	}
	if !cell.IsArray() {
		f.problems.Add(f.c.at.problem(`write a JSON list, such as ["first", {"say": "second"}]`, "the column %q does not hold a list for `each`", column))
		return nil
	}
	for _, node := range tree.FromJSON([]byte(cell.Raw), f.c.at.file, f.c.at.line).Items {
		item, ok := Stimulus{Kind: minds.Observe, Text: node.Text, at: f.c.at}, true
		if !node.IsScalar() {
			item, ok = parseStimulus(node, &f.problems)
			refuseScorers(item, &f.problems)
		}
		if item.Kind == each {
			f.problems.Add(node.Problem("list the stimuli themselves", "an item of the column %q is another `each`", column))
		} else if ok {
			item.Group = s.ID
			stimuli = append(stimuli, f.stimulus(item, false))
		}
	}
	return stimuli
}

func (f *filler) stimulus(s Stimulus, isTemplate bool) Stimulus {
	if s.Kind == minds.History {
		return f.history(s, isTemplate)
	}
	template := ""
	if isTemplate {
		template = s.Text
		s.Text, s.Data, s.Grant = fill(s.Text, f.value), fillJSON(s.Data, f.value), fillJSON(s.Grant, f.value)
		if s.Dialogue != nil {
			s.Dialogue = &Dialogue{s.Dialogue.Role, fill(s.Dialogue.Until, f.value), s.Dialogue.MaxTurns}
		}
	}
	s.Expect = f.expectations(s.Expect, isTemplate)
	before := len(f.problems)
	if s.Image != nil {
		s.Images = f.images(gjson.ParseBytes(s.Image), isTemplate, s.at)
	}
	for i := range s.Images {
		s.Images[i].Offset = len(s.Text)
	}
	if strings.HasPrefix(s.Text, fileScheme) && !strings.HasPrefix(template, fileScheme) && !s.Recorded {
		f.notes = append(f.notes, note{s.at, "warning: a text that starts with file:// goes to the model as those very words, since only the scenario's own `{file: PATH}` reads a file", true})
	}
	switch {
	case s.Images != nil || len(f.problems) > before:
	case s.Image != nil && strings.TrimSpace(s.Text) == "":
		f.wrong(s.at, fromCase, "fill a cell, or leave the case out", "say has neither a text nor an image")
	case s.Kind == minds.Wait:
		var err error
		if s.Wait, err = tree.ParseDuration(s.Text); err != nil {
			f.wrong(s.at, template, "write a length of time such as 90s, 10m, 2h or 3d", "wait is %q", s.Text)
		}
	case s.Kind == TakeSnapshot && !snapshotName().MatchString(s.Text):
		f.wrong(s.at, template, "use letters, digits, dots and dashes", "the snapshot's name is %q", s.Text)
	case template != s.Text && isTemplate && strings.TrimSpace(s.Text) == "":
		f.wrong(s.at, template, "fill the cell, or use `each` for stimuli that only some cases have", "%s is empty", s.Kind)
	}
	return s
}
