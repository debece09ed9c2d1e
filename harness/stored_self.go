package harness

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// Grant returns a grant file for permissions, a JSON map of `create`, `settle`
// and `profile`. It holds only at the mind's present head, and only for the
// message with that key (with "", the next without one) or else for its due wake.
func (s keeper) Grant(name string, permissions []byte, key string, forWake bool) ([]byte, error) {
	head, frozen, err := s.LoadMind(name)
	if err != nil {
		return nil, err
	}
	binding := selfstate.Binding{Subject: name, Head: head.Head, Occasion: head.Occasion(minds.Say, key)}
	if forWake {
		binding.Occasion = key
	}
	grant, err := selfstate.Issue(frozen.Snapshot.State, binding, permissions)
	if err != nil {
		return nil, badInput(err)
	}
	return plainJSON(grant)
}

// bind gives each stimulus of a mind with a self its occasion, and one of them the grant.
func (s keeper) bind(stimuli []sentStimulus, head stored.Mind, message stored.Message, stillGoing int) error {
	if head.Self == "" {
		if message.Grant != nil {
			return badInput(selfstate.ErrPlain)
		}
		return nil
	}
	last, granted := len(stimuli)-1, len(stimuli)-1
	for i := range stimuli {
		key := map[bool]string{true: message.Key}[i == last]
		if stimuli[i].Kind == scenarios.Route {
			continue
		}
		occasion := &selfstate.Occasion{Subject: head.Name, Head: head.Head, ID: head.Occasion(stimuli[i].Kind, key), Yields: i < last}
		earlier, err := s.Attempts(head.Name, occasion.ID, stored.Page{})
		if err != nil {
			return err
		}
		occasion.Spent = usedUp(filter(earlier.Items, func(a stored.Attempt) bool {
			return a.Request == requestOf(message) || stimuli[i].Kind == minds.Wait
		}), stillGoing)
		if bound := gjson.GetBytes(message.Grant, "occasion").Str; stimuli[i].Kind == minds.Wait && (bound == "" || bound == occasion.ID) {
			granted = i
		}
		stimuli[i].Occasion = occasion
	}
	if message.Grant != nil {
		grant, err := selfstate.ParseGrant(message.Grant)
		if err != nil {
			return badInput(err)
		}
		stimuli[granted].Grant = admission.JSON(grant)
	}
	return nil
}

// usedUp counts the attempts that go towards a request's limit. A provider's failure is not the request's fault, and does not.
func usedUp(attempts []stored.Attempt, stillGoing int) int {
	count := map[string]int{}
	for _, a := range attempts {
		count[a.Outcome]++
	}
	killed := max(count[stored.Unfinished]-stillGoing, 0)
	return count[selfstate.Rejected] + count[admission.InvalidOutput] + killed
}

// refusedUnasked returns the error for a request that was turned away before any model saw it, which spends no attempt.
func (f *sandbox) refusedUnasked(err error) error {
	steps := f.record.Steps
	switch reason := admission.ReasonOf(err); {
	case reason == selfstate.StaleGrant:
		return stored.Errorf(stored.ErrConflict, "%w", err)
	case reason == selfstate.ViewTooLarge:
		return badInput(err)
	case reason == "" || len(steps) == 0:
		return nil
	}
	for _, event := range steps[len(steps)-1].Events {
		if event.Type == selfstate.GrantRefused {
			return badInput(err)
		}
	}
	return nil
}

// ruleBroken returns the fixed word for the rule by which a proposal was rejected.
func ruleBroken(err error) string {
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok && refusal.Reason == selfstate.Rejected {
		rule, _, _ := strings.Cut(refusal.Detail, ":")
		return rule
	}
	return ""
}

// Verify checks every commit of a mind, and replays any chain that its state
// holds through that chain's guard. Its error names the first commit at fault.
func (s keeper) Verify(name string) (commits int, err error) {
	if commits, err = s.VerifyChain(name); err != nil {
		return 0, err
	}
	_, frozen, err := s.LoadMind(name)
	if err != nil {
		return 0, err
	}
	_, kind, err := s.lab.kindOf(frozen.Setup)
	if err != nil {
		return 0, err
	}
	if _, err := loadVerified(kind, frozen.Snapshot); err != nil {
		return 0, stored.Errorf(stored.ErrDamaged, "the state of the mind %q is unsound: %w", name, err)
	}
	return commits, nil
}

func loadVerified(kind minds.Kind, snapshot *minds.Snapshot) (minds.State, error) {
	state, err := kind.Load(snapshot)
	if verifier, ok := state.(admission.Verifier); ok && err == nil {
		err = verifier.Verify()
	}
	return state, err
}
