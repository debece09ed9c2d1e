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
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// Send gives a mind the time that has passed as a wait, then the message, and
// commits both. A send that fails, or loses to another, changes nothing.
func (s keeper) Send(ctx context.Context, name string, message stored.Message) (stored.Sent, error) {
	message.Kind = cmp.Or(message.Kind, minds.Say)
	head, frozen, err := s.LoadMind(name)
	if err != nil {
		return stored.Sent{}, err
	}
	if earlier, err := s.sentBefore(name, message); earlier.Repeated || err != nil {
		return earlier, err
	}
	f, err := s.lab.sandbox(frozen, head.Genesis, &job{options: Options{Calls: Live}})
	if err != nil {
		return stored.Sent{}, err
	}
	defer f.close()
	now := s.now().UTC()
	stimuli, err := messageStimuli(message, f.class.scenario.Kind.Spec(), frozen.Setup, now.Sub(head.Updated))
	if err != nil {
		return stored.Sent{}, badInput(err)
	}
	if err := s.bind(stimuli, head, message); err != nil {
		return stored.Sent{}, err
	}
	commit, err := s.attempt(ctx, f, head, stored.Commit{At: now, Key: message.Key, Request: requestOf(message)}, stimuli)
	if errors.Is(err, stored.ErrConflict) {
		// The winner may have been this very message.
		if earlier, _ := s.sentBefore(name, message); earlier.Repeated {
			return earlier, nil
		}
	}
	if err == nil {
		return stored.Sent{Commit: commit}, nil
	}
	if refusal := f.refusedUnasked(err); refusal != nil {
		return stored.Sent{}, refusal
	}
	spent := admission.Attempt{Occasion: occasionOf(message.Kind, message.Key, head), Head: head.Head, Outcome: admission.OutcomeOf(ctx, err), Reason: ruleBroken(err)}
	// It may have been a due wake that failed, before the message was reached.
	if failed := stimuli[max(len(f.record.Steps)-1, 0)]; failed.Occasion != nil {
		spent.Occasion = failed.Occasion.ID
		if failed.Occasion.Yields && admission.ReasonOf(err) != "" {
			err = fmt.Errorf("%w; that was its due wake, %s, and the message was not reached, so send it again", err, failed.Occasion.ID)
		}
	}
	return stored.Sent{}, &stored.AttemptError{Outcome: spent.Outcome, Cause: errors.Join(err, s.AddAttempt(name, stored.Attempt{At: now, Request: requestOf(message), Attempt: spent}))}
}

func (s keeper) attempt(ctx context.Context, f *sandbox, head stored.Mind, commit stored.Commit, stimuli []sentStimulus) (stored.Commit, error) {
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
	return s.Append(head, commit, frozen, f.journal.exchanges)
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
