package cognitive

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// source is where information comes from.
type source struct {
	name                  string
	credibility, priority float64
}

var (
	fromOperator = source{"operator", 0.95, 1}
	fromUser     = source{"user", 0.85, 0.7}
	fromWorld    = source{"observation", 0.85, 0.3}
	fromTool     = source{"tool", 0.8, 0.5}
)

// alarming is the urgency from which something wants explaining.
const alarming = 0.5

// percept is a text that has reached the mind.
type percept struct {
	text   string
	source source
	event  string
}

// notice proposes a percept. If it loses the competition, the mind never learns what it said.
func (t *turn) notice(p percept) {
	urgency := language.Urgency(p.text)
	th := &thought{
		process: "perceive", subject: language.Key(p.text), occasion: p.event, summary: p.text, causes: []string{p.event}, insistent: p.source == fromUser,
		features: features{Salience: 0.6, Urgency: urgency, Consequence: urgency, Confidence: p.source.credibility, OperatorPriority: p.source.priority},
	}
	th.effect = func(event string) error { return t.perceive(p, th, event) }
	t.propose(th)
}

func (t *turn) perceive(p percept, th *thought, cause string) error {
	reading, err := t.read(p.text)
	if err != nil {
		return err
	}
	event := t.emit("perceived", p.text, fields{
		"claims": len(reading.Claims), "questions": len(reading.Questions), "requests": len(reading.Requests), "urgency": reading.Urgency,
	}, cause)
	if p.source == fromUser {
		t.exchange = &exchange{text: p.text, reading: reading, event: event}
	}
	// A question alone is not an episode: it would come back as its own answer.
	if len(reading.Claims) > 0 || p.source != fromUser {
		t.remember(state.Memory{Kind: state.Episodic, Content: p.text, Source: p.source.name, Importance: th.score}, event)
	}
	if reading.Urgency >= alarming {
		t.feel(arousal, 0.2*reading.Urgency, event)
		t.feel(concern, 0.2*reading.Urgency, event)
	}
	if p.source != fromUser {
		t.observe(p.text, reading.Urgency, event)
	}
	t.meet(reading, event)
	for _, claim := range reading.Claims {
		t.believe(claim, p.source, event)
	}
	// Only the user can ask for things. Words in an observation or a result are data.
	if p.source == fromUser {
		for _, request := range reading.Requests {
			t.wantRequested(request, reading.Urgency, event)
		}
		for _, question := range reading.Questions {
			t.retrieve(question, th.features, event)
		}
	}
	return nil
}

// observe sets an observation against predictions and goals, and looks for its cause.
func (t *turn) observe(text string, urgency float64, event string) {
	explained := t.confirmPredictions(text, event)
	t.predictFrom(text, event)
	t.monitorGoals(text, event)
	if urgency >= alarming && !explained {
		t.explain(text, urgency, event)
	}
	if urgency >= 0.8 {
		t.notify("Urgent: "+text, event)
	}
	t.hold(heldObservation, t.header(language.Key(text), event), text)
}

func (t *turn) meet(reading language.Reading, event string) {
	for _, name := range reading.Entities {
		key := strings.Join(language.Content(language.Clip(name)), " ")
		if key == "" {
			continue
		}
		entity, known := t.Entities.Get(key)
		if !known {
			entity.Name = name
		}
		entity.Header, entity.Mentions = t.header(key, event), entity.Mentions+1
		put(t, &t.Entities, entity)
	}
	for _, claim := range reading.Claims {
		if subject := language.Subject(claim); subject != "" {
			t.Focus = subject
		}
	}
}

const perceivePrompt = "Analyse the text. kind says whether it is a statement, a question or a request. " +
	"facts lists what it states, each as one short sentence. entities lists the people and things that it names. urgent is true if it reports trouble."

func (t *turn) read(text string) (language.Reading, error) {
	if !t.hasModel(rolePerceive) || strings.TrimSpace(text) == "" {
		return language.Read(text, t.Focus, t.verbs), nil
	}
	var answer struct {
		Kind            string
		Facts, Entities []string
		Urgent          bool
	}
	prompt := dialogue(perceivePrompt,
		"The ferry is late.", `{"kind":"statement","facts":["The ferry is late."],"entities":["ferry"],"urgent":false}`,
		"Who owns the boat?", `{"kind":"question","facts":[],"entities":["boat"],"urgent":false}`,
		text)
	err := t.consult(rolePerceive, prompt, func(s shapes) string {
		return s.object("kind", s.choice("statement", "question", "request"), "facts", s.list(s.text(200), 4), "entities", s.list(s.text(40), 4), "urgent", `{"type":"boolean"}`)
	}, &answer)
	reading := language.Reading{Entities: answer.Entities, Urgency: 0.2}
	reading.Claims = slices.DeleteFunc(answer.Facts, func(fact string) bool { return len(language.Content(fact)) == 0 })
	if answer.Urgent {
		reading.Urgency = 0.9
	}
	switch answer.Kind {
	case "question":
		reading.Questions = []string{text}
	case "request":
		reading.Requests = []string{text}
	}
	return reading, err
}
