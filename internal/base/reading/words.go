package reading

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const hanNumerals = "〇零一二三四五六七八九十百千万萬億亿"

func isWordy(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

// isUnspaced is true of the scripts in which a word may end at any character.
// Korean has spaces, but joins particles to the end of its words.
func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

func joinsWords(r rune) bool { return isWordy(r) && !isUnspaced(r) }

func isDigit(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9'
}

// opensNumber reports whether a sign or a point after this text belongs to the number that follows.
func opensNumber(before string) bool {
	r := lastRune(before)
	return !joinsWords(r) && !strings.ContainsRune(".-%°)]}", r)
}

// isNegated reports whether a text ends in a minus, which may stand before a currency.
func isNegated(before string) bool {
	if r := lastRune(before); unicode.Is(unicode.Sc, r) {
		before = strings.TrimSuffix(before[:len(before)-utf8.RuneLen(r)], `\`)
	}
	rest, hasDash := strings.CutSuffix(before, "-")
	return hasDash && opensNumber(rest)
}

// inNumber reports whether the byte at i is the point of 1.5, the comma of 1,500, the bar of 1/5 or the sign of -5.
func inNumber(text string, i int) bool {
	if i < 0 || !isDigit(text, i+1) {
		return false
	}
	switch text[i] {
	case '.':
		return isDigit(text, i-1) || opensNumber(text[:i])
	case ',':
		return isDigit(text, i-1) && isDigit(text, i+2) && isDigit(text, i+3) && !isDigit(text, i+4)
	case '/':
		return isDigit(text, i-1)
	}
	return text[i] == '-' && opensNumber(text[:i])
}

// splitsWord reports whether a cut before the byte at i falls inside a word.
func splitsWord(text string, i int) bool {
	before, after := lastRune(text[:i]), firstRune(text[i:])
	switch {
	case unicode.IsMark(after):
		return i > 0
	case strings.ContainsRune(hanNumerals, before) && strings.ContainsRune(hanNumerals, after):
		return true
	}
	return joinsWords(before) && joinsWords(after)
}

func startsWord(text string, i int) bool {
	switch {
	case splitsWord(text, i), inNumber(text, i-1):
		return false
	case unicode.Is(unicode.Hangul, lastRune(text[:i])) && unicode.Is(unicode.Hangul, firstRune(text[i:])):
		return false
	case text[i] == '-' && isDigit(text, i+1):
		return opensNumber(text[:i])
	case isDigit(text, i), unicode.Is(unicode.Sc, firstRune(text[i:])):
		return !isNegated(text[:i])
	}
	return !inNumber(text, i) || !isDigit(text, i-1)
}

func endsWord(text string, i int) bool {
	return !splitsWord(text, i) && !inNumber(text, i-1) && (!isDigit(text, i-1) || !inNumber(text, i))
}

// Contains reports whether a text holds another, whatever their case and typography.
func Contains(text, part string) bool { return strings.Contains(Fold(text), Fold(part)) }

// HasWord reports whether a folded text holds a folded word or phrase, whole.
func HasWord(text, word string) bool {
	for from := 0; word != ""; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		if startsWord(text, from) && endsWord(text, from+len(word)) {
			return true
		}
	}
	return false
}

// WordSet returns a text's different words, in order of spelling.
func WordSet(text string) []string {
	text = Fold(text)
	var spaced strings.Builder
	for i, r := range text {
		if !isWordy(r) && !inNumber(text, i) {
			r = ' '
		}
		spaced.WriteRune(r)
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(spaced.String())))
}
