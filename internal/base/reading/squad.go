package reading

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const asciiPunctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

// SquadWords are the words that SQuAD 1.1 compares: in lower case, without ASCII
// punctuation and without articles. A curly quote in a word goes as a straight one
// would. One that stands alone is a word, as it is in the published figures.
func SquadWords(text string) (words []string) {
	for field := range strings.FieldsSeq(norm.NFC.String(text)) {
		bare := strings.Map(squadRune, field)
		if bare == "" && !isASCII(field) && !IsBlank(field) {
			bare = field
		}
		words = append(words, strings.Fields(withoutArticles(bare))...)
	}
	return words
}

func squadRune(r rune) rune {
	if strings.ContainsRune(asciiPunctuation, plainMark(r)) {
		return -1
	}
	return unicode.ToLower(plainMark(r))
}

func withoutArticles(text string) string {
	var kept strings.Builder
	for text != "" {
		inWord := isWordy(firstRune(text))
		end := strings.IndexFunc(text, func(r rune) bool { return isWordy(r) != inWord })
		if end < 0 {
			end = len(text)
		}
		switch run := text[:end]; run {
		case "a", "an", "the":
			kept.WriteByte(' ')
		default:
			kept.WriteString(run)
		}
		text = text[end:]
	}
	return kept.String()
}

// F1 is the harmonic mean of precision and recall over two multisets of words.
func F1(got, want []string) float64 {
	left := make(map[string]int, len(want))
	for _, word := range want {
		left[word]++
	}
	shared := 0
	for _, word := range got {
		if left[word] > 0 {
			left[word]--
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return 2 * float64(shared) / float64(len(got)+len(want))
}
