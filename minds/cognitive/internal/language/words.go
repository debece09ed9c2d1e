// Package language holds the rules by which the cognitive mind reads plain
// English without a model. They know grammar words and a few opposites, and
// nothing about any subject.
package language

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/canon"
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	articles      = set("a an the")
	copulas       = set("is are am was were be been")
	auxiliaries   = set("do does did has have had can could will would should may must")
	negations     = set("not never no")
	questionWords = set("what where when who whom whose why which how")
	fillers       = set("now still currently really actually also again already longer please")
	otherGrammar  = set(`i me my you your we us our it its he him his she her they them their this that these those there here
		of to in on at by for from with about as into and or but if so then than know tell anything something s`)

	contractions = strings.NewReplacer("can't", "can not", "cannot", "can not", "won't", "will not", "n't", " not", "'re", " are", "i'm", "i am",
		"it's", "it is", "that's", "that is", "what's", "what is", "where's", "where is", "who's", "who is", "'s", "")
)

// Words splits text into lower-case words, with contractions spelled out.
// Numbers keep their sign and decimals, and names such as db-3 stay whole.
func Words(text string) []string {
	text = strings.ToLower(text)
	if strings.ContainsAny(text, "'’") || strings.Contains(text, "cannot") {
		text = contractions.Replace(strings.ReplaceAll(text, "’", "'"))
	}
	words, start := make([]string, 0, 12), -1
	for i, r := range text {
		inside := isWordPart(r)
		if r == '-' || r == '.' || r == ':' {
			before, _ := utf8.DecodeLastRuneInString(text[:i])
			after, _ := utf8.DecodeRuneInString(text[i+1:])
			inside = isWordPart(before) && isWordPart(after) || r == '-' && unicode.IsDigit(after)
		}
		switch {
		case inside && start < 0:
			start = i
		case !inside && start >= 0:
			words, start = append(words, text[start:i]), -1
		}
	}
	if start >= 0 {
		words = append(words, text[start:])
	}
	return words
}

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// Key names a text whatever its case and punctuation.
func Key(text string) string {
	key := strings.Join(Words(text), " ")
	if key == "" {
		key = strings.TrimSpace(text)
	}
	if short := Clip(key); short != key {
		return short + canon.Digest(key)
	}
	return key
}

// Clip shortens a text to the length of a summary.
func Clip(text string) string {
	const limit = 200
	count := 0
	for i := range text {
		if count++; count > limit {
			return text[:i] + "…"
		}
	}
	return text
}

// Stem drops the commonest English endings, so that "closes" meets "closed".
func Stem(word string) string {
	for _, ending := range []string{"ing", "ed", "s"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) >= 3 && (ending != "s" || !strings.HasSuffix(stem, "s")) {
			word = stem
			break
		}
	}
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "e")
	}
	return word
}

var grammar = func() map[string]bool {
	all := map[string]bool{}
	for _, words := range []map[string]bool{articles, copulas, auxiliaries, negations, questionWords, fillers, otherGrammar} {
		maps.Copy(all, words)
	}
	return all
}()

func isGrammar(word string) bool { return grammar[word] }

// Content returns the words of a text that carry its meaning, in order.
func Content(text string) []string { return slices.DeleteFunc(Words(text), isGrammar) }

// Stems returns the distinct stems of a text's content words, sorted.
func Stems(text string) []string {
	stems := Content(text)
	for i, word := range stems {
		stems[i] = Stem(word)
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

// Coverage is the share of the stems in part that are also in whole.
func Coverage(part, whole []string) float64 {
	shared := 0.0
	for _, stem := range part {
		if _, found := slices.BinarySearch(whole, stem); found {
			shared++
		}
	}
	return shared / float64(max(len(part), 1))
}

// Overlap is the share of the smaller set of stems that is also in the larger.
func Overlap(a, b []string) float64 { return max(Coverage(a, b), Coverage(b, a)) }

var alarms = map[float64]map[string]bool{
	0.9: set("outage emergency fire critical urgent alarm danger breach crash crashed"),
	0.6: set("fail fails failed failing failure error errors broken warning leak leaking overheating timeout unreachable storm"),
}

// Urgency rates a text from 0.2 to 0.9 by its most alarming word.
func Urgency(text string) float64 {
	urgency := 0.2
	for _, word := range Words(text) {
		for level, words := range alarms {
			if words[word] {
				urgency = max(urgency, level)
			}
		}
	}
	return urgency
}
