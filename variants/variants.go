// Package variants turns a scenario's overrides and matrix into each variant's
// effective settings.
package variants

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// maxVariants bounds what declared variants times a matrix may come to.
const maxVariants = 10_000

// Keys are the settings that a variant may override.
func Keys() []string {
	return []string{"llm_roles", "models", "config", "personality", "ablations", "workspace", "self_model", "self", "omit", "switch", "inject"}
}

// Variant is a named set of overrides.
type Variant struct {
	Name string
	// Axes are its values in the matrix, by dotted path.
	Axes      map[string]string
	Overrides *tree.Node
}

// Expand returns the declared variants times the matrix, baseline first. With
// neither there is one variant, "default". The base settings serve to tell
// which dots in a matrix path belong to a name.
func Expand(base, declared, matrix *tree.Node, problems *problem.List) []Variant {
	if !declared.Is(tree.Map) && !declared.Is(tree.Null) {
		problems.Add(declared.Problem("write a map of names to overrides, such as {a: {}, b: {config: {…}}}", "variants is not a map"))
	}
	var all []Variant
	for name, overrides := range declared.Pairs {
		if strings.TrimSpace(name) == "" || !overrides.Is(tree.Map) && !overrides.Is(tree.Null) {
			problems.Add(overrides.Problem("write a name and a map of settings, or {} for none", "the variant %q is not a named map", name))
			continue
		}
		tree.CheckKeys(overrides, "variants."+name, Keys(), problems)
		if overrides.Is(tree.Null) {
			overrides = nil
		}
		all = append(all, Variant{Name: name, Overrides: overrides})
	}
	if len(all) == 0 {
		all = []Variant{{}}
	}
	if all = multiply(all, base, matrix, problems); all[0].Name == "" {
		all[0].Name = "default"
	}
	return all
}

func multiply(all []Variant, base, matrix *tree.Node, problems *problem.List) []Variant {
	if !matrix.Is(tree.Map) && !matrix.Is(tree.Null) {
		problems.Add(matrix.Problem("write a map such as {models.small.params.temperature: [0, 1]}", "matrix is not a map"))
	}
	for path, values := range matrix.Pairs {
		segments := split(base, path)
		labels := valueLabels(values)
		switch {
		case !slices.Contains(Keys(), segments[0]):
			problems.Add(values.Problem(problem.Choose(segments[0], Keys()), "the matrix path %q does not start with a setting", path))
		case !values.Is(tree.List) || len(values.Items) == 0:
			problems.Add(values.Problem("write a list such as [a, b]", "the matrix path %q has no list of values", path))
		case len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels):
			problems.Add(values.Problem("list each once", "the matrix path %q has the same value twice", path))
		case len(all)*len(values.Items) > maxVariants:
			problems.Add(values.Problem("shorten its lists, or move an axis to the cases", "the matrix makes more than %d variants", maxVariants))
			return all[:1]
		default:
			all = cross(all, axis{path, axisName(path, matrix.Keys), segments, values.Items, labels})
		}
	}
	return all
}
