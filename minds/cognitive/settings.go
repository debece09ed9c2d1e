package cognitive

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// The parts that an ablation switches off.
const (
	attention       = "attention"
	memoryRetrieval = "memory_retrieval"
	affect          = "affect"
	metacognition   = "metacognition"
	commitments     = "commitments"
	volition        = "volition"
	globalWorkspace = "global_workspace"
	curiosity       = "curiosity"
	association     = "association"
	goals           = "goals"
	narrative       = "narrative"
	notifications   = "notifications"
)

var ablations = []string{
	attention, memoryRetrieval, affect, metacognition, commitments, volition,
	globalWorkspace, curiosity, association, goals, narrative, notifications,
}

type settings struct {
	config      config
	personality personality
	overrides   workspaceOverrides
	selfModel   selfModelOverride
	ablated     []string
	// verbs are the words that the capabilities' names start with.
	verbs []string
}

type config struct {
	WorkspaceCapacity     int           `json:"workspace_capacity" min:"1" max:"32"`
	WorkingMemoryCapacity int           `json:"working_memory_capacity" min:"1" max:"64"`
	Decay                 float64       `json:"working_memory_decay" min:"0.1" max:"0.99"`
	AttentionWeights      features      `json:"attention_weights"`
	RetrievalLimit        int           `json:"retrieval_limit" min:"1" max:"32"`
	MaxCycles             int           `json:"max_cycles" min:"1" max:"10000"`
	MaxIntentions         int           `json:"max_intentions" min:"1" max:"32"`
	AssociationWindow     time.Duration `json:"association_window"`
	NotifyCooldown        time.Duration `json:"notify_cooldown"`
	PlanBudget            planBudget    `json:"plan_budget"`
	Capabilities          []capability  `json:"capabilities"`
}

type planBudget struct {
	Requests int `json:"requests" min:"1" max:"1000"`
	Replans  int `json:"replans" min:"0" max:"100"`
}

type capability struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Access      string  `json:"access" oneof:"read write"`
	Risk        float64 `json:"risk" min:"0" max:"1"`
	// Undoes names a capability with the opposite effect, and Fallback one to try when this fails.
	Undoes   string           `json:"undoes"`
	Fallback string           `json:"fallback"`
	Results  []scriptedResult `json:"results"`
}

type scriptedResult struct {
	Target string `json:"target"`
	Failed bool   `json:"failed"`
	Text   string `json:"text"`
}

type personality struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Curiosity   float64 `json:"curiosity" min:"0" max:"1"`
	Caution     float64 `json:"caution" min:"0" max:"1"`
	Scepticism  float64 `json:"scepticism" min:"0" max:"1"`
	Persistence float64 `json:"persistence" min:"0" max:"1"`
}

// workspaceOverrides hold texts. A thought whose summary contains one is always, or never, admitted.
type workspaceOverrides struct {
	Admit   []string `json:"admit"`
	Exclude []string `json:"exclude"`
}

type selfModelOverride struct {
	Name          string            `json:"name"`
	Capabilities  map[string]string `json:"capabilities"`
	KnowledgeGaps []string          `json:"knowledge_gaps"`
	CurrentGoals  []string          `json:"current_goals"`
}

func parseSettings(written minds.Settings) (*settings, error) {
	s := &settings{
		config: config{
			WorkspaceCapacity: 7, WorkingMemoryCapacity: 9, Decay: 0.85, AttentionWeights: defaultWeights, RetrievalLimit: 5, MaxCycles: 200,
			MaxIntentions: 5, AssociationWindow: 15 * time.Minute, NotifyCooldown: time.Hour, PlanBudget: planBudget{Requests: 10, Replans: 3},
		},
		personality: personality{Curiosity: 0.5, Caution: 0.5, Scepticism: 0.5, Persistence: 0.5},
		ablated:     written.Ablations,
	}
	var character any = &s.personality
	if gjson.ParseBytes(written.Personality).Type == gjson.String {
		character = &s.personality.Description
	}
	problems := slices.Concat(
		tree.DecodeJSON(written.Config, "config", &s.config), tree.DecodeJSON(written.Personality, "personality", character),
		tree.DecodeJSON(written.Workspace, "workspace", &s.overrides), tree.DecodeJSON(written.SelfModel, "self_model", &s.selfModel),
	)
	s.check(func(path, mend, format string, args ...any) {
		problems.Add(problem.Problem{Path: path, What: fmt.Sprintf(format, args...), Mend: mend})
	})
	for _, c := range s.config.Capabilities {
		if words := nameWords(c.Name); len(words) > 0 {
			s.verbs = append(s.verbs, words[0])
		}
	}
	return s, problems.Err()
}

func (s *settings) check(report func(path, mend, format string, args ...any)) {
	names := s.capabilityNames()
	for i, c := range s.config.Capabilities {
		path := fmt.Sprintf("config.capabilities.%d", i)
		switch {
		case len(nameWords(c.Name)) == 0 || strings.ContainsAny(c.Name, " *"):
			report(path, "write a name without spaces, such as restart_service", "a capability cannot be named %q", c.Name)
		case slices.Contains(names[:i], c.Name):
			report(path, "rename one", "two capabilities are named %q", c.Name)
		}
		for _, other := range []string{c.Undoes, c.Fallback} {
			if other != "" && !slices.Contains(names, other) {
				report(path, problem.Choose(other, names), "there is no capability %q", other)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.selfModel.Capabilities)) {
		path, effect := "self_model.capabilities."+name, s.selfModel.Capabilities[name]
		if !slices.Contains([]string{state.Allow, state.Ask, state.Deny}, effect) {
			report(path, "write allow, ask or deny", "%s cannot be %q", path, effect)
		}
		if !slices.Contains(names, name) {
			report(path, problem.Choose(name, names), "there is no capability %q", name)
		}
	}
	if slices.ContainsFunc(slices.Concat(s.overrides.Admit, s.overrides.Exclude), func(text string) bool { return strings.TrimSpace(text) == "" }) {
		report("workspace", "write the words to look for", "a blank text in workspace would match every thought")
	}
	if s.config.AttentionWeights.total() == 0 {
		report("config.attention_weights", "raise one, or use the ablation attention", "every attention weight is 0")
	}
}

func (s *settings) has(part string) bool { return !slices.Contains(s.ablated, part) }

func (s *settings) capabilityNames() (names []string) {
	for _, c := range s.config.Capabilities {
		names = append(names, c.Name)
	}
	return names
}

func (s *settings) capability(name string) (capability, bool) {
	i := slices.IndexFunc(s.config.Capabilities, func(c capability) bool { return c.Name == name })
	if i < 0 {
		return capability{}, false
	}
	return s.config.Capabilities[i], true
}

func nameWords(name string) []string {
	return language.Words(strings.NewReplacer(".", " ", "-", " ", ":", " ").Replace(name))
}
