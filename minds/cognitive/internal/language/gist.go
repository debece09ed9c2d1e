package language

import (
	"slices"
	"strings"
)

var (
	// labels announce a statement, as in "Alarm: the dome is stuck", and are no part of it.
	labels  = set("alarm alert warning error urgent emergency attention notice update status news info fyi")
	haves   = set("has have had ve")
	modals  = set("could would might shall")
	recency = set("yet just recently finally")
	owners  = set("a an the my your our his her its their some no")

	// states maps a verb to the state that it leaves its subject in.
	states = map[string]string{
		"clos": "closed", "shut": "shut", "open": "open", "stop": "stopped",
		"lock": "locked", "unlock": "unlocked", "enabl": "enabled", "disabl": "disabled",
	}

	// irregular maps the past forms of common verbs to their plain form.
	irregular = func() map[string]string {
		const verbs = `begin began begun, blow blew blown, break broke broken, bring brought, build built, buy bought,
			catch caught, come came come, cut cut, die died, drive drove driven, eat ate eaten, fall fell fallen, find found,
			fly flew flown, forget forgot forgotten, freeze froze frozen, get got, give gave given, go went gone, leave left,
			lose lost, make made, meet met, pay paid, put put, ring rang rung, rise rose risen, run ran, see saw seen, sell sold,
			send sent, shut shut, sink sank sunk, steal stole stolen, take took taken, use used, win won, write wrote written`
		plain := map[string]string{}
		for verb := range strings.SplitSeq(verbs, ",") {
			forms := strings.Fields(verb)
			for _, form := range forms[1:] {
				plain[form] = forms[0]
			}
		}
		return plain
	}()
)

// Gist reads a sentence more freely than Parse, so that a question meets its
// answer wherever the auxiliary stands and whichever past form the verb has.
// It is for answering. Parse alone says which beliefs are one and which are rivals.
func Gist(sentence string) Proposition {
	var words, manner []string
	all := declaredWords(withoutLabel(sentence))
	past := slices.Contains(all, "did") || hasPastForm(all)
	for _, word := range all {
		switch {
		case modals[word]:
			manner = append(manner, word)
		case haves[word] && !hasPastForm(all):
			manner = append(manner, "have")
		case word == "had":
			manner = append(manner, word)
		case !haves[word] && !recency[word]:
			words = append(words, word)
		}
	}
	if last := len(words) - 1; last > 0 && past && !hasCopula(words) && states[root(words[last])] != "" {
		words = slices.Concat(words[:last], []string{"is", states[root(words[last])]})
	}
	// What has eaten has not been eaten.
	if hasCopula(words) {
		manner = append(manner, "be")
	}
	p := proposition(words, root)
	p.Manner = strings.Join(manner, " ")
	return p
}

func withoutLabel(sentence string) string {
	if label, rest, found := strings.Cut(sentence, ": "); found && labels[strings.ToLower(strings.TrimSpace(label))] {
		return rest
	}
	return sentence
}

func hasCopula(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return copulas[word] })
}

// hasPastForm leaves out one that describes a noun, as in "a locked box".
func hasPastForm(words []string) bool {
	for i, word := range words {
		past := irregular[word] != "" || strings.HasSuffix(word, "ed") && Stem(word) != word
		if past && i > 0 && !owners[words[i-1]] {
			return true
		}
	}
	return false
}

// root goes beyond Stem, so that "stop" meets "stopped", "carry" "carried" and "leave" "left".
func root(word string) string {
	if plain, found := irregular[word]; found {
		word = plain
	}
	stem := Stem(word)
	switch last := len(stem) - 1; {
	case last < 2:
		return stem
	case stem != word && stem[last] == 'i':
		return stem[:last] + "y"
	case last > 2 && stem[last] == stem[last-1] && strings.IndexByte("bdgmnprt", stem[last]) >= 0:
		return stem[:last]
	}
	return stem
}
