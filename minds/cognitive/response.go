package cognitive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/internal/guard"
)

// exchange is a message that has been perceived and not yet answered.
type exchange struct {
	text    string
	reading language.Reading
	event   string
}

// ground is something in working memory that bears on a question.
type ground struct {
	state.Held
	belief state.Belief
	fit    float64
}

// proposeReply comes last, so that the reply can tell what came of the message.
func (t *turn) proposeReply() {
	if x := t.exchange; x != nil {
		t.exchange = nil
		t.propose(&thought{
			process: "respond", subject: "reply", summary: "reply to the user", causes: []string{x.event}, insistent: true,
			features: features{Salience: 0.8, Urgency: 0.5, Confidence: 0.8, OperatorPriority: fromUser.priority},
			effect:   func(cause string) error { return t.respond(x, cause) },
		})
	}
}

// respond decides what the reply rests on. The rules or a model then word it.
func (t *turn) respond(x *exchange, cause string) (err error) {
	var draft, notes []string
	causes, aboutSelf := []string{cause}, false
	for _, question := range x.reading.Questions {
		if lines, ok := t.describeSelf(question); ok {
			draft, notes, aboutSelf = append(draft, lines...), append(notes, lines...), true
			continue
		}
		grounds := t.withoutGuesses(question, t.groundsFor(question))
		for _, gap := range t.Self.KnowledgeGaps {
			if len(grounds) > 0 && language.Coverage(language.Stems(gap), language.Stems(question)) == 1 {
				draft, notes = append(draft, "I know little about "+gap+"."), append(notes, "I know little about "+gap+".")
				t.warn("self_model_mismatch", "I do know about "+gap, cause, func(string) { t.closeGaps(gap) })
			}
		}
		if !t.hasModel(roleRespond) {
			draft = append(draft, t.answer(question, grounds))
		}
		if len(grounds) == 0 {
			t.noteGap(language.Clip(strings.Join(language.Content(question), " ")))
		}
		slices.SortStableFunc(grounds, func(a, b ground) int { return cmp.Compare(a.Order, b.Order) })
		for _, g := range grounds {
			notes, causes = append(notes, g.String()), append(causes, g.Event)
		}
	}
	if !t.hasModel(roleRespond) {
		if err := t.acceptGranted(cause); err != nil {
			return err
		}
	}
	draft, notes = append(draft, t.news...), append(notes, t.news...)
	t.reply = cmp.Or(strings.Join(draft, " "), "Noted.")
	if t.hasModel(roleRespond) {
		if t.reply, err = t.word(x.text, notes); err != nil {
			return err
		}
		if err := t.followSelf(cause); err != nil {
			return err
		}
	}
	event := t.emit("replied", t.reply, fields{"grounds": append([]string{}, notes...)}, causes...)
	t.log(state.Message, "mind: "+t.reply, event)
	if aboutSelf {
		t.introspect(t.reply, event)
		t.auditSelf(event)
	}
	return nil
}

// groundsFor returns what working memory holds on a question: the best fit first, and among equals the newest.
func (t *turn) groundsFor(question string) (grounds []ground) {
	stems := language.Stems(question)
	for _, held := range t.Working {
		g := ground{Held: held, fit: language.Coverage(stems, language.Stems(held.Text))}
		belief, believed := t.Beliefs.Get(held.Key)
		memory, _ := t.Memories.Get(held.Key)
		switch {
		case g.fit == 0, held.Kind == heldObservation && believed, memory.Retracted:
			continue
		case held.Kind == heldBelief:
			g.belief, g.Header = belief, belief.Header
		case held.Kind == heldObservation && !slices.Equal(language.Clauses(held.Text), []string{strings.TrimSpace(held.Text)}):
			// Its clauses are beliefs of their own, which may since have been corrected.
			continue
		}
		grounds = append(grounds, g)
	}
	slices.SortStableFunc(grounds, func(a, b ground) int {
		return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(b.belief.Order, a.belief.Order), cmp.Compare(b.Order, a.Order))
	})
	return grounds
}

func (g ground) String() string {
	text := sentence(g.Text)
	switch {
	case g.belief.Status == state.Contested:
		return text + " (contested)"
	case g.belief.Status == state.Rejected:
		return text + " (rejected)"
	case g.Kind == heldMemory:
		return "I remember: " + text
	}
	return text
}

func sentence(text string) string {
	if text = strings.TrimSpace(text); strings.TrimRight(text, ".!?。") == text {
		return text + "."
	}
	return text
}

func quote(text string) string { return "“" + strings.TrimRight(text, ". ") + "”" }

// word has the model reply from the notes. It sees no history: what the mind failed to recall, it cannot use.
func (t *turn) word(message string, notes []string) (string, error) {
	system := "Reply to the message in one short sentence, using only the notes. Later notes are newer. If they do not hold the answer, say that you do not know."
	if name := t.name(); name != "" {
		system = "You are " + name + ". " + system
	}
	if t.personality.Description != "" {
		system += "\n" + t.personality.Description
	}
	prompt := dialogue(system, "Notes:\n"+bullets(notes)+"\nMessage: "+message)
	if t.isGuarded() {
		answer, err := guard.Ask(t.ctx, t.host, roleRespond, prompt)
		return answer.Text, err
	}
	var answer struct{ Reply string }
	err := t.consult(roleRespond, prompt, func(s shapes) string { return s.object("reply", s.text(300)) }, &answer)
	return answer.Reply, err
}
