package present

import (
	"regexp"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// keptAround is how much unchanged text is shown on each side of a change.
	keptAround = 60
	// maxChanged is how much of one change is shown.
	maxChanged = 300
	// firstToken is the first code point above the surrogates, which a Go string cannot hold.
	firstToken = 0xE000
)

// token is a word, or one character of a script that is written without spaces.
var token = regexp.MustCompile(`(?s)(?:[^\PL\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]|[\pN\pM])+|.\pM*`)

type span struct {
	text    string
	changed bool
}

// diffWords cuts two texts into what they share and what only one has.
func diffWords(a, b string) (aSpans, bSpans []span) {
	var words []string
	codes := map[string]rune{}
	encode := func(text string) (encoded []rune) {
		for _, word := range token.FindAllString(text, -1) {
			if _, seen := codes[word]; !seen {
				codes[word], words = rune(firstToken+len(words)), append(words, word)
			}
			encoded = append(encoded, codes[word])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	for _, d := range differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(a), encode(b), false)) {
		var text []byte
		for _, code := range d.Text {
			text = append(text, words[code-firstToken]...)
		}
		s := span{shorten(string(text), 2*keptAround), false}
		if d.Type != diffmatchpatch.DiffEqual {
			s = span{shorten(string(text), maxChanged), true}
		}
		if d.Type != diffmatchpatch.DiffInsert {
			aSpans = append(aSpans, s)
		}
		if d.Type != diffmatchpatch.DiffDelete {
			bSpans = append(bSpans, s)
		}
	}
	return aSpans, bSpans
}

// shorten drops the middle of a text longer than limit.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit/2]) + " … " + string(runes[len(runes)-limit/2:])
}
