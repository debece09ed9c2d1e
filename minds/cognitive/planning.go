package cognitive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const maxPlanSteps = 30

// proposePlanWork brings up the next thing to do for each open intention.
func (t *turn) proposePlanWork() {
	if !t.has(volition) {
		return
	}
	for _, intention := range live(t.Intentions) {
		want, _ := t.Wants.Get(intention.Key)
		plan, _ := t.Plans.Get(intention.Key)
		th := &thought{process: "act", subject: intention.Key, features: t.claimOf(want), causes: []string{plan.Event}}
		work := t.advance
		switch {
		case !plan.IsLive():
			th.process, th.summary, th.causes, work = "plan", intention.Description, []string{intention.Event}, t.draft
		case plan.Status == state.Active, plan.Status == state.Waiting && !t.now.Before(plan.Until):
			th.summary = intention.Description
		default:
			continue
		}
		th.occasion = fmt.Sprint(intention.Order, plan.Order)
		th.effect = func(cause string) error {
			// An earlier thought of the same cycle may have ended the intention.
			if now, _ := t.Intentions.Get(intention.Key); now != intention {
				return nil
			}
			return work(plan, intention, cause)
		}
		t.propose(th)
	}
}

// draft makes an intention's first plan.
func (t *turn) draft(_ state.Plan, intention state.Intention, cause string) (err error) {
	want, _ := t.Wants.Get(intention.Key)
	goal, _ := t.Goals.Get(want.Goal)
	procedure, known := t.Memories.Get(state.MemoryKey(state.Procedural, howTo+intention.Description))
	plan := state.Plan{Header: state.Header{Key: intention.Key}}
	switch {
	case goal.Steps != nil:
		plan.Strategy, plan.Steps = "given", goal.Steps
	case want.Origin == curiosity:
		plan.Strategy, plan.Steps = "investigate", []state.Step{{Recall: afterColon(intention.Description)}, {Ask: intention.Description}}
	case known && procedure.Steps != nil && t.has(memoryRetrieval):
		cause = t.emit("memory_retrieved", procedure.Content, fields{"kind": state.Procedural, "relevance": 1}, cause, procedure.Event)
		plan.Strategy, plan.Steps = "procedure", procedure.Steps
	case t.modelPlans():
		plan.Strategy = "model"
		plan.Steps, err = t.askForPlan(intention, nil)
	case want.Capability != "":
		plan.Strategy, plan.Steps = "direct", []state.Step{{Action: want.Action}}
	}
	switch {
	case err != nil:
	case len(plan.Steps) == 0:
		t.fail(intention, "I have no means to do it", cause)
	default:
		t.adopt(plan, "plan_created", cause, intention.Event)
	}
	return err
}

const howTo = "I know how to do this: "

func afterColon(title string) string { return title[strings.Index(title, ":")+1:] }

func (t *turn) modelPlans() bool { return len(t.config.Capabilities) > 0 && t.hasModel(rolePlan) }

func (t *turn) adopt(plan state.Plan, eventType string, causes ...string) {
	plan.Revision, plan.Next, plan.Status = plan.Revision+1, 0, state.Active
	t.Fork.Tallies["plan_steps"] += float64(len(plan.Steps))
	t.savePlan(plan, t.emit(eventType, plan.Outline(), fields{"strategy": plan.Strategy, "revision": plan.Revision}, causes...))
}

// savePlan stores a plan as the event left it.
func (t *turn) savePlan(plan state.Plan, event string) {
	plan.Header = t.header(plan.Key, event)
	put(t, &t.Plans, plan)
}

// replan answers a setback at the step in hand.
func (t *turn) replan(plan state.Plan, intention state.Intention, setback state.Setback, cause string) (err error) {
	plan.Setbacks = slices.Concat(plan.Setbacks, []state.Setback{setback})
	t.savePlan(plan, cause)
	t.feel(frustration, 0.15, cause)
	if plan.Revision > t.config.PlanBudget.Replans {
		t.fail(intention, setback.Reason+", and the budget of replans is spent", cause)
		return nil
	}
	if t.modelPlans() {
		plan.Strategy = "model"
		plan.Steps, err = t.askForPlan(intention, plan.Setbacks)
	} else {
		plan.Strategy, plan.Steps = t.recover(plan, setback)
	}
	switch {
	case err != nil:
	case len(plan.Steps) == 0:
		t.fail(intention, setback.Reason, cause)
	default:
		t.adopt(plan, "plan_revised", cause, intention.Event)
	}
	return err
}

// recover retries a failed request once, after a look at its target if a
// capability reads. Then it tries the fallback. A refusal is never retried.
func (t *turn) recover(plan state.Plan, setback state.Setback) (strategy string, steps []state.Step) {
	setbacksOf := func(name string) (n int) {
		for _, s := range plan.Setbacks {
			if s.Action == (state.Action{Capability: name, Target: setback.Target}) {
				n++
			}
		}
		return n
	}
	rest := slices.Clone(plan.Steps[plan.Next:])
	failed, _ := t.capability(setback.Capability)
	switch {
	case !setback.Refused && setbacksOf(failed.Name) == 1:
		for _, c := range t.config.Capabilities {
			if look := (state.Action{Capability: c.Name, Target: setback.Target}); c.Access == "read" && failed.Access != "read" && t.ruling(look).effect == state.Allow {
				return "diagnose", append([]state.Step{{Action: look}}, rest...)
			}
		}
		return "retry", rest
	case failed.Fallback != "" && setbacksOf(failed.Fallback) == 0:
		rest[0].Capability = failed.Fallback
		return "fallback", rest
	}
	return "", nil
}

func (t *turn) askForPlan(intention state.Intention, setbacks []state.Setback) (steps []state.Step, err error) {
	var offered, problems []string
	for _, c := range t.config.Capabilities {
		offered = append(offered, strings.TrimSuffix(c.Name+": "+c.Description, ": "))
	}
	text := "Capabilities:\n" + bullets(offered) + "\nObjective: " + intention.Description
	for _, s := range setbacks {
		problems = append(problems, s.Reason)
	}
	if problems != nil {
		text += "\nWhat went wrong so far:\n" + bullets(problems)
	}
	var answer struct{ Steps []state.Action }
	prompt := dialogue("Plan the fewest steps that reach the objective. Each step uses one capability on a target. Give no steps if none would help.", text)
	err = t.consult(rolePlan, prompt, func(s shapes) string {
		return s.object("steps", s.list(s.object("capability", s.choice(t.capabilityNames()...), "target", s.text(60)), min(t.config.PlanBudget.Requests, maxPlanSteps)))
	}, &answer)
	for _, action := range answer.Steps {
		steps = append(steps, state.Step{Action: action})
	}
	return steps, err
}

func (t *turn) fail(intention state.Intention, reason, cause string) {
	event := t.emit("plan_failed", intention.Description, fields{"reason": reason}, cause)
	t.endIntention(intention.Key, state.Failed, reason, event)
	line := "I could not do " + quote(intention.Description) + ": " + reason + "."
	t.report(intention.Key, line)
	t.notify(line, event)
	t.narrate(line, event)
}

// complete ends a plan that has run its course, and keeps what worked as a procedure.
func (t *turn) complete(plan state.Plan, intention state.Intention, cause string) {
	want, _ := t.Wants.Get(intention.Key)
	event := t.emit("plan_completed", intention.Description, fields{"requests": plan.Requests, "revision": plan.Revision}, cause)
	t.endIntention(intention.Key, state.Completed, "its plan was carried out", event)
	// Having asked is not having found out, so an investigation's goal stays open.
	if want.Origin == curiosity {
		return
	}
	t.remember(state.Memory{Kind: state.Procedural, Content: howTo + intention.Description, Importance: 0.7, Steps: plan.Done}, event)
	t.feel(frustration, -0.2, event)
	t.closeGoal(want.Goal, state.Completed, event)
	t.closeCommitment(want.Commitment, state.Completed, event)
	line := "I completed " + quote(intention.Description) + "."
	t.report(intention.Key, line)
	t.narrate(line, event)
}
