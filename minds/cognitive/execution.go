package cognitive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// advance takes the step in hand.
func (t *turn) advance(plan state.Plan, intention state.Intention, cause string) error {
	if plan.Next == len(plan.Steps) {
		t.complete(plan, intention, cause)
		return nil
	}
	switch step := plan.Steps[plan.Next]; {
	case step.Capability != "":
		return t.request(plan, intention, cause)
	case step.Recall != "":
		t.retrieve(step.Recall, features{Confidence: 0.7}, cause)
	case step.Ask != "":
		t.notify(step.Ask, cause)
	case plan.Status != state.Waiting:
		plan.Status, plan.Until = state.Waiting, t.now.Add(step.Wait)
		t.savePlan(plan, cause)
		return nil
	}
	t.stepDone(plan, cause)
	return nil
}

func (t *turn) stepDone(plan state.Plan, event string) {
	plan.Done = slices.Concat(plan.Done, plan.Steps[plan.Next:plan.Next+1])
	plan.Next, plan.Status = plan.Next+1, state.Active
	t.savePlan(plan, event)
}

// request asks for a capability. Its event names the intention, the want and the authority behind it.
func (t *turn) request(plan state.Plan, intention state.Intention, cause string) error {
	action := plan.Steps[plan.Next].Action
	if _, declared := t.capability(action.Capability); !declared {
		t.fail(intention, "config.capabilities has no "+action.Capability, cause)
		return nil
	}
	if plan.Requests >= t.config.PlanBudget.Requests {
		t.fail(intention, "the budget of requests is spent", cause)
		return nil
	}
	if reason, restraint := t.restraint(action); reason != "" {
		event := t.emit("step_failed", action.String(), fields{"reason": reason}, cause, restraint)
		return t.replan(plan, intention, state.Setback{Action: action, Refused: true, Reason: reason}, event)
	}
	if plan.Requests++; plan.Requests == 1 {
		t.Fork.Tallies["intentions_acted_on"]++
	}
	want, _ := t.Wants.Get(plan.Key)
	r := t.ruling(action)
	plan.Event = t.emit(minds.CapabilityRequested, action.String(), fields{
		"name": action.Capability, "arguments": fields{"target": action.Target},
		"intention": intention.Description, "want": want.Description, "origin": want.Origin, "authority": r.authority, "effect": r.effect,
	}, cause, intention.Event)
	return t.enforce(plan, intention, r)
}

// restraint says why the mind itself will not ask for an action, and gives the event behind that.
func (t *turn) restraint(action state.Action) (reason, event string) {
	if c, found := t.forbidding(action); found && !c.UnlessApproved {
		return "I am committed: " + c.Description, c.Event
	}
	for _, w := range live(t.Wants) {
		if w.Avoid && t.opposed(w, state.Want{Action: action}) {
			return "I was told " + quote(w.Description), w.Event
		}
	}
	return "", ""
}

// enforce applies a ruling to the request that is the plan's latest event.
func (t *turn) enforce(plan state.Plan, intention state.Intention, r ruling) error {
	action := plan.Steps[plan.Next].Action
	event := t.emit("policy_decision", r.effect+" "+action.String(), fields{"name": action.Capability, "effect": r.effect, "authority": r.authority}, plan.Event, r.event)
	t.learnPolicy(action.Capability, event)
	switch r.effect {
	case state.Deny:
		return t.replan(plan, intention, state.Setback{Action: action, Refused: true, Reason: action.String() + " was denied"}, event)
	case state.Ask:
		plan.Status = state.AwaitingApproval
		t.savePlan(plan, plan.Event)
		t.report(plan.Key, "I need approval for "+action.String()+".")
		t.notify("Approval is needed for "+action.String(), event)
		return nil
	}
	if result, scripted := t.scripted(action); scripted {
		return t.verify(plan, intention, result, event)
	}
	plan.Status = state.AwaitingResult
	t.savePlan(plan, event)
	t.report(plan.Key, "I have requested "+action.String()+" and await the result.")
	return nil
}

// scripted returns an action's next result from the config. The last one repeats.
func (t *turn) scripted(action state.Action) (scriptedResult, bool) {
	c, _ := t.capability(action.Capability)
	results := slices.DeleteFunc(slices.Clone(c.Results), func(r scriptedResult) bool { return !matches(r.Target, action.Target) })
	if len(results) == 0 {
		return scriptedResult{}, false
	}
	used := t.Fork.Results[action.String()]
	t.Fork.Results[action.String()]++
	return results[min(max(used, 0), len(results)-1)], true
}

// verify checks a result against what the step expects, and lets the mind perceive it.
func (t *turn) verify(plan state.Plan, intention state.Intention, result scriptedResult, causes ...string) error {
	step := plan.Steps[plan.Next]
	event := t.emit("result_received", cmp.Or(result.Text, step.String()), fields{"name": step.Capability, "failed": result.Failed}, causes...)
	if result.Text != "" {
		t.notice(percept{text: result.Text, source: fromTool, event: event})
	}
	reason := step.String() + " failed"
	if !result.Failed {
		if strings.Contains(strings.ToLower(result.Text), strings.ToLower(step.Expect)) {
			t.stepDone(plan, t.emit("step_verified", step.String(), nil, event))
			return nil
		}
		reason = "the result of " + step.String() + " lacks " + quote(step.Expect)
	}
	event = t.emit("step_failed", step.String(), fields{"reason": reason}, event)
	if slices.ContainsFunc(plan.Setbacks, func(s state.Setback) bool { return s.Action == step.Action }) {
		t.warn("repeated_execution_failure", step.String(), event, nil)
	}
	return t.replan(plan, intention, state.Setback{Action: step.Action, Reason: reason}, event)
}

// eachWaiting calls do for the plans with a status whose step in hand a pattern covers, and counts them.
func (t *turn) eachWaiting(status string, pattern state.Action, do func(state.Plan, state.Intention) error) (n int, err error) {
	for _, plan := range live(t.Plans) {
		if plan.Status == status && plan.Next < len(plan.Steps) && covers(pattern, plan.Steps[plan.Next].Action) && err == nil {
			intention, _ := t.Intentions.Get(plan.Key)
			n, err = n+1, do(plan, intention)
		}
	}
	return n, err
}
