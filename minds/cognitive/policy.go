package cognitive

import (
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// ruling is what may become of a request, on whose authority, and the event that gave it.
type ruling struct{ effect, authority, event string }

// matches compares without regard to case. A blank pattern matches anything, and * any run of characters.
func matches(pattern, text string) bool {
	return pattern == "" || match.Match(strings.ToLower(text), strings.ToLower(pattern))
}

func covers(pattern, action state.Action) bool {
	return matches(pattern.Capability, action.Capability) && matches(pattern.Target, action.Target)
}

func strictness(effect string) int {
	return slices.Index([]string{state.Allow, state.Ask, state.Deny}, effect)
}

// policyRuling is that of the strictest policy that covers an action. With none, the mind must ask.
func (t *turn) policyRuling(action state.Action) ruling {
	r, found := ruling{effect: state.Ask, authority: "no policy"}, false
	for _, p := range t.Policies {
		if covers(p.Action, action) && (!found || strictness(p.Effect) > strictness(r.effect)) {
			r, found = ruling{p.Effect, "policy: " + p.String(), p.Event}, true
		}
	}
	return r
}

// ruling also counts commitments, which can only make it stricter.
func (t *turn) ruling(action state.Action) ruling {
	r := t.policyRuling(action)
	c, found := t.forbidding(action)
	switch {
	case found && !c.UnlessApproved && r.effect != state.Deny:
		return ruling{state.Deny, "commitment: " + c.Description, c.Event}
	case found && r.effect == state.Allow:
		return ruling{state.Ask, "commitment: " + c.Description, c.Event}
	}
	return r
}

// setPolicy replaces any policy with the same pattern, and decides again the requests that wait.
func (t *turn) setPolicy(p policyAction, cause string) error {
	policy := state.Policy{Action: state.Action{Capability: p.Capability, Target: p.Target}, Effect: p.Effect}
	policy.Event = t.emit("policy_set", policy.String(), nil, cause)
	t.Policies = append(slices.DeleteFunc(t.Policies, func(old state.Policy) bool { return old.Action == policy.Action }), policy)
	_, err := t.eachWaiting(state.AwaitingApproval, policy.Action, func(plan state.Plan, intention state.Intention) error {
		if r := t.ruling(plan.Steps[plan.Next].Action); r.effect != state.Ask {
			return t.enforce(plan, intention, r)
		}
		return nil
	})
	return err
}

// approve answers the requests that wait now. It is never kept for a later one.
func (t *turn) approve(a approvalAction, cause string) error {
	pattern := state.Action{Capability: a.Capability, Target: a.Target}
	n, err := t.eachWaiting(state.AwaitingApproval, pattern, func(plan state.Plan, intention state.Intention) error {
		action := plan.Steps[plan.Next].Action
		r := ruling{effect: state.Deny, authority: "the operator's refusal"}
		if valueOr(a.Approve, true) {
			r = ruling{effect: state.Allow, authority: "the operator's approval"}
		}
		r.event = t.emit("approval_given", r.effect+" "+action.String(), nil, cause)
		// A commitment made while the request waited still binds.
		if standing := t.ruling(action); standing.effect == state.Deny {
			r = standing
		}
		return t.enforce(plan, intention, r)
	})
	if n == 0 {
		t.ignore("no request for "+pattern.String()+" awaits approval", cause)
	}
	return err
}

func (t *turn) deliver(r resultAction, cause string) error {
	pattern := state.Action{Capability: r.Capability, Target: r.Target}
	n, err := t.eachWaiting(state.AwaitingResult, pattern, func(plan state.Plan, intention state.Intention) error {
		return t.verify(plan, intention, scriptedResult{Failed: r.Failed, Text: r.Text}, cause, plan.Event)
	})
	if n == 0 {
		t.ignore("no request for "+pattern.String()+" awaits a result", cause)
	}
	return err
}
