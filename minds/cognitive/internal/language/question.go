package language

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	causal  = set("why cause causes caused causing reason reasons explain explains explanation because")
	persons = set("i me you we us he him she her they them")

	placePrepositions = set(`in on at to into onto under over above below beneath behind beside between by near next
		inside outside within from through across along around opposite towards against among`)
	placeWords = set(`here there home away upstairs downstairs inside outside indoors outdoors abroad nearby overhead
		underground aboard ashore north south east west`)
	// conditions follow a preposition of place without naming one.
	conditions = set("fire danger trouble use order time duty hold standby progress stock charge risk")

	timeWords = set(`today tomorrow yesterday tonight noon midday midnight dawn dusk sunrise sunset morning afternoon evening night
		monday tuesday wednesday thursday friday saturday sunday weekend spring summer autumn winter
		january february march april june july august september october november december
		second seconds minute minutes hour hours day days week weeks month months year years hourly daily weekly monthly`)
	timeLinks = set("now soon ago after before during until when while once since")
	clock     = regexp.MustCompile(`^(\d\d?:\d\d.*|\d\d?(am|pm)|\d{4}-\d\d-\d\d.*)$`)

	numberWords = set(`no none zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
		sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million
		dozen half few several many much some all enough free`)
	reasonLinks = set("because since due so as to for cause causes caused reason")
)

func hasAny(words []string, among map[string]bool) bool {
	return slices.ContainsFunc(words, func(word string) bool { return among[word] })
}

// AsksForCause reports whether a guess at a cause could answer a question.
func AsksForCause(question string) bool {
	words := Words(question)
	return hasAny(words, causal) || follows(words, "how", "come")
}

// Supplies reports whether a statement has the sort of thing that a question asks
// for: someone, a place, a time, a number or a reason. Any statement may suit other questions.
func Supplies(statement, question string) bool {
	asked, words := Words(question), Words(statement)
	first := slices.IndexFunc(asked, func(word string) bool { return questionWords[word] })
	switch {
	case first < 0:
		return true
	case asked[first] == "where":
		return namesPlace(words, Stems(question))
	case asked[first] == "who":
		return namesMore(Words(withoutLabel(statement)), Stems(question))
	case asked[first] == "when" || follows(asked, "what", "time"):
		return namesTime(words)
	case asked[first] == "why":
		return hasAny(words, reasonLinks)
	case follows(asked, "how", "many") || follows(asked, "how", "much"):
		return slices.ContainsFunc(words, func(word string) bool { return isNumber(word) && !slices.Contains(asked, word) })
	}
	return true
}

// Topic returns the stems of a question that its answer would repeat.
func Topic(question string) []string {
	words := Words(question)
	for _, opening := range [][2]string{{"how", "many"}, {"how", "much"}, {"what", "time"}} {
		if follows(words, opening[0], opening[1]) {
			words = slices.DeleteFunc(words, func(word string) bool { return word == opening[1] })
		}
	}
	return Stems(strings.Join(words, " "))
}

func follows(words []string, first, second string) bool {
	i := slices.Index(words, first)
	return i >= 0 && i+1 < len(words) && words[i+1] == second
}

func isNumber(word string) bool {
	tens, _, _ := strings.Cut(word, "-")
	return numberWords[tens] || strings.IndexFunc(strings.TrimPrefix(word, "-"), unicode.IsDigit) == 0
}

func isTime(word string) bool { return timeWords[word] || clock.MatchString(word) }

// namesMore reports whether a statement has anyone in it whom the question has not.
func namesMore(words, asked []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return persons[word] || !isGrammar(word) && !slices.Contains(asked, Stem(word))
	})
}

func namesTime(words []string) bool {
	for i, word := range words {
		dated := i > 0 && slices.Contains([]string{"at", "in", "on", "by"}, words[i-1]) && (isNumber(word) || word == "may")
		if dated || isTime(word) || timeLinks[word] {
			return true
		}
	}
	return false
}

// namesPlace looks for a place other than the thing asked about: that the key is
// in the shed does not say where the shed is.
func namesPlace(words, asked []string) bool {
	covered := func(words []string) float64 { return Coverage(asked, Stems(strings.Join(words, " "))) }
	for i, word := range words {
		if placeWords[word] && i > 0 && !slices.Contains(asked, Stem(word)) {
			return true
		}
		if !placePrepositions[word] {
			continue
		}
		end := i + 1
		for end < len(words) && !placePrepositions[words[end]] && !copulas[words[end]] && words[end] != "of" {
			end++
		}
		if isPlace(words[i+1:end]) && covered(slices.Concat(words[:i], words[end:])) == covered(words) {
			return true
		}
	}
	return false
}

func isPlace(phrase []string) bool {
	content := slices.DeleteFunc(slices.Clone(phrase), isGrammar)
	return len(content) > 0 && !conditions[phrase[0]] && !isTime(content[0])
}
