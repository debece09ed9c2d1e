package scenarios

import (
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/recorder/provider"
)

func modelNames(models map[string]*provider.Model) []string { return slices.Sorted(maps.Keys(models)) }

func (l *loader) checkRoute(role, model string, models map[string]*provider.Model, at place) {
	roles := slices.Concat([]string{"default"}, l.spec.Roles, []string{JudgeRole})
	for _, fixed := range []map[string]place{l.usage.fixedRoles, l.usage.inheritedRoles} {
		for _, name := range slices.Sorted(maps.Keys(fixed)) {
			roles = appendNew(roles, name)
		}
	}
	if l.spec.Roles != nil && !slices.Contains(roles, role) {
		l.problems.Add(at.problem(problem.Choose(role, roles), "the %s mind has no role %q", l.spec.Name, role))
	}
	if models[model] == nil && model != provider.None && !l.modelsUnread {
		mend := problem.Choose(model, modelNames(models))
		if len(models) == 0 {
			mend = "declare it under `models`"
		}
		l.problems.Add(at.problem(mend, "unknown model %q", model))
	}
}

func (l *loader) refuseFixedRole(role string, at place) {
	if _, fixed := l.usage.fixedRoles[role]; fixed || role == JudgeRole {
		l.problems.Add(at.problem("set it in the scenario's own llm_roles", "the role %q must be the same for every variant and step", role))
	}
}

func (l *loader) checkFixedRoles() {
	base := l.scenario.Base
	for role, at := range l.usage.fixedRoles {
		if provider.Route(role, base.Roles, base.Models) == "" {
			l.problems.Add(at.problem("name one in llm_roles, as in {"+role+": MODEL}", "no model serves the role %q", role))
		}
	}
}

func (l *loader) checkRouteStimuli() {
	for _, s := range l.usage.routes {
		for role, model := range s.Route {
			l.refuseFixedRole(role, s.at)
			l.checkRoute(role, model, l.scenario.Base.Models, s.at)
			if model == provider.None && l.spec.NeedsModel {
				l.problems.Add(s.at.problem("route it to a model", "the %s mind cannot work without a model", l.spec.Name))
			}
		}
	}
}

// checkServed makes sure that no role is left without a model by oversight.
func (l *loader) checkServed(roles map[string]string, at place) {
	models := l.scenario.Base.Models
	for _, role := range l.spec.Roles {
		named, routed := roles[role]
		if !routed {
			named, routed = roles["default"]
		}
		needed := l.spec.NeedsModel && l.usage.says
		switch {
		case !routed && len(models) > 1:
			l.problems.Add(at.problem("add `llm_roles: {default: "+modelNames(models)[0]+"}`", "there are several models and none is the default"))
		case needed && !routed && len(models) == 0 && !l.modelsUnread:
			l.problems.Add(at.problem("declare one, as in `models: {main: openai/MODEL-ID}`", "the %s mind needs a model", l.spec.Name))
		case needed && named == provider.None:
			l.problems.Add(at.problem("route it to a model", "the %s mind cannot work with the role %q routed to none", l.spec.Name, role))
		}
	}
}
