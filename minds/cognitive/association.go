package cognitive

import (
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// explain looks for the cause of an alarming observation among the recent ones in working memory.
func (t *turn) explain(effect string, urgency float64, cause string) {
	var suspects []state.Held
	for _, held := range slices.Backward(t.Working) {
		if held.Kind == heldObservation && held.Key != language.Key(effect) && t.now.Sub(held.At) <= t.config.AssociationWindow {
			suspects = append(suspects, held)
		}
	}
	unexplained := func(cause string) {
		t.wonder("Find out why: "+effect, language.Key(effect), features{Urgency: urgency}, cause)
	}
	if len(suspects) == 0 || !t.has(association) {
		unexplained(cause)
		return
	}
	t.propose(&thought{
		process: "associate", subject: language.Key(effect), summary: "What caused: " + effect, causes: []string{cause},
		features: features{Salience: 0.7, Urgency: urgency, Consequence: urgency, Confidence: 0.25},
		effect: func(cause string) error {
			chosen, err := t.chooseCause(effect, suspects)
			switch {
			case err != nil:
			case chosen < 0:
				unexplained(cause)
			default:
				t.hypothesise(effect, suspects, chosen, cause)
			}
			return err
		},
	})
}

// chooseCause returns an index, or -1 for none. The rules take the suspect that
// shares most words with the effect, and among equals the latest.
func (t *turn) chooseCause(effect string, suspects []state.Held) (int, error) {
	texts := make([]string, len(suspects))
	best, stems := 0, language.Stems(effect)
	for i, suspect := range suspects {
		texts[i] = language.Clip(suspect.Text)
		if language.Overlap(stems, language.Stems(texts[i])) > language.Overlap(stems, language.Stems(texts[best])) {
			best = i
		}
	}
	if !t.hasModel(roleHypothesise) {
		return best, nil
	}
	var answer struct{ Cause string }
	prompt := dialogue("Choose the earlier event that most likely caused the problem, or none.", "Earlier events:\n"+bullets(texts)+"\nProblem: "+effect)
	choices := slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(texts), "none"))))
	err := t.consult(roleHypothesise, prompt, func(s shapes) string { return s.object("cause", s.choice(choices...)) }, &answer)
	return slices.Index(texts, answer.Cause), err
}

func (t *turn) hypothesise(effect string, suspects []state.Held, chosen int, cause string) {
	wording := func(suspect state.Held) string {
		return quote(suspect.Text) + " may cause " + quote(effect) + "."
	}
	proposition := wording(suspects[chosen])
	belief, known := t.Beliefs.Get(language.Key(proposition))
	if known && !belief.IsHeld() {
		return
	}
	if !known {
		belief = state.Belief{Header: state.Header{Key: language.Key(proposition)}, Proposition: proposition, Prior: 0.25, Cause: suspects[chosen].Text, Effect: effect}
		cause = t.emit("hypothesis_created", proposition, fields{"cause": belief.Cause, "effect": effect}, cause, suspects[chosen].Event)
	}
	for i, suspect := range suspects {
		if i != chosen {
			belief.Alternatives = withAlternative(belief.Alternatives, wording(suspect))
		}
	}
	belief.Evidence = withEvidence(belief.Evidence, state.Evidence{Source: "coincidence", Weight: 0.3})
	belief = t.revise(belief, "one followed the other", cause)
	t.hold(heldBelief, belief.Header, proposition)
}

// predictFrom expects the effects of the hypotheses whose cause has just recurred.
func (t *turn) predictFrom(observation, cause string) {
	if !t.has(association) {
		return
	}
	for _, hypothesis := range t.Beliefs.Find("!cause "+language.Key(observation), reach) {
		if open, _ := t.Predictions.Get(hypothesis.Key); open.Status == state.Active || hypothesis.Status == state.Rejected {
			continue
		}
		event := t.emit("prediction_created", hypothesis.Effect, fields{"confidence": hypothesis.Confidence}, cause, hypothesis.Event)
		put(t, &t.Predictions, state.Prediction{
			Header: t.header(hypothesis.Key, event), Expected: hypothesis.Effect, Confidence: hypothesis.Confidence,
			Due: t.now.Add(t.config.AssociationWindow), Status: state.Active,
		})
	}
}

func (t *turn) confirmPredictions(observation, cause string) (expected bool) {
	for _, prediction := range live(t.Predictions) {
		if language.Parse(observation).Agrees(language.Parse(prediction.Expected)) {
			expected = true
			t.answerInvestigations(prediction.Key, t.resolve(prediction, true, cause))
		}
	}
	return expected
}

func (t *turn) expirePredictions(cause string) {
	for _, prediction := range live(t.Predictions) {
		if t.now.After(prediction.Due) {
			event := t.resolve(prediction, false, cause)
			t.stir(curiosity, 0.15, event)
			t.wonder("Find out why this did not happen: "+prediction.Expected, prediction.Key, features{Contradiction: prediction.Confidence}, event)
		}
	}
}

// resolve closes a prediction and counts the outcome as evidence on its hypothesis.
func (t *turn) resolve(prediction state.Prediction, cameTrue bool, cause string) (event string) {
	eventType, reason := "prediction_confirmed", "a prediction came true"
	if prediction.Status = state.Completed; !cameTrue {
		prediction.Status, eventType, reason = state.Failed, "prediction_error", "a prediction failed"
	}
	event = t.emit(eventType, prediction.Expected, fields{"confidence": prediction.Confidence}, cause, prediction.Event)
	put(t, &t.Predictions, prediction)
	t.calibrate(prediction.Confidence, cameTrue, event)
	if hypothesis, ok := t.Beliefs.Get(prediction.Key); ok && hypothesis.IsHeld() {
		hypothesis.Evidence = withEvidence(hypothesis.Evidence, state.Evidence{Source: "prediction", Against: !cameTrue, Weight: 0.8})
		t.revise(hypothesis, reason, event)
	}
	return event
}
