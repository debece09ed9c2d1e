package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/variants"
)

// withoutHalfSwitches lets a matrix vary a part of some variants' switches, and leave the others without one.
func withoutHalfSwitches(all []variants.Variant) []variants.Variant {
	if !slices.ContainsFunc(all, func(v variants.Variant) bool {
		return v.Overrides.Get("switch").Get("call") != nil && v.Overrides.Get("switch").Get("llm_roles") != nil
	}) {
		return all
	}
	for i, v := range all {
		node := v.Overrides.Get("switch")
		for path := range v.Axes {
			if node.Is(tree.Map) && len(node.Keys) == 1 && strings.HasPrefix(path, "switch."+node.Keys[0]) {
				all[i].Overrides = v.Overrides.With("switch", &tree.Node{Kind: tree.Null})
			}
		}
	}
	return all
}

func (l *loader) parseSwitch(v *Variant, node *tree.Node) {
	if node.Is(tree.Null) {
		return
	}
	tree.Decode(node, "switch", &v.Switch, l.problems)
	if v.Switch == nil || v.Switch.Call == 0 || len(v.Switch.Roles) == 0 {
		l.problems.Add(node.Problem("write both, as in {call: 7, llm_roles: {default: cheap}}", "a switch needs a call and llm_roles"))
		return
	}
	for role, model := range v.Switch.Roles {
		at := placeOf(node.Get("llm_roles").Get(role))
		l.checkRoute(role, model, v.Models, at)
		l.refuseFixedRole(role, at)
	}
}

func (l *loader) parseInjections(v *Variant, list *tree.Node) {
	for i, node := range list.Elements() {
		result := node.Get("result")
		if result.Is(tree.Map) || result.Is(tree.List) {
			node = node.With("result", result.NewText(string(result.JSON())))
		}
		var injection steering.Injection
		tree.Decode(node, fmt.Sprint("inject.", i), &injection, l.problems)
		hides := func(earlier steering.Injection) bool {
			return earlier.Tool == injection.Tool && earlier.Covers(injection.Use)
		}
		if injection.Tool == "" || result.Is(tree.Null) {
			l.problems.Add(node.Problem("write both, as in {tool: refund, result: Service unavailable.}", "an injection needs a tool and a result"))
		} else if slices.ContainsFunc(v.Inject, hides) {
			l.problems.Add(node.Problem("give each its own `use`, and put one without it last", "an earlier injection already replaces this use of %q", injection.Tool))
		}
		v.Inject = append(v.Inject, injection)
	}
}
