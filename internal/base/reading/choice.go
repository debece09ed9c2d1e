package reading

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// How firmly a reply puts a letter forward.
const (
	// passing is a letter inside a phrase, as in "vitamin C".
	passing = iota
	bare
	// labelled is written as an option is: "(B)", "**B**", "B. Lisbon", "option B".
	labelled
	// declared is given as the answer.
	declared
	// alone has a line to itself, which declares it too.
	alone
)

// window is how many bytes on each side of a letter decide what it is.
const window = 60

type mention struct {
	letter   string
	firmness int
	rejected bool
	// joined says that it continues a list, as B does in "A or B".
	joined bool
}

type choicePatterns struct {
	markup, declaring, supposing, confirming, denying, refuting, labelling, leading, verb, joining, listed *regexp.Regexp
}

var phrases = sync.OnceValue(func() choicePatterns {
	const (
		opening = `[\s"'(\[{*]*`
		closing = `[)\]}"'*]*`
		option  = `(?:(?:the )?(?:option|choice|letter|answer) )?`
		adverb  = `(?:(?:clearly|therefore|thus|probably|definitely|likely|most|actually|indeed|then|also|either|both) )*`
		answer  = `(?:answers?|choice|option|letter|respuesta|réponse|antwort|resposta|risposta|ответ|答案|答え|正解|정답|답)`
		being   = `(?: (?:is|are|was|(?:would|should|must|will|has to|seems to|appears to) be|es|est|ist|é|è)\b|'s|是|为|為|は|은|는)`
	)
	compile := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }
	return choicePatterns{
		markup: compile("\\\\(?:text(?:bf)?|math(?:rm|bf))|\\\\[()\\[\\]]|[`$]|__"),
		declaring: compile(`(?:` + answer + `(?: (?:to|for) (?:the|this|your) question| here| correcta)?["*]*(?:` + being + `\**:?| ?[:=>]| -)` +
			`|\b(?:i|we)(?:'d|'ll| would| will)? (?:choose|pick|select|go with)|\\boxed|\b(?:no|wait|actually|correction)[,:.] (?:wait, )?(?:it's|it is)?|选择?)` +
			opening + adverb + option + opening + `$`),
		supposing:  compile(`\b(?:if|whether|unless|suppose|(?:might|may|could) (?:think|say|assume)(?: that)?) the (?:\w+ )?answer is` + opening + `$`),
		confirming: compile(`^` + closing + ` (?:is|seems|looks|must be|would be) ` + adverb + `(?:correct|right\b|(?:the|my) (?:\w+ )?(?:correct|right|best|answer))`),
		denying: compile(`(?:\b(?:not|never|neither|nor|rather than|instead of|unlike|rules? out|ruling out|eliminat\w+|exclud\w+|(?:cannot|can't) be)` +
			`|(?:is|are|was)n't|(?:not|n't) think (?:it's|it is|the answer is)|\b(?:wrong|incorrect) (?:answer|option|choice) is|不是)` + opening + option + opening + `$`),
		refuting: compile(`^` + closing + `(?: (?:is|are|was|seems) ` + adverb + `(?:wrong|incorrect|false|not\b|ruled out|out\b)` +
			`| (?:isn't|aren't|cannot|can't|doesn't|does not|fails)\b|\? no\b)`),
		labelling: compile(`\b(?:options?|choice|letter|answer) ` + opening + `$`),
		leading: compile(`(?:^|[^\pL\pN ]|[\p{Han}\p{Hiragana}\p{Hangul}]|'s|\b(?:is|be|so|thus|hence|therefore|probably|maybe|perhaps|definitely|clearly|likely` +
			`|think|say|guess|with|choose|pick|select|either|both|between|but|not|than))\s*$`),
		verb:    compile(`^ (?:is|was|and|or|nor|because|since|as|but|seems|fits|would|which|for|it is)\b`),
		joining: compile(`^` + closing + `(?:\s*[,/&、]\s*|,? (?:or|and|nor|and/or)(?: maybe| possibly| perhaps)? |\s*(?:或者?|和|か)\s*)` + option + `["'(\[{*]*$`),
		listed:  compile(`(?:^|\n)[\s#>*-]*$`),
	}
})

// Choices returns the option letters, in upper case, that a reply settles on.
// There are several when it leaves them open.
func Choices(reply string) []string {
	mentions := findMentions(phrases().markup.ReplaceAllString(Plain(reply), ""))
	// The last declaration holds unless the reply goes back on it.
	for i, m := range slices.Backward(mentions) {
		if m.firmness < declared || m.rejected {
			continue
		}
		if !slices.ContainsFunc(mentions[i:], func(later mention) bool { return later.rejected && later.letter == m.letter }) {
			return standing(listAround(mentions, i), passing)
		}
		mentions = mentions[i:]
		break
	}
	if letters := standing(mentions, labelled); len(letters) > 0 {
		return letters
	}
	return standing(mentions, bare)
}

func listAround(mentions []mention, i int) []mention {
	start, end := i, i+1
	for start > 0 && mentions[start].joined {
		start--
	}
	for end < len(mentions) && mentions[end].joined {
		end++
	}
	return mentions[start:end]
}

// standing lists the letters that are put forward at least so firmly, or listed with one that is, and not then rejected.
func standing(mentions []mention, firmness int) (letters []string) {
	for i := 0; i < len(mentions); {
		list := listAround(mentions[i:], 0)
		i += len(list)
		isFirm := slices.ContainsFunc(list, func(m mention) bool { return m.firmness >= firmness })
		for _, m := range list {
			switch {
			case m.rejected:
				letters = slices.DeleteFunc(letters, func(letter string) bool { return letter == m.letter })
			case isFirm && !slices.Contains(letters, m.letter):
				letters = append(letters, m.letter)
			}
		}
	}
	return letters
}

func findMentions(text string) (mentions []mention) {
	previousEnd := -window
	for i := range len(text) {
		before, after := tail(text[:i], window), text[i+1:min(i+1+window, len(text))]
		letter := rune(text[i])
		if letter > unicode.MaxASCII || !unicode.IsLetter(letter) || !standsAlone(before, after) {
			continue
		}
		m := mention{letter: string(unicode.ToUpper(letter)), firmness: firmnessOf(before, after)}
		m.joined = i-previousEnd < window && continuesList(mentions[len(mentions)-1], text[previousEnd:i], m)
		if isOrdinaryWord(letter, m, before, after) {
			continue
		}
		m.rejected = phrases().denying.MatchString(before) || phrases().refuting.MatchString(after)
		// "Not A or B" rejects both, and "not A, B" only the first.
		if m.joined && mentions[len(mentions)-1].rejected && strings.Contains(text[previousEnd:i], "or ") {
			m.rejected = true
		}
		mentions = append(mentions, m)
		previousEnd = i + 1
	}
	return mentions
}

func continuesList(previous mention, between string, next mention) bool {
	if previous.firmness == alone && next.firmness == alone {
		return strings.Count(between, "\n") == 1
	}
	return phrases().joining.MatchString(between)
}

// standsAlone is false for a letter of a word, and for those of "I'm", "U.S.", "°C", "C++" and "X-ray".
func standsAlone(before, after string) bool {
	left, right := lastRune(before), firstRune(after)
	if joinsWords(left) || joinsWords(right) || strings.ContainsRune(`°\_^`, left) || strings.ContainsRune("+#_^(", right) {
		return false
	}
	joinedLeft := strings.ContainsRune("'-", left) && joinsWords(lastRune(before[:len(before)-1]))
	joinedRight := strings.ContainsRune("'-.", right) && joinsWords(firstRune(after[1:]))
	abbreviated := left == '.' && len(before) >= 2 && joinsWords(lastRune(before[:len(before)-1])) && !joinsWords(lastRune(before[:len(before)-2]))
	return !joinedLeft && !joinedRight && !abbreviated
}

func firmnessOf(before, after string) int {
	p := phrases()
	const wrapping = " \t\r*\"'()[]{}.:!#>-。"
	lineBefore := before[strings.LastIndexByte(before, '\n')+1:]
	lineAfter, _, _ := strings.Cut(after, "\n")
	switch {
	case p.supposing.MatchString(before):
		return passing
	case p.declaring.MatchString(before), p.confirming.MatchString(after):
		return declared
	case strings.Trim(lineBefore+lineAfter, wrapping) == "" && !strings.Contains(lineAfter, ":"):
		return alone
	case p.labelling.MatchString(before), strings.HasPrefix(after, ")"), strings.HasPrefix(after, "]"):
		return labelled
	case strings.HasSuffix(before, "**") && strings.ContainsRune("*.:", firstRune(after)):
		return labelled
	case p.listed.MatchString(before) && (strings.ContainsRune(".:", firstRune(after)) || strings.HasPrefix(after, " - ")):
		return labelled
	case p.leading.MatchString(before):
		return bare
	}
	return passing
}

// isOrdinaryWord tells an article, a pronoun or a variable from an option.
func isOrdinaryWord(letter rune, m mention, before, after string) bool {
	wordFollows := strings.HasPrefix(after, " ") && joinsWords(firstRune(after[1:]))
	switch {
	case letter == 'I':
		return wordFollows && !strings.HasPrefix(after, " is ")
	case letter == 'A' && phrases().labelling.MatchString(before):
		return false
	case letter == 'A':
		return wordFollows && !phrases().verb.MatchString(after) && !isMidSentence(before)
	case unicode.IsLower(letter):
		return m.firmness < labelled && !m.joined || wordFollows && (letter == 'i' || !phrases().verb.MatchString(after))
	}
	return false
}

// isMidSentence is true where the article would be in lower case.
func isMidSentence(before string) bool {
	r := lastRune(strings.TrimRight(before, " "))
	return unicode.IsLower(r) || r == ','
}
