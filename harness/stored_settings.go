package harness

import (
	"encoding/json"
	"time"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

func (l Lab) storedSettings(snapshot string) (json.RawMessage, error) {
	_, frozen, err := l.keeper().LoadSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	return scenarioKeys(frozen.Setup)
}

// writtenModel and writtenProgram are as a scenario writes them, with lengths of time as text.
type (
	writtenModel struct {
		*provider.Model
		Timeout string `json:"timeout,omitempty"`
	}
	writtenProgram struct {
		scenarios.Mind
		Name    string `json:"name,omitempty"`
		Timeout string `json:"timeout,omitempty"`
	}
)

// scenarioKeys words a stored mind's settings as a scenario would.
func scenarioKeys(setup stored.Setup) (json.RawMessage, error) {
	// An archive's config must not reach a user's program, which may take it for a command or an endpoint.
	if lacksCommand(setup) {
		return json.RawMessage("{}"), nil
	}
	var mind any = setup.Kind
	if setup.Program != nil {
		var program scenarios.Mind
		if err := json.Unmarshal(setup.Program, &program); err != nil {
			return nil, err
		}
		mind = writtenProgram{Mind: program, Timeout: writtenDuration(program.Timeout)}
	}
	models := map[string]writtenModel{}
	for name, model := range provider.AsDeclared(setup.Models) {
		models[name] = writtenModel{model, writtenDuration(model.Timeout)}
	}
	return plainJSON(struct {
		Mind   any                     `json:"mind"`
		Models map[string]writtenModel `json:"models,omitempty"`
		Roles  map[string]string       `json:"llm_roles,omitempty"`
		minds.Settings
	}{mind, models, setup.Roles, setup.Settings})
}

func writtenDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}
