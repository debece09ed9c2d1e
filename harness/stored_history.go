package harness

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/scenarios"
)

// storedHistory gives a stored mind's past to a scenario. The stimuli lose their
// grants, since a fork inherits no authority, and are named by their place in that past.
func (l Lab) storedHistory(name, from string) (history scenarios.History, err error) {
	p, err := l.keeper().pastOf(name, from)
	if err != nil {
		return history, err
	}
	frozen, err := p.start()
	if err != nil {
		return history, err
	}
	identities, err := p.identities()
	if err != nil {
		return history, err
	}
	history.Steps = map[string]scenarios.PastStep{}
	for n, c := range p.commits {
		var stimuli []scenarios.Stimulus
		if err := json.Unmarshal(c.Stimuli, &stimuli); err != nil {
			return history, err
		}
		for i, s := range stimuli {
			history.Stimuli = append(history.Stimuli, scenarios.Stimulus{ID: sentID(c.Steps[0].Step + i), Kind: s.Kind, Text: s.Text, Data: s.Data, Route: s.Route})
			if s.Grant != nil {
				history.Grants++
			}
		}
		for _, step := range c.Steps {
			history.Steps[sentID(step.Step)] = pastStep(step, identities[n])
		}
	}
	rows, _, err := l.inspect(context.Background(), frozen)
	if err != nil {
		return history, err
	}
	history.Policies = len(filter(rows, isPolicy))
	history.Snapshot = frozen.Snapshot
	history.Settings, err = scenarioKeys(frozen.Setup)
	return history, err
}

func pastStep(step rundata.Step, identity map[string]string) scenarios.PastStep {
	var events []string
	for _, event := range step.Events {
		events = append(events, event.Digest)
	}
	past := scenarios.PastStep{Reply: canon.Digest(step.Reply), Events: canon.Digest(strings.Join(events, " "))}
	if then := versionsOf(rules.Of(identity)); !maps.Equal(then, versionsOf(nil)) {
		past.Rules = then
	}
	return past
}

func versionsOf(set *rules.Set) map[string]string {
	versions := map[string]string{}
	set.Name(versions)
	return versions
}

// withRulesOfThePast lets a step go by the rules of the day that it was sent on, where those are older than the run's.
func withRulesOfThePast(ctx context.Context, step scenarios.PastStep) context.Context {
	if step.Rules == nil {
		return ctx
	}
	inForce := versionsOf(rules.From(ctx))
	older := versionsOf(rules.Of(step.Rules))
	for part, version := range older {
		then, _ := strconv.Atoi(version)
		now, _ := strconv.Atoi(inForce[part])
		older[part] = strconv.Itoa(min(then, now))
	}
	if maps.Equal(older, inForce) {
		return ctx
	}
	return rules.With(ctx, rules.Of(older))
}

func sentID(step int) string { return "sent-" + strconv.Itoa(step) }

// pastAnswers serves a stored mind's calls to the first trial of one case.
// Other trials and cases never share an answer, and so ask again.
type pastAnswers struct {
	log              *rundata.Log
	caseID, baseline string
	// keys lists the stored calls of each request's hash, in the order that they were made.
	keys map[string][]tape.Key
}

func (p pastAnswers) Answer(key tape.Key) (tape.Answer, bool, error) {
	isFirst := key.Case == p.caseID && key.Trial == 1 && (key.Variant == "" || key.Variant == p.baseline)
	if !isFirst || key.Scope != scopeMind || key.N > len(p.keys[key.Hash]) {
		return tape.Answer{}, false, nil
	}
	answer, found, err := p.log.Answer(p.keys[key.Hash][key.N-1])
	answer.Key = key
	return answer, found, err
}

// addPastAnswers lets a counterfactual's baseline repeat what the mind really
// did. A check and a replay stand on their recording alone.
func (r *runner) addPastAnswers() error {
	s := r.plan.whole
	if s.Past == "" || r.options.Calls == Live || r.command != "run" && r.command != "record" {
		return nil
	}
	p, err := r.lab.keeper().pastOf(s.Past, "")
	// A run's folder may go on in a store that lacks the mind.
	if errors.Is(err, stored.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	answers := pastAnswers{caseID: s.Cases[0].ID, baseline: s.Variants[0].Name, keys: map[string][]tape.Key{}}
	if answers.log, err = rundata.NewLog("the history of "+s.Past, p.tape, &rundata.Fork{ForkID: storedFork}); err != nil {
		return err
	}
	given := map[string]bool{}
	for _, stimulus := range s.Stimuli {
		given[stimulus.ID] = given[stimulus.ID] || stimulus.Recorded
	}
	for _, c := range p.commits {
		for _, call := range c.Calls {
			if call.N > 0 && given[sentID(call.Step)] {
				key := tape.Key{Scope: call.Scope, Case: strconv.Itoa(c.Seq), Trial: 1, Hash: call.Hash, N: call.N}
				answers.keys[call.Hash] = append(answers.keys[call.Hash], key)
			}
		}
	}
	r.sources = append(r.sources, dispatch.Source(answers))
	return nil
}
