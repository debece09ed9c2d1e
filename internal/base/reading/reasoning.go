package reading

import (
	"regexp"
	"strings"
)

const reasoningNames = `think|thinking|thought`

var (
	reasoningTag = regexp.MustCompile(`(?i)</?(?:` + reasoningNames + `)>|\[/?think\]`)
	// namedTag also finds a tag as a pattern may write it, such as <\/?think>.
	namedTag = regexp.MustCompile(`(?i)<[\\/?]*(?:` + reasoningNames + `)\b|\[[\\/?]*think\\?\]`)
)

// NamesReasoning reports whether an expectation's text speaks of a reasoning tag.
func NamesReasoning(text string) bool {
	return strings.ContainsAny(text, "<[") && namedTag.MatchString(text)
}

// WithoutReasoning drops the reasoning that a server has left at the start of a
// reply. Its opening tag may have been in the prompt, and its end may have been cut off.
func WithoutReasoning(reply string) string {
	for isFirst := true; strings.ContainsAny(reply, "<["); isFirst = false {
		start, end, closes := nextTag(reply)
		switch {
		case end == 0:
			return reply
		case closes && isFirst:
			reply = strings.TrimLeft(reply[end:], " \t\r\n")
		case !closes && IsBlank(reply[:start]):
			reply = afterClosingTag(reply[end:])
		default:
			return reply
		}
	}
	return reply
}

func afterClosingTag(text string) string {
	for {
		_, end, closes := nextTag(text)
		if end == 0 {
			return ""
		}
		text = text[end:]
		if closes {
			return strings.TrimLeft(text, " \t\r\n")
		}
	}
}

// nextTag passes over a tag in quotes, which is only being spoken of. Its end is zero if there is none.
func nextTag(text string) (start, end int, closes bool) {
	for {
		at := reasoningTag.FindStringIndex(text[end:])
		if at == nil {
			return 0, 0, false
		}
		start = end + at[0]
		end += at[1]
		quote := lastRune(text[:start])
		if !strings.ContainsRune("`\"'", quote) || firstRune(text[end:]) != quote {
			return start, end, text[start+1] == '/'
		}
	}
}
