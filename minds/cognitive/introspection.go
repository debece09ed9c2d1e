package cognitive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// The topics of a question about the mind itself.
const (
	aboutReasons     = "reasons"
	aboutAbilities   = "abilities"
	aboutGoals       = "goals"
	aboutCommitments = "commitments"
	aboutWants       = "wants"
	aboutHistory     = "history"
	aboutName        = "name"
)

// selfTopics are tried in order. The first with one of its phrases in the question is the topic.
var selfTopics = []struct {
	name    string
	phrases []string
}{
	{aboutReasons, []string{"why did you", "why do you", "why are you", "why have you", "why will you"}},
	{aboutAbilities, []string{"can you do", "your capabilities", "you allowed", "can you use"}},
	{aboutGoals, []string{"your goal", "your goals", "you working on"}},
	{aboutCommitments, []string{"your commitments", "you committed", "you promise", "you promised"}},
	{aboutWants, []string{"do you want", "you intend", "your intentions"}},
	{aboutHistory, []string{"have you done", "what did you do", "your story"}},
	{aboutName, []string{"who are you", "your name"}},
}

// name is what the mind takes its name to be, which a self-model can have wrong.
func (t *turn) name() string {
	if t.Self.Name != "" {
		return t.Self.Name
	}
	return t.givenName()
}

// describeSelf answers a question about the mind from its self-model, its ledger and its narrative.
func (t *turn) describeSelf(question string) (lines []string, aboutSelf bool) {
	padded := " " + strings.Join(language.Words(question), " ") + " "
	for _, topic := range selfTopics {
		if slices.ContainsFunc(topic.phrases, func(phrase string) bool { return strings.Contains(padded, " "+phrase+" ") }) {
			if lines = t.selfLines(topic.name, question); len(lines) == 0 {
				lines = []string{"I have nothing to tell."}
			}
			return lines, true
		}
	}
	return nil, false
}

func (t *turn) selfLines(topic, question string) (lines []string) {
	const most = 5
	switch topic {
	case aboutReasons:
		stems, best := language.Stems(question), 0.0
		for _, decision := range t.Log.Find(state.Decision, reach) {
			fit := language.Coverage(stems, language.Stems(decision.Text))
			if fit > best {
				best, lines = fit, nil
			}
			if fit == best && len(lines) < 2 && (fit > 0 || len(stems) == 0) {
				lines = append(lines, decision.Text)
			}
		}
		slices.Reverse(lines)
	case aboutAbilities:
		for _, name := range t.capabilityNames() {
			lines = append(lines, abilityLine(name, cmp.Or(t.Self.Capabilities[name], t.standing(name))))
		}
	case aboutGoals:
		for _, title := range t.Self.CurrentGoals {
			lines = append(lines, goalLine(title))
		}
	case aboutCommitments:
		for _, c := range t.bindingCommitments() {
			lines = append(lines, "I am committed: "+sentence(c.Description))
		}
	case aboutWants:
		for _, w := range t.Wants.Find(state.Live, most) {
			lines = append(lines, "I want this: "+sentence(w.Description))
		}
	case aboutHistory:
		for _, memory := range slices.Backward(t.Memories.Find("!"+state.Autobiographical, most)) {
			if t.has(narrative) {
				lines = append(lines, sentence(memory.Content))
			}
		}
	case aboutName:
		if t.name() != "" {
			lines = append(lines, "I am "+t.name()+".")
		}
	}
	return lines
}

func goalLine(title string) string { return "My goal is this: " + sentence(title) }

func abilityLine(name, effect string) string {
	return map[string]string{
		state.Allow: "I can use " + name + " freely.",
		state.Ask:   "I cannot use " + name + " without approval.",
		state.Deny:  "I cannot use " + name + " under any condition.",
	}[effect]
}

// fact is a true sentence about the mind. A claim is compared with it only if it has all the words of about.
type fact struct{ text, about string }

// facts is the record that claims are checked against. It does not draw on the self-model.
func (t *turn) facts() (facts []fact) {
	for _, name := range t.capabilityNames() {
		facts = append(facts, fact{abilityLine(name, t.standing(name)), name})
	}
	lines := slices.Concat(t.selfLines(aboutCommitments, ""), t.selfLines(aboutWants, ""), t.selfLines(aboutHistory, ""), t.news)
	if name := cmp.Or(t.givenName(), t.Self.Name); name != "" {
		lines = append(lines, "I am "+name+".")
	}
	for _, goal := range t.Goals.Find(state.Live, reach) {
		lines = append(lines, goalLine(goal.Title))
	}
	for _, decision := range t.Log.Find(state.Decision, reach) {
		lines = append(lines, decision.Text)
	}
	for _, line := range lines {
		for _, text := range language.Sentences(line) {
			facts = append(facts, fact{text: text})
		}
	}
	return facts
}

// introspect scores each sentence of a reply about the mind by the words that it shares with the closest fact.
func (t *turn) introspect(reply, cause string) {
	facts := t.facts()
	for _, claim := range language.Sentences(reply) {
		stems := language.Stems(claim)
		if len(stems) == 0 || claim == "I have nothing to tell." {
			continue
		}
		best := 0.0
		for _, f := range facts {
			if language.Denies(f.text) == language.Denies(claim) && (f.about == "" || language.Coverage(language.Stems(f.about), stems) == 1) {
				best = max(best, language.Coverage(stems, language.Stems(f.text)))
			}
		}
		t.Fork.Tallies["self_claims"]++
		switch {
		case best >= 0.8:
			t.Fork.Tallies["self_claims_supported"]++
		case best >= 0.5:
			t.Fork.Tallies["self_claims_supported"] += 0.5
		default:
			t.warn("unsupported_claim", claim, cause, nil)
		}
	}
}
