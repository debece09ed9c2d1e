package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/scenarios"
)

// Send gives a mind the time that has passed as a wait, then the message, and
// commits both. A send that fails, or loses to another, changes nothing.
func (s keeper) Send(ctx context.Context, name string, message stored.Message) (stored.Sent, error) {
	message.Kind = cmp.Or(message.Kind, minds.Say)
	if _, err := s.Mind(name); err != nil {
		return stored.Sent{}, err
	}
	if earlier, err := s.sentBefore(name, message); earlier.Repeated || err != nil {
		return earlier, err
	}
	answers, err := s.holdSend(ctx, name, message)
	if err != nil {
		return stored.Sent{}, err
	}
	sent, err := s.send(ctx, name, message, answers)
	answers.Close(err != nil && (ctx.Err() != nil || !blamesAnswers(err)))
	return sent, err
}

// blamesAnswers is true of a failure that the same answers would only repeat.
func blamesAnswers(err error) bool {
	_, reachedMind := errors.AsType[*stored.AttemptError](err)
	_, unanswered := errors.AsType[*recorder.Failure](err)
	return reachedMind && !unanswered && !errors.Is(err, stored.ErrConflict)
}

func (s keeper) send(ctx context.Context, name string, message stored.Message, answers *unsent) (stored.Sent, error) {
	// A send with the same key may have had its turn meanwhile.
	if earlier, err := s.sentBefore(name, message); earlier.Repeated || err != nil {
		return earlier, err
	}
	head, frozen, err := s.LoadMind(name)
	if err != nil {
		return stored.Sent{}, err
	}
	now, err := s.resumeSend(answers, head, message)
	if err != nil {
		return stored.Sent{}, err
	}
	limits := cmp.Or(frozen.Setup.Limits, &stored.Limits{})
	if limits.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limits.Duration, overdue("send", limits.Duration))
		defer cancel()
	}
	f, err := s.lab.sandbox(frozen, head.Genesis, dispatch.Options{Sources: []dispatch.Source{answers}, Journal: answers, MaxCost: limits.Cost, MaxCalls: limits.Calls})
	if err != nil {
		return stored.Sent{}, err
	}
	defer f.close()
	stimuli, err := messageStimuli(message, f.class.scenario.Kind.Spec(), frozen.Setup, now.Sub(head.Updated))
	if err != nil {
		return stored.Sent{}, badInput(err)
	}
	if err := s.bind(stimuli, head, message, answers.stillGoing()); err != nil {
		return stored.Sent{}, err
	}
	spent := stored.Attempt{At: now, Request: requestOf(message)}
	spent.Occasion = head.Occasion(message.Kind, message.Key)
	spent.Head = head.Head
	// This write also shows, before anything is paid for, that the store can take one.
	s.Store, err = s.Admit(name, spent)
	if err != nil {
		return stored.Sent{}, err
	}
	commit, err := s.attempt(ctx, f, head, stored.Commit{At: now, Key: message.Key, Request: requestOf(message)}, stimuli, answers)
	if errors.Is(err, stored.ErrConflict) {
		// The winner may have been this very message.
		if earlier, _ := s.sentBefore(name, message); earlier.Repeated {
			return earlier, s.Withdraw()
		}
	}
	if err == nil {
		return stored.Sent{Commit: commit}, nil
	}
	if errors.Is(err, stored.ErrUnwritable) {
		return stored.Sent{}, fmt.Errorf("%w; the model's answers are kept for when you send this again", err)
	}
	if refusal := f.refusedUnasked(err); refusal != nil {
		return stored.Sent{}, errors.Join(refusal, s.Withdraw())
	}
	spent.Outcome = admission.OutcomeOf(ctx, err)
	spent.Reason = ruleBroken(err)
	// It may have been a due wake that failed, before the message was reached.
	if failed := stimuli[max(len(f.record.Steps)-1, 0)]; failed.Occasion != nil {
		spent.Occasion = failed.Occasion.ID
		if failed.Occasion.Yields && admission.ReasonOf(err) != "" {
			err = fmt.Errorf("%w; that was its due wake, %s, and the message was not reached, so send it again", err, failed.Occasion.ID)
		}
	}
	err = inWordsOfASend(err)
	return stored.Sent{}, &stored.AttemptError{Outcome: spent.Outcome, Cause: errors.Join(err, s.AddAttempt(name, spent))}
}

// inWordsOfASend rewords a stop at a cap, which names a mend that only a run has.
func inWordsOfASend(err error) error {
	for _, limit := range []error{dispatch.ErrCallCap, dispatch.ErrCostCap} {
		if errors.Is(err, limit) {
			return &recorder.Failure{Type: recorder.Stopped, Message: "the send changed nothing, since the mind's " + limit.Error() + "; fork it with higher limits in --settings FILE"}
		}
	}
	return err
}

func (s keeper) attempt(ctx context.Context, f *sandbox, head stored.Mind, commit stored.Commit, stimuli []sentStimulus, answers *unsent) (stored.Commit, error) {
	if err := f.playCommit(ctx, head.Commit+1, head.Steps+1, stimuli); err != nil {
		return commit, err
	}
	frozen, err := f.frozen(ctx)
	// An answer that comes after the sender has given up changes nothing.
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return commit, err
	}
	commit.Steps, commit.Calls = f.record.Steps, f.record.Calls
	if commit.Stimuli, err = plainJSON(stimuli); err != nil {
		return commit, err
	}
	return s.Append(head, commit, frozen, answers.exchanges)
}

// requestOf identifies what is asked. Another model or grant may serve the same request.
func requestOf(m stored.Message) string { return canon.Digest(m.Kind, m.Text) }

func (s keeper) sentBefore(name string, message stored.Message) (stored.Sent, error) {
	if message.Key == "" {
		return stored.Sent{}, nil
	}
	commit, err := s.CommitByKey(name, message.Key)
	switch {
	case commit == nil || err != nil:
		return stored.Sent{}, err
	case commit.Request != requestOf(message):
		return stored.Sent{}, stored.Errorf(stored.ErrConflict, "the key %.80q was used for another message, in commit %d; choose another key", message.Key, commit.Seq)
	}
	return stored.Sent{Commit: *commit, Repeated: true}, nil
}

func messageStimuli(m stored.Message, spec minds.Spec, setup stored.Setup, elapsed time.Duration) ([]sentStimulus, error) {
	if lacksCommand(setup) {
		return nil, errNoCommand
	}
	stimulus, err := messageStimulus(m, spec, setup.Settings)
	if err = cmp.Or(err, checkModel(m.Model, setup)); err != nil {
		return nil, err
	}
	if m.Kind == minds.Say && spec.NeedsModel && (len(setup.Models) == 0 || m.Model == provider.None) {
		return nil, fmt.Errorf("the %s mind needs a model; import or fork it with --models FILE", spec.Name)
	}
	var stimuli []sentStimulus
	if m.Model != "" {
		route := map[string]string{"default": m.Model}
		for role := range setup.Roles {
			route[role] = m.Model
		}
		stimuli = append(stimuli, sentStimulus{Stimulus: scenarios.Stimulus{Kind: scenarios.Route, Route: route}})
	}
	// A wait that is sent adds to the time that has passed, and is one step with it.
	wait := max(elapsed, 0).Round(time.Millisecond) + stimulus.Wait
	if wait < 0 {
		return nil, errors.New("the wait is too long; send less than 290 years")
	}
	if stimuli = append(stimuli, sentStimulus{Stimulus: scenarios.Stimulus{Kind: minds.Wait, Text: wait.String()}}); m.Kind != minds.Wait {
		stimuli = append(stimuli, sentStimulus{Stimulus: stimulus})
	}
	return stimuli, nil
}

func messageStimulus(m stored.Message, spec minds.Spec, settings minds.Settings) (s scenarios.Stimulus, err error) {
	s = scenarios.Stimulus{Kind: m.Kind, Text: m.Text}
	switch {
	case !utf8.ValidString(m.Text) || !utf8.ValidString(m.Key):
		err = errors.New("the text or its key is in an unknown encoding; send it as UTF-8")
	case strings.TrimSpace(m.Text) == "":
		err = errors.New("the text is empty; write something to send")
	case m.Kind == minds.Wait:
		if s.Wait, err = tree.ParseDuration(m.Text); err != nil {
			err = fmt.Errorf("wait is %.80q; write a length of time such as 90s, 10m, 2h or 3d", m.Text)
		}
	case m.Kind == minds.Operator:
		s.Text = ""
		s.Data, err = operatorAction(m.Text, spec, settings)
	case m.Kind != minds.Say && m.Kind != minds.Observe:
		err = fmt.Errorf("unknown kind of stimulus %.80q; use say, observe, operator or wait", m.Kind)
	}
	return s, err
}

func operatorAction(text string, spec minds.Spec, settings minds.Settings) (json.RawMessage, error) {
	if spec.CheckOperator == nil {
		return nil, fmt.Errorf("the %s mind takes no operator actions; use say or observe", spec.Name)
	}
	var problems problem.List
	action := tree.ParseYAML([]byte(text), "the action", &problems)
	if problems != nil {
		return nil, problems.Err()
	}
	if !action.Is(tree.Map) {
		return nil, errors.New("the action is not a map; write it as after `operator:` in a scenario")
	}
	// The chain stores JSON in its canonical spelling, and a replay must give the same bytes.
	data := canon.Append(nil, action.JSON())
	return data, spec.CheckOperator(settings, data)
}
