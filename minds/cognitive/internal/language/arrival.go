package language

import (
	"regexp"
	"slices"
)

var (
	arrival = regexp.MustCompile(`(?i)^(.+?) (?:has |have |just )*` +
		`(?:went|gone|came|come|moved|returned|walked|ran|drove|driven|flew|flown|rode|travell?ed|arrived)` +
		`(?: back| over| up| down)? (?:to|into|at|in) the ([\pL\pN -]+)[.!]*$`)
	// remote words put an arrival in doubt, or too long ago to tell where someone is.
	remote = set("if unless maybe perhaps almost nearly nobody once yesterday earlier last ago twice")
)

// Whereabouts reads "Ann drove to the old mill" as "Ann is in the old mill."
// It is the one inference that the rules draw.
func Whereabouts(statement string) (string, bool) {
	const longest = 3
	match := arrival.FindStringSubmatch(statement)
	if match == nil {
		return "", false
	}
	who, where := Words(match[1]), Words(match[2])
	if len(who) > 0 && articles[who[0]] {
		who = who[1:]
	}
	isName := func(words []string) bool {
		return len(words) > 0 && len(words) <= longest && !slices.ContainsFunc(words, func(word string) bool { return isGrammar(word) || remote[word] })
	}
	return match[1] + " is in the " + match[2] + ".", isName(who) && isName(where)
}
