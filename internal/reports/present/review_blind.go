package present

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
)

// Blind is a fork as a reviewer sees it, with nothing of its variant, its models or its grade.
type Blind struct {
	Case string `json:"case_id"`
	// Columns are the case's, among which is the right answer if it has one.
	Columns []Passage `json:"columns"`
	// Transcript has what the mind was given, did and said, and then the files that it changed.
	Transcript []Passage `json:"transcript"`
}

// Passage is a labelled text.
type Passage struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// encodedImage is an image in base64, which would bury the rest of a case.
var encodedImage = regexp.MustCompile(`(?:iVBORw0KGg|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/]{40,}=*`)

// BlindFork reads a fork of a case for review.
func BlindFork(journal *rundata.Log, id reviews.ID, c rundata.Case) (Blind, error) {
	fork, err := journal.Transcript(rundata.ForkID{Phase: rundata.Main, Variant: id.Variant, Case: id.Case, Trial: id.Trial})
	if err != nil {
		return Blind{}, err
	}
	if fork == nil {
		return Blind{}, fmt.Errorf("the run has no transcript of a sampled fork of the case %s; draw the sample again", id.Case)
	}
	if err := journal.AddTexts(fork); err != nil {
		return Blind{}, err
	}
	b := Blind{Case: id.Case, Columns: []Passage{}, Transcript: []Passage{}}
	for _, step := range fork.Steps {
		b.addStep(fork, step)
	}
	for _, row := range fork.State {
		if row.Kind == "file" {
			b.add(map[bool]string{false: "changed file", true: "removed file"}[row.Removed], strings.TrimSpace(row.Key+"\n"+row.Text))
		}
	}
	gjson.ParseBytes(c.Row).ForEach(func(column, cell gjson.Result) bool {
		isRepeat := column.Str == "id" && cell.String() == id.Case || column.Str == "reply" && len(fork.Calls) == 0 ||
			slices.ContainsFunc(fork.Steps, func(step rundata.Step) bool { return step.Input == cell.String() })
		if cell.String() != "" && !isRepeat {
			b.Columns = append(b.Columns, Passage{column.Str, encodedImage.ReplaceAllString(cell.String(), "[image]")})
		}
		return true
	})
	return b, nil
}

func (b *Blind) add(label, text string) {
	if text != "" {
		b.Transcript = append(b.Transcript, Passage{label, text})
	}
}

func (b *Blind) addStep(fork *rundata.Fork, step rundata.Step) {
	b.add(cmp.Or(step.Kind, minds.Say), step.Input)
	for _, m := range timeline(fork, step.Step) {
		if m.use != nil {
			b.add("text", m.use.Text)
			b.add("tool use", m.use.Describe(true))
		} else if fork.IsMinds(*m.call) {
			b.add("text", m.call.Text)
		}
	}
	for _, action := range otherActions(fork, step) {
		b.add("asks for", action.Name+" "+action.Arguments)
	}
	reply := step.Reply
	switch {
	case step.Outcome == wire.Truncated:
		reply += " [cut off]"
	case strings.TrimSpace(reply) == "" && step.Kind == minds.Say:
		reply = "(no text)"
	}
	b.add("reply", reply)
}
