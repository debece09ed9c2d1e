package guard

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

// turn is the host that the inner mind sees during one step.
type turn struct {
	minds.Host
	mind    *mind
	base    selfstate.Record
	receipt selfstate.Receipt

	spent    int
	yields   bool
	refusals []string
	// transition gathers the step's admitted proposals, for its one commit.
	transition selfstate.Transition
	pending    selfstate.State
	answered   bool
}

func (t *turn) isWake() bool { return !t.receipt.Wake.IsZero() }

// State returns the self-state, if the mind has one, with the changes that this
// step will commit. Should the commit fail, the mind's step is undone with it.
func State(host minds.Host) (selfstate.State, bool) {
	if t, ok := host.(*turn); ok {
		return t.pending, true
	}
	return selfstate.State{}, false
}

// AcceptGranted proposes all that the step's grant allows, for a mind that replies by rule.
func AcceptGranted(host minds.Host) error {
	t, ok := host.(*turn)
	if !ok {
		return nil
	}
	return t.propose(selfstate.Transition{Changes: t.base.State().Allowed(t.receipt.Grant)})
}

// propose runs the guard that the commit runs again, so that a mind never acts on a change that will be refused.
func (t *turn) propose(transition selfstate.Transition) error {
	pending, err := t.base.State().After(transition, t.receipt, t.base.Head().Seq+1)
	if err == nil {
		t.transition, t.pending, t.answered = transition, pending, true
	}
	return err
}

// Ask is minds.Ask for the call that produces a mind's reply. With a self, the
// request holds the view and the answer is a proposal, of which the mind gets
// the reply alone. The mind must return Ask's error, which undoes its step.
func Ask(ctx context.Context, host minds.Host, role string, prompt minds.Prompt) (minds.Answer, error) {
	t, ok := host.(*turn)
	if !ok {
		return minds.Ask(ctx, host, role, prompt)
	}
	if err := t.fits(ctx, prompt); err != nil {
		return minds.Answer{}, err
	}
	prompt.System = strings.TrimPrefix(prompt.System+"\n\n"+t.frame(t.showsVersions(ctx)), "\n\n")
	prompt.Schema = proposalSchema(t.mind.config.Wakes)
	for t.spent < t.mind.config.MaxAttempts {
		answer, err := t.attempt(ctx, role, prompt)
		if reason := admission.ReasonOf(err); reason != selfstate.Rejected && reason != admission.InvalidOutput {
			return answer, err
		}
		// A stored mind's request stays pending, and its host decides whether to try again.
		if t.spent++; t.receipt.Hosted && t.spent < t.mind.config.MaxAttempts {
			return minds.Answer{}, err
		}
	}
	return minds.Answer{}, admission.Refuse(selfstate.Undeliverable, "the request has used all its attempts")
}

func (t *turn) attempt(ctx context.Context, role string, prompt minds.Prompt) (minds.Answer, error) {
	answer, err := minds.Ask(ctx, t.Host, role, prompt)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		t.spend(admission.OutcomeOf(ctx, err), "")
		return minds.Answer{}, err
	}
	if len(answer.ToolCalls) > 0 {
		return answer, nil
	}
	t.mind.counts[countAttempts]++
	p, err := parseProposal(answer.Text)
	switch {
	case err != nil:
		t.spend(admission.InvalidOutput, "")
		t.emitRefusal(admission.InvalidOutput, err, answer.Text)
		return minds.Answer{}, err
	case p.Reply == nil:
		t.spend(admission.Abstained, "")
		t.Emit(minds.Event{Type: admission.Abstained, Component: component, Payload: admission.JSON(map[string]any{"candidate": p})})
		return minds.Answer{}, admission.Refuse(admission.Abstained, "the mind gave no answer")
	}
	transition := selfstate.Transition{Changes: slices.Concat(t.transition.Changes, p.Changes), WakeAfter: t.transition.WakeAfter}
	if t.mind.config.Wakes && p.WakeAfter != 0 {
		transition.WakeAfter = p.WakeAfter
	}
	if err := t.propose(transition); err != nil {
		t.spend(selfstate.Rejected, admission.ReasonOf(err))
		t.emitRefusal(selfstate.Rejected, err, p)
		return minds.Answer{}, admission.Refuse(selfstate.Rejected, "%v", err)
	}
	model, _ := t.Model(role)
	t.receipt.Model, answer.Text = model.ID, *p.Reply
	return answer, nil
}

func (t *turn) spend(outcome, reason string) {
	t.mind.ledger.Spend(admission.Attempt{Occasion: t.receipt.Occasion, Head: t.base.Head().Hash, Outcome: outcome, Reason: reason})
	if name := countOf[outcome]; name != "" {
		t.mind.counts[name]++
	}
}

// proposal is a model's answer. A null reply abstains.
type proposal struct {
	Reply     *string            `json:"reply"`
	Changes   []selfstate.Change `json:"changes"`
	WakeAfter int                `json:"wake_after,omitempty"`
}

func parseProposal(text string) (proposal, error) {
	p := proposal{}
	var fields map[string]json.RawMessage
	// Without the second check, any object at all would count as an abstention.
	if admission.ParseAnswer(text, &p) != nil || json.Unmarshal([]byte(text), &fields) != nil || fields["reply"] == nil {
		return p, admission.Refuse(admission.InvalidOutput, "the answer is not a JSON object of reply and changes")
	}
	return p, nil
}
