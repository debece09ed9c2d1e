package mask

import (
	"regexp"
	"slices"

	"github.com/forklab/forklab/internal/base/canon"
)

// maxSuggested is where a request stops varying and starts being another request.
const maxSuggested = 6

var (
	// distinctive shapes are seldom a prompt's subject, so they need no label before them.
	distinctive = []*regexp.Regexp{
		regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?`),
		regexp.MustCompile(`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`),
		regexp.MustCompile(`\b[0-9a-f]{32}\b`),
		regexp.MustCompile(`\b\d\d:\d\d:\d\d(\.\d+)?`),
		// The temporary names of Python and of mktemp.
		regexp.MustCompile(`/tmp[a-z0-9_]{8}\b`),
		regexp.MustCompile(`/tmp\.[A-Za-z0-9]{10}\b`),
	}
	index = regexp.MustCompile(`\.\d+\b`)
	// bookkeeping is a field that tags a request. No other is worth blanking whole.
	bookkeeping = regexp.MustCompile(`^(user|seed|safety_identifier|prompt_cache_key|metadata\.[\w.-]+|([\w.-]+[._])?id)$`)
	// insideTool is a tool's arguments, result or schema, where an id is the subject.
	insideTool = regexp.MustCompile(`\.(input|args|arguments|response|json|parameters|input_schema|schema)\.`)
)

// Suggest returns narrow masks under which two requests are the same, or nil if
// it finds none. Each leaves open only text of the kind that varied.
func Suggest(was, now []byte) (masks []string) {
	for range maxSuggested + 1 {
		set, err := Compile(masks...)
		if err != nil {
			return nil
		}
		a, _ := set.Apply(was)
		b, _ := set.Apply(now)
		differences := canon.Diff(a, b)
		if len(differences) == 0 {
			return masks
		}
		next := maskFor(differences[0])
		if next == "" || slices.Contains(masks, next) {
			return nil
		}
		masks = append(masks, next)
	}
	return nil
}

func maskFor(d canon.Difference) string {
	switch {
	case d.Was == canon.Absent || d.Now == canon.Absent:
		return ""
	case bookkeeping.MatchString(d.Path) && !insideTool.MatchString(d.Path):
		return "$." + index.ReplaceAllString(d.Path, "[*]")
	}
	at := 0
	for at < min(len(d.Was), len(d.Now)) && d.Was[at] == d.Now[at] {
		at++
	}
	for _, shape := range distinctive {
		covers := func(text string) bool {
			return slices.ContainsFunc(shape.FindAllStringIndex(text, -1), func(span []int) bool { return span[0] <= at && at <= span[1] })
		}
		if covers(d.Was) && covers(d.Now) && !endsAt(shape, at, d.Was, d.Now) {
			return shape.String()
		}
	}
	return variationAt(d.Was, d.Now, at).pattern()
}

// endsAt reports whether the texts part only after the shape has ended in both.
func endsAt(shape *regexp.Regexp, at int, texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool {
		return !slices.ContainsFunc(shape.FindAllStringIndex(text, -1), func(span []int) bool { return span[1] == at })
	})
}
