package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	separators = "_./+-:"
	tokenBytes = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + separators
	// minID is the length of the shortest text that is taken for a random id.
	minID = 6
)

var (
	label = regexp.MustCompile(`\pL[\pL_-]{0,30}[^\pL\pN\n]{0,4}$`)
	// idLabel announces an id, so that no word is expected after it.
	idLabel = regexp.MustCompile(`(?i:(\b|_)(id|key|token|nonce|session|trace|request))\W+$|[a-z]I[dD]\W+$`)
	unit    = regexp.MustCompile(`^ ?(%|([nµm]?s|secs?|seconds|minutes|bytes|[kKMG]i?B)\b)`)

	pieces   = regexp.MustCompile(`[A-Za-z0-9]+|.`)
	numbers  = regexp.MustCompile(`\d+([.:-]\d+)*`)
	digits   = regexp.MustCompile(`\d+`)
	decimal  = regexp.MustCompile(`^\d+(\.\d+)?$`)
	duration = regexp.MustCompile(`^\d+(\.\d+)?[num]?s$`)
	address  = regexp.MustCompile(`^0x[0-9a-f]+$`)
	wordByte = regexp.MustCompile(`^\w$`)
	// scrambled is a mixture that names such as auth2, utf8Reader and getUserName lack.
	scrambled = regexp.MustCompile(`\d[A-Za-z]+\d|([a-z][A-Z].*){3}|[a-z][A-Z].*\d[a-z]|\d[a-z]+[A-Z]`)
)

// variation is the token in which two texts part, such as 0.03s or runs/41.log.
type variation struct {
	was, now string
	// before is the text up to the token, and after what follows it in was.
	before, after string
}

func variationAt(was, now string, at int) variation {
	v := variation{before: strings.TrimRight(was[:at], tokenBytes)}
	v.was = token(was[len(v.before):])
	v.now = token(now[len(v.before):])
	v.after = was[len(v.before)+len(v.was):]
	return v
}

// token leaves out the punctuation that ends a sentence or a clause.
func token(text string) string {
	length := len(text) - len(strings.TrimLeft(text, tokenBytes))
	return strings.TrimRight(text[:length], ".:")
}

// pattern keeps the label, the unit and all that the two tokens share, and
// opens the rest to its own kind. It is empty for a name or a word, since one
// for another is a change of meaning.
func (v variation) pattern() string {
	if v.was == "" || v.now == "" || v.was == v.now {
		return ""
	}
	lead := label.FindString(v.before[max(len(v.before)-160, 0):])
	head, was, now, tail := splitShared(v.was, v.now)
	isAnnounced := head != "" || idLabel.MatchString(lead)
	open := kindOf(was, now, isAnnounced)
	if open == "" {
		return ""
	}
	suffix := unit.FindString(v.after)
	// A bare number stands for too much.
	if lead == "" && suffix == "" && !strings.ContainsFunc(v.was, unicode.IsLetter) {
		return ""
	}
	pattern := regexp.QuoteMeta(lead+head) + open + regexp.QuoteMeta(tail+suffix)
	covered := lead + v.was + suffix
	if startsWord(v.before[:len(v.before)-len(lead)], covered) {
		pattern = `\b` + pattern
	}
	if endsWord(covered, v.after[len(suffix):]) {
		pattern += `\b`
	}
	return pattern
}

func isWordByte(b byte) bool { return wordByte.Match([]byte{b}) }

func startsWord(before, text string) bool {
	return isWordByte(text[0]) && (before == "" || !isWordByte(before[len(before)-1]))
}

func endsWord(text, after string) bool {
	return isWordByte(text[len(text)-1]) && (after == "" || !isWordByte(after[0]))
}

// splitShared takes the words and separators that two tokens start and end with
// off them. It stops at a number, which may vary as a whole where it shares a part.
func splitShared(a, b string) (head, restA, restB, tail string) {
	piecesA := pieces.FindAllString(a, -1)
	piecesB := pieces.FindAllString(b, -1)
	shortest := min(len(piecesA), len(piecesB))
	first := 0
	for first < shortest-1 && piecesA[first] == piecesB[first] && !digits.MatchString(piecesA[first]) {
		head += piecesA[first]
		first++
	}
	for back := 1; first+back < shortest; back++ {
		piece := piecesA[len(piecesA)-back]
		if piece != piecesB[len(piecesB)-back] || digits.MatchString(piece) {
			break
		}
		tail = piece + tail
	}
	return head, a[len(head) : len(a)-len(tail)], b[len(head) : len(b)-len(tail)], tail
}

// kindOf returns a pattern for the kind of text that both are, or nothing.
func kindOf(a, b string, isAnnounced bool) string {
	if address.MatchString(a) && address.MatchString(b) {
		return `0x[0-9a-f]+`
	}
	if pattern := numbered(a, b); pattern != "" {
		return pattern
	}
	if duration.MatchString(a) && duration.MatchString(b) {
		return `\d+(\.\d+)?[num]?s`
	}
	both := a + " " + b
	consistsOf := func(class string) bool { return regexp.MustCompile(`^[` + class + ` ]+$`).MatchString(both) }
	if len(a) != len(b) || len(a) < minID {
		return ""
	}
	for _, class := range []string{`0-9a-f`, `0-9A-F`} {
		if consistsOf(class) && digits.MatchString(both) {
			return fmt.Sprintf(`[%s]{%d}`, class, len(a))
		}
	}
	// These classes hold words too, so they need a label or a prefix that no word follows.
	for _, class := range []string{`0-9a-z`, `0-9A-Z`, `0-9A-Za-z`, `\w-`} {
		if isAnnounced && scrambled.MatchString(a) && scrambled.MatchString(b) && consistsOf(class) {
			return fmt.Sprintf(`[%s]{%d}`, class, len(a))
		}
	}
	return ""
}

// numbered returns a pattern for two texts that differ only in numbers, and opens only those that differ.
func numbered(a, b string) string {
	between := numbers.Split(a, -1)
	if !slices.Equal(between, numbers.Split(b, -1)) {
		return ""
	}
	others := numbers.FindAllString(b, -1)
	pattern := regexp.QuoteMeta(between[0])
	for i, number := range numbers.FindAllString(a, -1) {
		switch other := others[i]; {
		case number == other:
			pattern += regexp.QuoteMeta(number)
		case shapeOf(number) == shapeOf(other):
			pattern += shapeOf(number)
		case decimal.MatchString(number) && decimal.MatchString(other):
			pattern += `\d+(\.\d+)?`
		default:
			return ""
		}
		pattern += regexp.QuoteMeta(between[i+1])
	}
	return pattern
}

func shapeOf(number string) string {
	return digits.ReplaceAllLiteralString(regexp.QuoteMeta(number), `\d+`)
}
