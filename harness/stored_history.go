package harness

import (
	"encoding/json"
	"strconv"

	"github.com/forklab/forklab/internal/provider"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// storedHistory gives a stored mind's past to a scenario. The stimuli lose their
// grants, since a fork inherits no authority, and are named by their place in that past.
func (l Lab) storedHistory(name, from string) (history scenarios.History, err error) {
	p, err := l.Stored().pastOf(name, from)
	if err != nil {
		return history, err
	}
	frozen, err := p.start()
	if err != nil {
		return history, err
	}
	for _, c := range p.commits {
		var stimuli []scenarios.Stimulus
		if err := json.Unmarshal(c.Stimuli, &stimuli); err != nil {
			return history, err
		}
		for i, s := range stimuli {
			id := "sent-" + strconv.Itoa(c.Steps[0].Step+i)
			history.Stimuli = append(history.Stimuli, scenarios.Stimulus{ID: id, Kind: s.Kind, Text: s.Text, Data: s.Data, Route: s.Route})
		}
	}
	setup := frozen.Setup
	var mind any = setup.Kind
	if setup.Program != nil {
		mind = setup.Program
	}
	history.Snapshot = frozen.Snapshot
	history.Settings, err = json.Marshal(struct {
		Mind   any                        `json:"mind"`
		Models map[string]*provider.Model `json:"models,omitempty"`
		Roles  map[string]string          `json:"llm_roles,omitempty"`
		minds.Settings
	}{mind, setup.Models, setup.Roles, setup.Settings})
	return history, err
}
