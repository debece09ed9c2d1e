// Package frontier is a mind that repairs a small file tree held in its state.
// Models serve five organs, each a role. What they answer changes nothing until
// code admits it against the exact state that they saw. It touches no real file.
package frontier

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

const (
	name         = "frontier"
	stateVersion = 1
)

// The organs that models serve, and the two that are code.
const (
	modeling    = "modeling"
	hands       = "hands"
	soul        = "soul"
	eyes        = "eyes"
	imagination = "imagination"
	mindOrgan   = "mind"
	selfOrgan   = "self"
)

var roles = []string{modeling, hands, soul, eyes, imagination}

// The events that the mind emits.
const (
	imported   = "imported"
	written    = "written"
	observed   = "observed"
	proposed   = "proposed"
	launched   = "job_launched"
	patched    = "patch_proposed"
	admitted   = "patch_admitted"
	refused    = "admission_refused"
	routed     = "routed"
	edited     = "edited"
	judged     = "judged"
	falsePass  = "false_pass"
	falseFail  = "false_fail"
	resolved   = "item_resolved"
	blocked    = "item_blocked"
	upheld     = "claim_upheld"
	challenged = "claim_challenged"
	planned    = "plan_proposed"
	adopted    = "plan_adopted"
	retired    = "item_retired"
	superseded = "item_superseded"
	reordered  = "work_reordered"
)

// Kind returns the frontier kind of mind.
func Kind() minds.Kind { return kind{} }

type kind struct{}

func (kind) Spec() minds.Spec {
	return minds.Spec{
		Name: name, Versions: map[string]string{name: "1"}, Roles: slices.Clone(roles), NeedsModel: true,
		Events: []string{
			imported, written, observed, proposed, launched, patched, admitted, refused, routed, edited,
			judged, falsePass, falseFail, resolved, blocked, upheld, challenged, planned, adopted,
			retired, superseded, reordered,
		},
		CheckOperator: func(_ minds.Settings, data json.RawMessage) error {
			_, err := parseAction(data)
			return err
		},
	}
}

// byEvidence is the order in which challenges, plans and verdicts count.
const byEvidence = "evidence"

type config struct {
	// Order is how Self chooses among eligible items.
	Order       string `json:"order" oneof:"admission evidence"`
	MaxAttempts int    `json:"max_attempts" min:"1" max:"100"`
	// SoulReason asks Soul to explain itself before its verdict.
	SoulReason bool `json:"soul_reason"`
	// Instructions are added to an organ's system prompt.
	Instructions map[string]string `json:"instructions"`
}

func (kind) Configure(settings minds.Settings) (minds.Start, error) {
	c := config{MaxAttempts: 2, SoulReason: true}
	problems := tree.DecodeJSON(settings.Config, "config", &c)
	for role := range c.Instructions {
		if !slices.Contains(roles, role) {
			problems.Add(problem.Problem{Path: "config.instructions." + role, What: fmt.Sprintf("there is no organ %q", role), Mend: problem.Choose(role, roles)})
		}
	}
	for key, value := range map[string]json.RawMessage{"personality": settings.Personality, "workspace": settings.Workspace, "self_model": settings.SelfModel, "self": settings.Self} {
		if value != nil {
			problems.Add(problem.Problem{Path: key, What: "the frontier mind has no " + key, Mend: "remove it"})
		}
	}
	return func(_ context.Context, from minds.State, fork minds.Fork) (minds.Mind, error) {
		s := from.(state)
		m := &mind{config: c, ledger: admission.Open(s.Repo), checks: slices.Clip(s.Checks), counts: map[string]float64{}}
		if fork.Continued {
			maps.Copy(m.counts, s.Counts)
		}
		return m, nil
	}, problems.Err()
}

func (kind) Load(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil {
		record, err := admission.Begin[repo.State](name, struct{}{})
		return state{Version: stateVersion, Repo: record}, err
	}
	switch version := gjson.GetBytes(snapshot.State, "version").Int(); {
	case version > stateVersion:
		return nil, fmt.Errorf("the frontier state has version %d, and this build reads up to %d; upgrade forklab", version, stateVersion)
	case version < 1 || !gjson.GetBytes(snapshot.State, "repo").IsObject():
		return nil, fmt.Errorf("the snapshot does not hold a %s mind", name)
	}
	var s state
	if err := json.Unmarshal(snapshot.State, &s); err != nil {
		return nil, fmt.Errorf("the frontier state: %w", err)
	}
	return s, validateChecks(s.Checks)
}

type state struct {
	Version int                          `json:"version"`
	Repo    admission.Record[repo.State] `json:"repo"`
	// Checks lie outside Repo, from which every organ's document is made.
	Checks []check `json:"checks,omitempty"`
	// Counts are the fork's measures so far, kept so that they outlive a restart.
	Counts map[string]float64 `json:"counts,omitempty"`
}

func (s state) Encode() (minds.Content, error) { return minds.Content{State: admission.JSON(s)}, nil }

func (s state) Verify() error { return s.Repo.Verify() }
