// Package reading reads a model's reply as a person would: its words, its last
// number, the option that it chooses. Every reader takes time in proportion to the text.
package reading

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// plainMark gives each kind of space, apostrophe and quotation mark one spelling, and drops what cannot be seen.
func plainMark(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsSpace(r):
		return ' '
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	case strings.ContainsRune("‘’‚‛ʼ´′‹›", r):
		return '\''
	case strings.ContainsRune("“”„‟″«»「」『』", r):
		return '"'
	}
	return r
}

// plainDash leaves the em dash alone: it joins clauses, and is never a minus.
func plainDash(r rune) rune {
	if strings.ContainsRune("‐‑‒–−﹣", r) {
		return '-'
	}
	return r
}

// Plain removes the differences of typography from a text. Letter case and lines stay.
func Plain(text string) string {
	if isASCII(text) {
		return text
	}
	text = width.Fold.String(text)
	text = strings.Map(func(r rune) rune { return plainDash(plainMark(r)) }, text)
	return norm.NFC.String(strings.ReplaceAll(text, "…", "..."))
}

// Fold is Plain without letter case, and with one space between words.
func Fold(text string) string {
	if isASCII(text) {
		text = strings.ToLower(text)
	} else {
		text = norm.NFC.String(cases.Fold().String(Plain(text)))
	}
	return strings.Join(strings.Fields(text), " ")
}

// IsBlank reports whether a reader sees nothing in a text.
func IsBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && plainMark(r) >= 0 })
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

// PlainPattern is Plain for a regular expression. It changes nothing into a character that has a meaning there.
func PlainPattern(pattern string) string {
	return norm.NFC.String(strings.Map(plainMark, pattern))
}
