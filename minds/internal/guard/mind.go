package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

// wakeText is what a mind hears when its wake is due.
const wakeText = "(The wake that you asked for is due.)"

type mind struct {
	config config
	inner  minds.Mind
	start  minds.Start
	fork   minds.Fork
	ledger *admission.Ledger[selfstate.State]
	counts map[string]float64
}

func (m *mind) Freeze(ctx context.Context) (minds.State, error) {
	inner, err := m.inner.Freeze(ctx)
	return state{inner, m.ledger.Record(), maps.Clone(m.counts)}, err
}

func (m *mind) Close() error { return m.inner.Close() }

func (m *mind) Rows() []minds.Row {
	rows := rowsOf(m.ledger.Record().State())
	if lister, ok := m.inner.(minds.Lister); ok {
		rows = append(rows, withoutSelf(lister.Rows())...)
	}
	return rows
}

func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	t := m.newTurn(host, stimulus, selfstate.OccasionOf(ctx))
	outcome, err := m.take(ctx, t, stimulus)
	outcome.Changes = append(withoutSelf(outcome.Changes), changedRows(t.base.State(), m.ledger.Record().State())...)
	outcome.Measures = m.measures(outcome.Measures)
	return outcome, err
}

func (m *mind) take(ctx context.Context, t *turn, stimulus minds.Stimulus) (minds.Outcome, error) {
	if err := t.admitGrant(stimulus); err != nil {
		t.emitRefusal(selfstate.GrantRefused, err, nil)
		return t.unanswered(selfstate.GrantRefused, err)
	}
	if stimulus.Kind == minds.Say || t.isWake() {
		if err := t.fits(ctx, minds.Prompt{Messages: []minds.Message{{Text: stimulus.Text}}}); err != nil {
			return minds.Outcome{}, err
		}
	}
	before, err := m.inner.Freeze(ctx)
	if err != nil {
		return minds.Outcome{}, err
	}
	outcome, err := m.stepInner(ctx, t, stimulus)
	if err == nil && (t.answered || t.isWake()) {
		err = t.commit(ctx, selfstate.KindTurn, t.transition)
	}
	if err == nil {
		t.report(outcome.Reply)
		return outcome, nil
	}
	if restoreErr := m.restore(ctx, t, before); restoreErr != nil {
		return minds.Outcome{}, restoreErr
	}
	switch admission.ReasonOf(err) {
	case admission.Abstained:
		return t.unanswered(admission.Abstained, err)
	case selfstate.Undeliverable:
		return t.dispose(ctx)
	}
	return minds.Outcome{}, err
}

// stepInner follows a wait that makes a wake due with the wake itself.
func (m *mind) stepInner(ctx context.Context, t *turn, stimulus minds.Stimulus) (minds.Outcome, error) {
	stimulus.Grant = nil
	outcome, err := m.inner.Step(ctx, t, stimulus)
	if err != nil || !t.isWake() {
		return outcome, err
	}
	t.Emit(minds.Event{Type: woke, Component: component, Summary: wakeText})
	woken, err := m.inner.Step(ctx, t, minds.Stimulus{Kind: minds.Say, Text: wakeText})
	woken.Changes = append(outcome.Changes, woken.Changes...)
	return woken, err
}

// restore takes back all that the inner mind did in a step that was not accepted.
func (m *mind) restore(ctx context.Context, t *turn, before minds.State) error {
	fork := m.fork
	fork.Now, fork.Continued = t.Now(), true
	inner, err := m.start(context.WithoutCancel(ctx), before, fork)
	if err != nil {
		return fmt.Errorf("restoring the mind: %w", err)
	}
	dropped := m.inner
	m.inner = inner
	return dropped.Close()
}

func (m *mind) newTurn(host minds.Host, stimulus minds.Stimulus, o *selfstate.Occasion) *turn {
	base := m.ledger.Record()
	head := base.Head()
	t := &turn{Host: host, mind: m, base: base, pending: base.State()}
	t.receipt = selfstate.Receipt{At: host.Now().UTC(), View: admission.HashOf(base.State().View())}
	t.receipt.Binding = selfstate.Binding{Subject: head.Subject, Head: head.Hash, Occasion: fmt.Sprintf("request-%d", head.Seq+1)}
	if o != nil {
		t.receipt.Binding = selfstate.Binding{Subject: o.Subject, Head: o.Head, Occasion: o.ID}
		t.receipt.Hosted, t.receipt.Retried, t.spent, t.yields = true, o.Spent > 0, o.Spent, o.Yields
	}
	if stimulus.Kind == minds.Wait && base.State().WakeDue(host.Now()) {
		t.receipt.Wake = base.State().Wake
	}
	return t
}

// admitGrant takes a stored mind's grant as it was issued. In a scenario the
// script is the host, so its permissions are bound here, to this very step.
func (t *turn) admitGrant(stimulus minds.Stimulus) (err error) {
	switch self := t.base.State(); {
	case stimulus.Grant == nil:
		return nil
	case stimulus.Kind != minds.Say && !t.isWake():
		return admission.Refuse(selfstate.StaleGrant, "the grant has no occasion: this is neither a message nor a due wake")
	case t.receipt.Hosted:
		if t.receipt.Grant, err = selfstate.ParseGrant(stimulus.Grant); err != nil {
			return err
		}
		return self.CheckGrant(t.receipt)
	default:
		permissions, err := selfstate.ParsePermissions(stimulus.Grant)
		if err == nil {
			t.receipt.Grant, err = self.Issue(t.receipt.Binding, permissions)
		}
		return err
	}
}

// unanswered is data in a study, and for a stored mind an error, so that its host commits nothing.
func (t *turn) unanswered(status string, err error) (minds.Outcome, error) {
	if t.receipt.Hosted && (!t.yields || status != admission.Abstained) {
		return minds.Outcome{Status: status}, err
	}
	return minds.Outcome{Status: status}, nil
}

func (t *turn) commit(ctx context.Context, kind string, transition selfstate.Transition) error {
	entry := admission.Entry{Kind: kind, Occasion: t.receipt.Occasion, Change: admission.JSON(transition), Receipt: admission.JSON(t.receipt)}
	_, err := t.mind.ledger.Commit(ctx, t.base.Head(), entry)
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		t.spend(refusal.Reason, "")
	} else if err != nil {
		t.spend(admission.OutcomeOf(ctx, err), "")
	}
	return err
}

// dispose settles a request with the null transition.
func (t *turn) dispose(ctx context.Context) (minds.Outcome, error) {
	if err := t.commit(ctx, selfstate.Undeliverable, selfstate.Transition{}); err != nil {
		return minds.Outcome{}, err
	}
	t.mind.counts[countUndeliverable]++
	summary := fmt.Sprintf("no answer was admitted, and max_attempts is %d", t.mind.config.MaxAttempts)
	t.Emit(minds.Event{Type: selfstate.Undeliverable, Component: component, Summary: summary, Causes: t.refusals})
	return minds.Outcome{Status: selfstate.Undeliverable}, nil
}
