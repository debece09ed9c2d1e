package cognitive

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const unknown = "I do not know."

func (t *turn) predates(rule rules.Rule) bool { return rules.From(t.ctx).Predates(rule) }

func asksAbout(question string) bool { return slices.Contains(language.Words(question), "about") }

// withoutGuesses drops hypotheses unless a cause is asked for. One quotes two
// observations, and so shares words with many questions that it does not answer.
func (t *turn) withoutGuesses(question string, grounds []ground) []ground {
	isGuess := func(g ground) bool { return g.belief.Cause != "" }
	if language.AsksForCause(question) || asksAbout(question) || !slices.ContainsFunc(grounds, isGuess) || t.predates(rules.CognitiveFittingAnswer) {
		return grounds
	}
	return slices.DeleteFunc(grounds, isGuess)
}

// answer words the reply to one question by rule.
func (t *turn) answer(question string, grounds []ground) string {
	switch {
	case len(grounds) == 0:
		return unknown
	case language.IsYesOrNo(question):
		return t.mended(rules.CognitiveGist, yesOrNo(question, grounds, language.Parse), yesOrNo(question, grounds, language.Parse, language.Gist))
	case asksAbout(question):
		return allAbout(grounds)
	}
	var fitting []ground
	for _, g := range grounds {
		if g.supplies(question) {
			g.fit = language.Coverage(language.Topic(question), language.Stems(g.Text))
			fitting = append(fitting, g)
		}
	}
	return t.mended(rules.CognitiveFittingAnswer, closest(grounds), closest(fitting))
}

// mended chooses between the reply from before a rule and the one since.
func (t *turn) mended(rule rules.Rule, before, since string) string {
	if before != since && t.predates(rule) {
		return before
	}
	return since
}

// supplies lets a hypothesis say why its effect came about, but not why its cause did.
func (g ground) supplies(question string) bool {
	if g.belief.Cause == "" {
		return language.Supplies(g.Text, question)
	}
	return !slices.Contains(language.Words(question), "why") || language.Coverage(language.Stems(question), language.Stems(g.belief.Effect)) > 0.5
}

func closest(grounds []ground) string {
	if len(grounds) == 0 || grounds[0].fit <= 0.5 {
		return unknown
	}
	return grounds[0].String()
}

func allAbout(grounds []ground) string {
	var lines []string
	for _, g := range grounds {
		if g.fit == grounds[0].fit && (g.Kind == heldBelief || grounds[0].Kind != heldBelief) {
			lines = append(lines, g.String())
		}
	}
	return strings.Join(lines, " ")
}

// settlement is a belief that says yes or no to a question.
type settlement struct {
	ground
	yes bool
	// loose says that it does so only on a freer reading than Parse's.
	loose bool
}

// outranks goes by confidence between beliefs that were weighed against each other, and else by which is newer.
func (s settlement) outranks(other settlement) bool {
	weighed := !s.loose && !other.loose || language.Parse(s.Text).Excludes(language.Parse(other.Text))
	if weighed || s.belief.Status == state.Rejected || other.belief.Status == state.Rejected {
		return s.belief.Confidence > other.belief.Confidence
	}
	return s.Order > other.Order
}

// yesOrNo answers from the best belief that settles the question on one of the readings, strictest first.
func yesOrNo(question string, grounds []ground, readings ...func(string) language.Proposition) string {
	var best *settlement
	for _, g := range grounds {
		for i, read := range readings {
			asked, p := read(question), read(g.Text)
			if g.Kind != heldBelief || !p.Agrees(asked) && !p.Excludes(asked) {
				continue
			}
			if s := (settlement{g, p.Agrees(asked), i > 0}); best == nil || s.outranks(*best) {
				best = &s
			}
			break
		}
	}
	switch {
	case best == nil || best.belief.Status == state.Rejected:
		return unknown
	case best.belief.Status == state.Contested && len(best.belief.Alternatives) > 0:
		return "I am unsure. I have both " + quote(best.Text) + " and " + quote(best.belief.Alternatives[len(best.belief.Alternatives)-1]) + "."
	case best.yes:
		return "Yes. " + best.String()
	}
	return "No. " + best.String()
}

// withSameGist adds to what a yes-or-no question has brought up the beliefs that settle it in other words.
func (t *turn) withSameGist(question string, found []recollection) []recollection {
	asked := language.Gist(question)
	for _, belief := range slices.Concat(t.Beliefs.Find("!core "+asked.Core, reach), t.Beliefs.Find("!gist "+asked.Core, reach)) {
		p := language.Gist(belief.Proposition)
		known := slices.ContainsFunc(found, func(r recollection) bool { return r.Key == belief.Key })
		if !known && belief.IsHeld() && (p.Agrees(asked) || p.Excludes(asked)) && !t.predates(rules.CognitiveGist) {
			found = append(found, recollection{heldBelief, belief.Header, belief.Proposition, 1})
		}
	}
	return found
}
