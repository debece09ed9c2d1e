package frontier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

// loop is one step in progress.
type loop struct {
	*mind
	ctx  context.Context
	host minds.Host
	// causes holds the latest event, which the next one cites.
	causes []string
	said   []string
}

func (l *loop) say(format string, args ...any) { l.said = append(l.said, fmt.Sprintf(format, args...)) }

func (l *loop) emit(eventType, organ, summary string, payload any) {
	event := minds.Event{Type: eventType, Component: organ, Summary: summary, Causes: l.causes}
	if payload != nil {
		event.Payload = admission.JSON(payload)
	}
	l.causes = []string{l.host.Emit(event)}
}

// commit puts an organ's change to the gate, and returns the number by which later ones cite it.
func (l *loop) commit(organ string, change repo.Change) (int, error) {
	base, by := l.ledger.Record(), ""
	switch change.(type) {
	case repo.Result, repo.Intent, repo.Verdict, repo.Challenge, repo.Plan:
		model, _ := l.host.Model(organ)
		by = model.ID
	}
	seq := base.Head().Seq + 1
	entry, err := base.State().Entry(change, seq, by)
	if err == nil {
		_, err = l.ledger.Commit(l.ctx, base.Head(), entry)
	}
	return seq, l.note(organ, err)
}

// record commits what the host or a user supplies.
func (l *loop) record(change repo.Change, eventType, summary string) error {
	_, err := l.commit("host", change)
	if err == nil {
		l.emit(eventType, "host", summary, nil)
	}
	return err
}

// note enters a failed attempt in the ledger, and returns its error.
func (l *loop) note(organ string, err error) error {
	if err == nil {
		return nil
	}
	attempt := admission.Attempt{Occasion: organ, Head: l.ledger.Record().Head().Hash, Outcome: admission.OutcomeOf(l.ctx, err)}
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		attempt.Outcome, attempt.Reason = refused, refusal.Reason
		l.counts[countRefused]++
		l.counts[countRefused+"_"+refusal.Reason]++
		l.emit(refused, organ, refusal.Detail, map[string]string{"reason": refusal.Reason})
		l.say("Refused (%s): %s.", refusal.Reason, refusal.Detail)
	}
	l.ledger.Spend(attempt)
	return err
}

// tolerate drops a refusal: it has been noted, and is a finding, not a failure.
func tolerate(err error) error {
	if admission.ReasonOf(err) != "" {
		return nil
	}
	return err
}

// consult asks an organ until admit takes its answer or the attempts are spent. No answer is repaired.
func (l *loop) consult(organ, document, schema string, admit func(answer string) error) (err error) {
	prompt := minds.Prompt{
		System:   strings.TrimSpace(systemPrompts[organ] + " Answer in JSON.\n\n" + l.config.Instructions[organ]),
		Messages: []minds.Message{{Role: minds.User, Text: document}},
		Schema:   json.RawMessage(schema),
	}
	for range l.config.MaxAttempts {
		var answer minds.Answer
		if answer, err = minds.Ask(l.ctx, l.host, organ, prompt); err != nil {
			return l.note(organ, err)
		}
		if err = admit(answer.Text); admission.ReasonOf(err) == "" {
			break
		}
	}
	return err
}

// parse reads an organ's answer, which must have the named fields.
func (l *loop) parse(organ, answer string, target any, required ...string) error {
	var fields map[string]any
	err := admission.ParseAnswer(answer, target)
	if err == nil {
		err = json.Unmarshal([]byte(answer), &fields)
	}
	for _, field := range required {
		if err == nil && fields[field] == nil {
			err = admission.Refuse(admission.InvalidOutput, "the answer has no %s", field)
		}
	}
	return l.note(organ, err)
}
