package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/reading"
	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// textKind is a kind of expectation that reads replies.
type textKind struct {
	// searches says that it looks at every reply of several steps. The others look at the last.
	searches bool
	// parses says that it must first get an answer out of the reply.
	parses bool
	grade  func(e scenarios.Expectation, text string) finding
}

var textKinds = map[string]textKind{
	"contains":     {searches: true, grade: contains},
	"not_contains": {searches: true, grade: contains},
	"word":         {searches: true, grade: word},
	"matches":      {searches: true, grade: matches},
	"equals":       {grade: equals},
	"set":          {grade: sameWords},
	"json":         {grade: holdsJSON},
	"exact_match":  {grade: exactMatch},
	"f1":           {grade: f1},
	"number":       {parses: true, grade: number},
	"choice":       {parses: true, grade: choice},
}

func reply(e scenarios.Expectation, steps []rundata.Step) (finding, error) {
	kind, known := textKinds[e.Kind]
	if !known {
		return finding{}, fmt.Errorf("this build has no expectation %q; upgrade forklab", e.Kind)
	}
	var replies []string
	for _, step := range steps {
		if step.Reply != "" || step.Kind == minds.Say {
			replies = append(replies, step.Reply)
		}
	}
	if !kind.searches {
		replies = replies[max(len(replies)-1, 0):]
	}
	result := emptyReply(e)
	for _, whole := range replies {
		text, nothing := gradedPart(e, whole)
		switch {
		case text != "":
			result = kind.grade(e, text)
		case result.void:
			result = nothing
		}
		if result.passed {
			break
		}
	}
	if e.Kind == "not_contains" && !result.void {
		return found(!result.passed, "%s", result.seen), nil
	}
	return result, nil
}

func emptyReply(e scenarios.Expectation) finding {
	return finding{seen: "the reply is empty", void: true, unread: e.Extract != "" || textKinds[e.Kind].parses}
}

// gradedPart returns the part of a reply that an expectation grades, or else "" and why there is none.
func gradedPart(e scenarios.Expectation, reply string) (string, finding) {
	if reading.IsBlank(reply) {
		return "", emptyReply(e)
	}
	text := withoutReasoning(e, reply)
	if reading.IsBlank(text) {
		return "", finding{seen: "the reply is only reasoning: " + quoted(reply), void: true, unread: true}
	}
	if e.Extract == "" {
		return text, finding{}
	}
	// The scenario has checked the extractor.
	extractor, _ := reading.NewExtractor(e.Extract)
	if part := extractor.From(text); !reading.IsBlank(part) {
		return part, finding{}
	}
	return "", finding{seen: fmt.Sprintf("nothing to extract: there is no %s in %s", extractor.Sought, quoted(text)), void: true, unread: true}
}

func withoutReasoning(e scenarios.Expectation, reply string) string {
	if slices.ContainsFunc(append([]string{e.Text, e.Extract}, e.Answers...), reading.NamesReasoning) {
		return reply
	}
	return reading.WithoutReasoning(reply)
}

// quoted keeps both ends of a long text, since an answer stands at one of them.
func quoted(text string) string {
	const start, end = 60, 120
	text = strings.TrimSpace(text)
	if len(text) > start+end {
		text = strings.ToValidUTF8(text[:start], "") + " … " + strings.ToValidUTF8(text[len(text)-end:], "")
	}
	return strconv.Quote(text)
}

// read names what an expectation looked at.
func read(e scenarios.Expectation, text string) string {
	if e.Extract != "" {
		return "the extract " + quoted(text)
	}
	return "the reply " + quoted(text)
}

func answers(e scenarios.Expectation) []string {
	if e.Answers != nil {
		return e.Answers
	}
	return []string{e.Text}
}

func alternatives(texts []string, show func(string) string) string {
	const most = 5
	var shown []string
	for _, text := range texts[:min(len(texts), most)] {
		shown = append(shown, show(text))
	}
	if len(texts) > most {
		shown = append(shown, fmt.Sprintf("%d more", len(texts)-most))
	}
	return strings.Join(shown, " or ")
}

func search(e scenarios.Expectation, text, noun string, has func(text, part string) bool) finding {
	folded := reading.Fold(text)
	for _, answer := range answers(e) {
		if has(folded, reading.Fold(answer)) {
			return found(true, "%s has %s%s", read(e, text), noun, quoted(answer))
		}
	}
	return found(false, "%s lacks %s%s", read(e, text), noun, alternatives(answers(e), quoted))
}

func contains(e scenarios.Expectation, text string) finding {
	return search(e, text, "", strings.Contains)
}

func word(e scenarios.Expectation, text string) finding {
	return search(e, text, "the word ", reading.HasWord)
}

func either(truth bool, yes, no string) string {
	if truth {
		return yes
	}
	return no
}

func equals(e scenarios.Expectation, text string) finding {
	same := reading.Fold(text) == reading.Fold(e.Text)
	return found(same, "%s %s %s", read(e, text), either(same, "is", "is not"), quoted(e.Text))
}

func sameWords(e scenarios.Expectation, text string) finding {
	same := slices.Equal(reading.WordSet(text), reading.WordSet(e.Text))
	return found(same, "the words of %s %s those of %s", read(e, text), either(same, "are", "are not"), quoted(e.Text))
}

// matches tries the text as it is first, so that a pattern can still ask for a kind of space or quote.
func matches(e scenarios.Expectation, text string) finding {
	match := func(pattern, text string) bool {
		compiled, err := regexp.Compile(pattern)
		return err == nil && compiled.MatchString(text)
	}
	matched := match(e.Text, text)
	if plainPattern, plainText := reading.PlainPattern(e.Text), reading.Plain(text); !matched && plainPattern+plainText != e.Text+text {
		matched = match(plainPattern, plainText)
	}
	return found(matched, "%s %s %q", read(e, text), either(matched, "matches", "does not match"), e.Text)
}

func holdsJSON(e scenarios.Expectation, text string) finding {
	if !reading.IsJSON(text) {
		if extractor, _ := reading.NewExtractor("json"); e.Extract == "" && extractor.From(text) != "" {
			return found(false, "%s is not JSON, but has some in it; `extract: json` grades that", read(e, text))
		}
		return found(false, "%s is not JSON", read(e, text))
	}
	if string(e.Data) == "true" {
		return found(true, "%s is JSON", read(e, text))
	}
	holds := subset.Holds(gjson.Parse(text), gjson.ParseBytes(e.Data))
	return found(holds, "%s %s %s", read(e, text), either(holds, "holds", "does not hold"), e.Data)
}
