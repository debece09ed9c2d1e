package language

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Reading is what a text amounts to.
type Reading struct {
	Claims    []string
	Questions []string
	Requests  []string
	Entities  []string
	Urgency   float64
}

var (
	sentenceEnd = regexp.MustCompile(`[.!?]+["”')]*\s+|[。！？\n]+`)
	// preamble is what may open a sentence without being part of it. Its "no" denies nothing.
	preamble    = regexp.MustCompile(`(?i)^((no|yes|well|actually|ok|okay|hi|hello|sorry|correction|by the way)[,:]\s+|(please )?(remember|note)( that|:)\s+)+`)
	conjunction = regexp.MustCompile(`(?i),? (and|but) |; `)
	pleasantry  = set("hello hi hey thanks thank ok okay bye goodbye yes good morning evening")
	pronouns    = set("it he she they")
)

// Sentences splits a text, leaving each sentence its closing mark.
func Sentences(text string) (sentences []string) {
	start := 0
	for _, end := range append(sentenceEnd.FindAllStringIndex(text, -1), []int{0, len(text)}) {
		if sentence := strings.TrimSpace(text[start:end[1]]); len(Words(sentence)) > 0 {
			sentences = append(sentences, sentence)
		}
		start = end[1]
	}
	return sentences
}

// Clauses are a text's sentences without their preambles. A statement is also cut
// at its conjunctions, if every part then has a subject and a linking verb.
func Clauses(text string) (clauses []string) {
	incomplete := func(part string) bool {
		return slices.IndexFunc(Words(part), func(word string) bool { return copulas[word] }) < 1
	}
	for _, sentence := range Sentences(text) {
		if rest := preamble.ReplaceAllString(sentence, ""); len(Words(rest)) > 0 {
			sentence = rest
		}
		parts, opening := conjunction.Split(sentence, -1), Words(sentence)[0]
		if strings.Contains(sentence, "?") || opening == "if" || slices.ContainsFunc(parts, incomplete) {
			parts = []string{sentence}
		}
		clauses = append(clauses, parts...)
	}
	return clauses
}

// Read sorts a text's sentences. One that starts with any of verbs is a request.
// A pronoun in the subject's place stands for the last subject, at first focus.
func Read(text, focus string, verbs []string) Reading {
	r := Reading{Urgency: Urgency(text)}
	for _, sentence := range Clauses(text) {
		sentence = resolve(sentence, focus)
		words := Words(sentence)
		switch {
		case isRequest(words, verbs):
			r.Requests = append(r.Requests, sentence)
		case isQuestion(sentence, words):
			r.Questions = append(r.Questions, sentence)
		case len(words) > 1 && slices.ContainsFunc(Content(sentence), func(word string) bool { return !pleasantry[word] }):
			r.Claims = append(r.Claims, sentence)
			if subject := Subject(sentence); subject != "" {
				focus, r.Entities = subject, append(r.Entities, subject)
			}
		}
		r.Entities = append(r.Entities, names(sentence)...)
	}
	return r
}

func resolve(sentence, focus string) string {
	fields := strings.Fields(sentence)
	at := 0
	if len(fields) > 1 && IsYesOrNo(sentence) {
		at = 1
	}
	if focus == "" || !pronouns[strings.ToLower(fields[at])] {
		return sentence
	}
	fields[at] = focus
	return strings.Join(fields, " ")
}

func isRequest(words, verbs []string) bool {
	if slices.Contains(words[:min(len(words), 3)], "tell") {
		return false
	}
	opening := strings.Join(words[:min(len(words), 2)], " ")
	return words[0] == "please" || words[0] == "never" || slices.Contains(verbs, words[0]) && !slices.ContainsFunc(words, func(word string) bool { return copulas[word] }) ||
		slices.Contains([]string{"do not", "could you", "would you"}, opening) || opening == "can you" && len(words) > 2 && slices.Contains(verbs, words[2])
}

func isQuestion(sentence string, words []string) bool {
	if strings.ContainsAny(sentence, "?？") || slices.Contains(words[:min(len(words), 2)], "tell") {
		return true
	}
	return !strings.HasSuffix(sentence, ".") && (questionWords[words[0]] || IsYesOrNo(sentence))
}

// IsYesOrNo reports whether a question opens as one that yes or no would answer.
func IsYesOrNo(question string) bool {
	words := Words(question)
	return len(words) > 0 && (copulas[words[0]] || auxiliaries[words[0]]) && !slices.Contains(words, "about") &&
		!slices.ContainsFunc(words, func(word string) bool { return questionWords[word] })
}

// Subject returns what a statement is about, as written: the words before its
// linking verb, or else up to its first content word.
func Subject(statement string) string {
	const longest = 4
	fields := strings.Fields(statement)
	end := slices.IndexFunc(fields, func(field string) bool {
		words := Words(field)
		return len(words) > 0 && (copulas[words[0]] || auxiliaries[words[0]])
	})
	if end <= 0 || end > longest {
		end = 1 + slices.IndexFunc(fields, func(field string) bool { return !articles[strings.ToLower(field)] })
	}
	subject := strings.TrimRight(strings.Join(fields[:end], " "), ",.:;!")
	if len(Content(subject)) == 0 {
		return ""
	}
	return subject
}

// names are the capitalised words after the first.
func names(sentence string) (found []string) {
	for _, field := range strings.Fields(sentence)[1:] {
		if unicode.IsUpper([]rune(field)[0]) && len(Content(field)) > 0 {
			found = append(found, strings.TrimRightFunc(field, unicode.IsPunct))
		}
	}
	return found
}
