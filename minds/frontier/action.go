package frontier

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

// action is an operator's stimulus. One field is set.
type action struct {
	Import  *repo.Import `json:"import,omitempty"`
	Write   repo.Write   `json:"write,omitempty"`
	Check   []check      `json:"check,omitempty"`
	Select  string       `json:"select,omitempty"`
	Survey  bool         `json:"survey,omitempty"`
	Work    string       `json:"work,omitempty"`
	Inspect string       `json:"inspect,omitempty"`
	Plan    string       `json:"plan,omitempty"`

	Retire    string             `json:"retire,omitempty"`
	Supersede *repo.Supersession `json:"supersede,omitempty"`
}

func parseAction(data json.RawMessage) (a action, err error) {
	if err := tree.DecodeJSON(data, "operator", &a).Err(); err != nil {
		return a, err
	}
	var set map[string]json.RawMessage
	if err := json.Unmarshal(admission.JSON(a), &set); err != nil || len(set) != 1 {
		return a, errors.New("an operator has one action; give it one of import, write, check, select, survey, work, inspect, plan, retire, supersede")
	}
	// What the host writes can be tried on a blank mind, before anything is paid for.
	switch {
	case a.Import != nil:
		_, err = repo.State{}.Entry(*a.Import, 1, "")
	case a.Write != nil:
		_, err = repo.State{}.Entry(a.Write, 1, "")
	}
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		return a, fmt.Errorf("operator: %s", refusal.Detail)
	}
	for _, id := range []*string{&a.Select, &a.Work, &a.Inspect, &a.Plan, &a.Retire} {
		*id = strings.TrimSpace(*id)
	}
	if s := a.Supersede; s != nil {
		s.Item = strings.TrimSpace(s.Item)
		s.By = strings.TrimSpace(s.By)
		if s.Item == "" || s.By == "" {
			return a, errors.New("operator: supersede names two items; write {item: f1, by: f2}")
		}
	}
	return a, validateChecks(a.Check)
}
