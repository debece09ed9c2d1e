package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// reply scores the kinds that read text. Over several steps, those that search
// look at every reply, and those that compare look at the last.
func reply(e scenarios.Expectation, steps []rundata.Step) (bool, string, error) {
	var replies []string
	for _, step := range steps {
		if step.Reply != "" || step.Kind == minds.Say {
			replies = append(replies, step.Reply)
		}
	}
	if e.Kind == "equals" || e.Kind == "set" || e.Kind == "json" {
		replies = replies[max(len(replies)-1, 0):]
	}
	// Silence would otherwise satisfy not_contains, and a model that says nothing would score.
	if !slices.ContainsFunc(replies, func(reply string) bool { return strings.TrimSpace(reply) != "" }) {
		return false, "the reply is empty", nil
	}
	test, failure, err := textTest(e)
	if err != nil {
		return false, "", err
	}
	if slices.ContainsFunc(replies, test) != (e.Kind == "not_contains") {
		return true, "", nil
	}
	return false, fmt.Sprintf(failure, e.Text+string(e.Data)), nil
}

func textTest(e scenarios.Expectation) (test func(reply string) bool, failure string, err error) {
	switch e.Kind {
	case "contains":
		return func(reply string) bool { return contains(reply, e.Text) }, "the reply lacks %q", nil
	case "not_contains":
		return func(reply string) bool { return contains(reply, e.Text) }, "the reply has %q", nil
	case "equals":
		return func(reply string) bool { return fold(reply) == fold(e.Text) }, "the reply is not %q", nil
	case "word":
		return func(reply string) bool { return hasWord(fold(reply), fold(e.Text)) }, "the reply lacks the word %q", nil
	case "set":
		return func(reply string) bool { return slices.Equal(wordSet(reply), wordSet(e.Text)) }, "the reply's words are not those of %q", nil
	case "matches":
		pattern, err := regexp.Compile(e.Text)
		return pattern.MatchString, "the reply does not match %q", err
	case "json":
		if string(e.Data) == "true" {
			return gjson.Valid, "the reply is not JSON%.0s", nil
		}
		return func(reply string) bool {
			return gjson.Valid(reply) && subset.Holds(gjson.Parse(reply), gjson.ParseBytes(e.Data))
		}, "the reply is not JSON that holds %s", nil
	}
	return nil, "", fmt.Errorf("this build has no expectation %q; upgrade forklab", e.Kind)
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(text))) }

func contains(text, part string) bool { return strings.Contains(fold(text), fold(part)) }

// joinsWords is false for scripts that are written without spaces, where any character may start a word.
func joinsWords(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func isDigit(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9'
}

// inNumber reports whether the byte at i is the point of 1.5, the comma of 1,500 or the sign of -5.
func inNumber(text string, i int) bool {
	if i < 0 || !isDigit(text, i+1) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	thousands := isDigit(text, i+2) && isDigit(text, i+3) && !isDigit(text, i+4)
	return isDigit(text, i-1) && (text[i] == '.' || text[i] == ',' && thousands) || text[i] == '-' && !joinsWords(before)
}

// isBoundary reports whether a word may start or end just before the byte at i.
func isBoundary(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	return (!joinsWords(before) || !joinsWords(after)) && !inNumber(text, i-1) && (after == '-' || !inNumber(text, i))
}

func hasWord(text, word string) bool {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		if from += i; isBoundary(text, from) && isBoundary(text, from+len(word)) {
			return true
		}
	}
}

func wordSet(text string) []string {
	text = fold(text)
	var spaced strings.Builder
	for i, r := range text {
		if !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !inNumber(text, i) {
			r = ' '
		}
		spaced.WriteRune(r)
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(spaced.String())))
}
