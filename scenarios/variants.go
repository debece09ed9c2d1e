package scenarios

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/variants"
)

func (l *loader) loadVariants() {
	base := &tree.Node{Kind: tree.Map, File: l.root.File, Line: l.root.Line}
	for _, key := range variants.Keys() {
		if value := l.root.Get(key); !value.Is(tree.Null) && !slices.Contains([]string{"omit", "switch", "inject"}, key) {
			base = base.With(key, value)
		}
	}
	base = l.withFullModels(base)
	s := l.scenario
	s.Base = l.parseSettings(base)
	l.checkFixedRoles()
	l.checkRouteStimuli()
	expanded := withoutHalfSwitches(variants.Expand(base, l.withProtocol(base), l.document.Matrix, l.problems))
	var merged []*tree.Node
	for _, v := range expanded {
		merged = append(merged, tree.Merge(base, l.checkOverrides(l.withFullModels(v.Overrides))))
	}
	l.findPlaceholders(merged)
	for i, v := range expanded {
		settings := l.withTemplates(merged[i])
		variant := l.parseSettings(settings)
		variant.Name, variant.Axes = v.Name, v.Axes
		if slices.ContainsFunc(s.Variants, func(other Variant) bool { return other.Name == v.Name }) {
			l.problems.Add(l.root.Nearest("variants").Problem("rename one", "two variants are named %q", v.Name))
		}
		l.checkEndpoints(variant, settings)
		l.checkServed(variant.Roles, placeOf(settings.Nearest("llm_roles")))
		l.checkOmissions(variant, settings)
		l.checkMindSettings(variant, settings)
		s.Variants = append(s.Variants, variant)
	}
}

func (l *loader) withFullModels(settings *tree.Node) *tree.Node {
	written := settings.Get("models")
	if written == nil {
		return settings
	}
	models := provider.Normalise(written, l.problems)
	if models == nil {
		l.modelsUnread = true
	}
	if !models.Is(tree.Map) {
		models = &tree.Node{Kind: tree.Map, File: written.File, Line: written.Line}
	}
	return settings.With("models", models)
}

func (l *loader) parseSettings(settings *tree.Node) Variant {
	v := Variant{Models: provider.Parse(settings.Get("models"), l.problems)}
	for key, target := range map[string]any{
		"llm_roles": &v.Roles, "omit": &v.Omit, "ablations": &v.Ablations,
		"config": &v.Config, "personality": &v.Personality, "workspace": &v.Workspace, "self_model": &v.SelfModel, "self": &v.Self,
	} {
		tree.Decode(settings.Get(key), key, target, l.problems)
	}
	for role, model := range v.Roles {
		l.checkRoute(role, model, v.Models, placeOf(settings.Get("llm_roles").Get(role)))
	}
	l.parseSwitch(&v, settings.Get("switch"))
	l.parseInjections(&v, settings.Get("inject"))
	return v
}

// checkOverrides returns the overrides without those of models that do not exist.
func (l *loader) checkOverrides(overrides *tree.Node) *tree.Node {
	for role, value := range overrides.Get("llm_roles").Pairs {
		l.refuseFixedRole(role, placeOf(value))
	}
	models := overrides.Get("models")
	if models == nil {
		return overrides
	}
	known := &tree.Node{Kind: tree.Map, File: models.File, Line: models.Line}
	for name, value := range models.Pairs {
		if l.scenario.Base.Models[name] == nil {
			l.problems.Add(value.Problem(problem.Choose(name, modelNames(l.scenario.Base.Models)), "the scenario has no model %q to override", name))
		} else {
			known = known.With(name, value)
		}
	}
	return overrides.With("models", known)
}

// checkEndpoints refuses a change that is in no request's hash: the variants would share their answers.
func (l *loader) checkEndpoints(v Variant, settings *tree.Node) {
	for name, model := range v.Models {
		base := l.scenario.Base.Models[name]
		var key string
		switch {
		case model.API != base.API:
			key = "api"
		case model.BaseURL != base.BaseURL:
			key = "base_url"
		case model.Endpoint != base.Endpoint:
			key = "endpoint"
		case model.Batch != base.Batch:
			key = "batch"
		case !maps.Equal(model.Headers, base.Headers):
			key = "headers"
		case !slices.Equal(model.PassHeaders, base.PassHeaders):
			key = "pass_headers"
		default:
			continue
		}
		l.problems.Add(settings.Get("models").Get(name).Nearest(key).Problem("declare another model and route to it", "a variant cannot change the %s of the model %q", key, name))
	}
}

func (l *loader) checkOmissions(v Variant, settings *tree.Node) {
	for i, id := range v.Omit {
		node := settings.Nearest("omit." + strconv.Itoa(i))
		switch expects, exists := l.usage.ids[id]; {
		case !exists && l.scenario.Cases != nil:
			l.problems.Add(node.Problem(problem.Choose(id, slices.Sorted(maps.Keys(l.usage.ids))), "no stimulus has the id %q", id))
		case expects:
			l.problems.Add(node.Problem("move the expectation to a later stimulus", "the stimulus %q has an expectation, so it cannot be omitted", id))
		}
	}
}

func (l *loader) checkMindSettings(v Variant, settings *tree.Node) {
	if l.scenario.Kind == nil {
		return
	}
	for i, ablation := range v.Ablations {
		if !slices.Contains(l.spec.Ablations, ablation) {
			node := settings.Nearest("ablations." + strconv.Itoa(i))
			l.problems.Add(node.Problem(problem.Choose(ablation, l.spec.Ablations), "the %s mind has no ablation %q", l.spec.Name, ablation))
		}
	}
	unfilled := settings
	if config := settings.Get("config"); l.isChat() && config.Get("system") != nil {
		unfilled = settings.With("config", config.With("system", &tree.Node{}))
	}
	for _, key := range []string{"models", "config", "workspace", "self_model", "self", "inject"} {
		l.refusePlaceholders(key, unfilled.Get(key))
	}
	_, err := l.scenario.Kind.Configure(v.Settings)
	var problems problem.List
	if err != nil && !errors.As(err, &problems) {
		problems.Add(problem.Problem{Path: "config", What: err.Error()})
	}
	for _, p := range problems {
		node := settings.Nearest(p.Path)
		p.File, p.Line = node.File, node.Line
		l.problems.Add(p)
	}
}

// refusePlaceholders catches a placeholder in a setting, where it would reach the model unfilled.
func (l *loader) refusePlaceholders(key string, setting *tree.Node) {
	mend := "pass the value in `personality`, an `observe` or a `say`"
	if key == "models" || key == "inject" {
		mend = "write the value itself, or vary it with `matrix`"
	}
	setting.MapText(func(n *tree.Node) *tree.Node {
		fill(n.Text, func(column string) string {
			if cases := l.scenario.Cases; column == "trial" || column == "seed" || len(cases) > 0 && cases[0].cell(column).Exists() {
				l.problems.Add(n.Problem(mend, "{{%s}} is in %s, where placeholders are not filled", column, key))
			}
			return ""
		})
		return n
	})
}
