package language

import (
	"slices"
	"strconv"
	"strings"
)

// Proposition is what a statement asserts or a yes-or-no question asks.
type Proposition struct {
	// Core is the same for a statement, its denial and the question about it.
	Core    string
	Negated bool
	// Slot, if set, is shared by propositions of which only one can hold.
	Slot string
	// Changeable says that a new value in the slot is news, not a contradiction.
	Changeable bool
	// Manner, which only Gist sets, keeps having, being, doing and what might be apart.
	Manner string
}

// complements maps a word to the one that it denies.
var complements = map[string]string{
	"closed": "open", "shut": "open", "off": "on", "down": "up", "unlocked": "locked", "false": "true", "dead": "alive",
	"offline": "online", "disabled": "enabled", "absent": "present", "unsafe": "safe", "unhealthy": "healthy", "stopped": "running",
	"unavailable": "available", "invalid": "valid", "unreachable": "reachable", "inactive": "active", "asleep": "awake", "wrong": "right",
}

// scales maps words that exclude each other, though both may be false, to their scale.
var scales = map[string]string{
	"hot": "heat", "cold": "heat", "full": "fill", "empty": "fill", "high": "height", "low": "height", "wet": "damp", "dry": "damp",
	"fast": "speed", "slow": "speed", "clear": "sky", "cloudy": "sky", "good": "worth", "bad": "worth", "early": "time", "late": "time",
}

// Parse reads one sentence as a proposition.
func Parse(sentence string) Proposition { return proposition(declaredWords(sentence), Stem) }

// declaredWords knows that "Isn't it closed?" asks the same as "Is it closed?".
func declaredWords(sentence string) []string {
	words := Words(sentence)
	if len(words) > 1 && words[1] == "not" && IsYesOrNo(sentence) {
		return slices.Delete(words, 1, 2)
	}
	return words
}

func proposition(words []string, stem func(string) string) (p Proposition) {
	var core []string
	tense, linked := "", false
	stemmed := func(words []string) string {
		stems := make([]string, len(words))
		for i, word := range words {
			stems[i] = stem(word)
		}
		return strings.Join(stems, " ")
	}
	for _, word := range words {
		switch {
		case word == "was" || word == "were":
			tense, linked = "was ", true
		case copulas[word]:
			linked = true
		case word == "will" || word == "can" || word == "should" || word == "must" || word == "may":
			tense = word + " "
		case negations[word]:
			p.Negated = !p.Negated
		case word == "has" || word == "had":
			core = append(core, "have")
		case !articles[word] && !fillers[word] && word != "do" && word != "does" && word != "did":
			core = append(core, word)
		}
	}
	if last := len(core) - 1; linked && last > 0 {
		if denied, ok := complements[core[last]]; ok {
			core[last], p.Negated = denied, !p.Negated
		}
		_, notNumber := strconv.ParseFloat(core[last], 64)
		place := slices.IndexFunc(core[:last], func(word string) bool { return word == "in" || word == "at" })
		switch {
		case scales[core[last]] != "":
			p.Slot = tense + stemmed(core[:last]) + "/" + scales[core[last]]
		case notNumber == nil:
			p.Slot, p.Changeable = tense+stemmed(core[:last])+"/number", true
		case place > 0 && tense == "":
			// To be at a place and to be in it are not rivals.
			p.Slot, p.Changeable, core[place] = stemmed(core[:place])+"/place", true, "in"
		}
	}
	p.Core = tense + stemmed(core)
	return p
}

// Agrees reports whether two propositions say the same.
func (p Proposition) Agrees(q Proposition) bool {
	return p.Core == q.Core && p.Manner == q.Manner && p.Negated == q.Negated
}

// Excludes reports whether two propositions cannot both hold.
func (p Proposition) Excludes(q Proposition) bool {
	if p.Manner != q.Manner {
		return false
	}
	if p.Core == q.Core {
		return p.Negated != q.Negated
	}
	return p.Slot != "" && p.Slot == q.Slot && !p.Negated && !q.Negated
}

// Forbids reports whether a request opens with a negation, as "Please do not…" does.
func Forbids(request string) bool {
	for _, word := range Words(request) {
		if negations[word] || !isGrammar(word) {
			return negations[word]
		}
	}
	return false
}

// Denies reports whether a sentence has an odd number of negations.
func Denies(sentence string) (denies bool) {
	for _, word := range Words(sentence) {
		denies = denies != negations[word]
	}
	return denies
}
