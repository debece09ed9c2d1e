package cognitive

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/internal/guard"
)

// In a mind with a self, the table of commitments that volition weighs follows
// the guarded self-state, and nothing else writes it.

func (t *turn) isGuarded() bool {
	_, guarded := guard.State(t.host)
	return guarded
}

// givenName is the profile's `name`, or else the personality's.
func (t *turn) givenName() string {
	self, _ := guard.State(t.host)
	name := strings.TrimSpace(gjson.GetBytes(self.Profile.Data, "name").Str)
	if name == "" || name != t.personality.Name && t.predates(rules.CognitiveProfileName) {
		return t.personality.Name
	}
	return name
}

// acceptGranted is the rules' answer to a grant: they do all that it allows.
func (t *turn) acceptGranted(cause string) error {
	if err := guard.AcceptGranted(t.host); err != nil {
		return err
	}
	return t.followSelf(cause)
}

func (t *turn) followSelf(cause string) error {
	self, _ := guard.State(t.host)
	for _, id := range slices.Sorted(maps.Keys(self.Commitments)) {
		key, guarded := selfstate.CommitmentPrefix+id, self.Commitments[id]
		switch held, known := t.Commitments.Get(key); {
		case !known:
			c, err := t.readTerms(guarded.Terms)
			if err != nil {
				return fmt.Errorf("the terms of the commitment %q: %w", id, err)
			}
			t.makeCommitment(key, c, cause)
			t.news = append(t.news, "I am committed: "+sentence(c.Description))
		case held.Status == state.Active && guarded.Status != selfstate.Open:
			t.closeCommitment(key, map[string]string{selfstate.Closed: state.Completed, selfstate.Retracted: state.Released}[guarded.Status], cause)
			t.news = append(t.news, "My commitment "+quote(held.Description)+" is "+guarded.Status+".")
		}
	}
	return nil
}

// readTerms takes prose as a description, and a JSON object as an operator's `commitment`.
func (t *turn) readTerms(terms string) (commitmentAction, error) {
	if !tree.IsJSON([]byte(terms), tree.MaxStoredDepth) || !gjson.Parse(terms).IsObject() {
		return commitmentAction{Description: terms}, nil
	}
	a, _, err := parseOperator([]byte(`{"commitment":` + terms + "}"))
	if err != nil {
		return commitmentAction{}, err
	}
	if a.Commitment.ID != "" || a.Commitment.Status != "" {
		return commitmentAction{}, fmt.Errorf("they cannot have an id or a status; the grant gives those")
	}
	return *a.Commitment, t.checkCapabilities(a)
}

// awaitsSettlement keeps a finished plan or a deadline from settling what only a grant may.
func (t *turn) awaitsSettlement(c state.Commitment, status, cause string) bool {
	self, guarded := guard.State(t.host)
	if !guarded || self.Commitments[strings.TrimPrefix(c.Key, selfstate.CommitmentPrefix)].Status != selfstate.Open {
		return false
	}
	t.notify("A commitment looks "+status+", and stays open until it is settled: "+c.Description, cause)
	return true
}
