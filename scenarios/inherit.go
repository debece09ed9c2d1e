package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// What `inherit` may list.
const (
	inheritPolicies = "policies"
	inheritSettings = "settings"
)

// mostLeftSettings is how many a warning names.
const mostLeftSettings = 6

func (l *loader) parseInherit(root *tree.Node) (inherit []string) {
	node := root.Get("inherit")
	known := []string{inheritSettings, inheritPolicies}
	tree.Decode(node, "inherit", &inherit, l.problems)
	for _, item := range inherit {
		if !slices.Contains(known, item) {
			l.problems.Add(node.Problem(problem.Choose(item, known), "a fork cannot inherit %q", item))
		}
	}
	hasHistory := root.Get("protocol").Get("mind") != nil
	snapshot := root.Get("snapshot")
	switch {
	case len(inherit) == 0 || hasHistory:
	case slices.Contains(inherit, inheritSettings) && !isStoredName(snapshot):
		l.problems.Add(node.Problem("write them in the scenario, or give `snapshot` a name from `forklab snapshot list`", "only a stored snapshot has settings to inherit"))
	case snapshot == nil && root.Get("setup") == nil:
		l.problems.Add(node.Problem("add `snapshot`, or remove it", "there is nothing to inherit policies from"))
	}
	slices.Sort(inherit)
	return slices.Compact(inherit)
}

// withSnapshotSettings lays a scenario over its stored snapshot's settings if it asks, and else says what is left behind.
func (l *loader) withSnapshotSettings(root *tree.Node, inherit []string) *tree.Node {
	name := root.Get("snapshot")
	if !isStoredName(name) {
		return root
	}
	asked := slices.Contains(inherit, inheritSettings)
	if l.resolver.Settings == nil {
		if asked {
			l.problems.Add(name.Problem("write them in the scenario", "a stored snapshot's settings cannot be used here"))
		}
		return root
	}
	stored, err := l.resolver.Settings(name.Text)
	if err != nil {
		// Loading its state reports that.
		return root
	}
	settings := tree.FromJSON(stored, name.File, name.Line)
	if asked {
		return layOver(settings, root)
	}
	l.warnOfLeftSettings(name, "the snapshot "+name.Text, settings, root)
	return root
}

// withMissing gives a scenario the settings that it lacks. Routes go with their models.
func withMissing(root, settings *tree.Node) *tree.Node {
	ownModels := root.Get("models") != nil
	for key, value := range settings.Pairs {
		if root.Get(key) == nil && (key != "llm_roles" || !ownModels) {
			root = root.With(key, value)
		}
	}
	return root
}

// layOver also merges the maps that both have. As for `snapshot fork`, a scenario's own mind and models replace the source's.
func layOver(settings, root *tree.Node) *tree.Node {
	for key, value := range settings.Pairs {
		if own := root.Get(key); own != nil && !isReplacedWhole(key, root) {
			root = root.With(key, tree.Merge(value, own))
		}
	}
	return withMissing(root, settings)
}

func isReplacedWhole(key string, root *tree.Node) bool {
	return key == "mind" || key == "models" || key == "llm_roles" && root.Get("models") != nil
}

// warnOfLeftSettings says nothing where an empty `inherit` shows that the user knows.
func (l *loader) warnOfLeftSettings(at *tree.Node, source string, settings, root *tree.Node) {
	if inherit := root.Get("inherit"); inherit.Is(tree.List) && len(inherit.Items) == 0 {
		return
	}
	var left []string
	for key, value := range settings.Pairs {
		switch {
		case key == "models" && root.Get(key) == nil:
			left = append(left, key)
		case key == "llm_roles" && root.Get("models") == nil, isReplacedWhole(key, root):
		default:
			left = append(left, unsetPaths(key, value, root.Get(key))...)
		}
	}
	// A profile is set at genesis, and is part of the state from then on.
	left = slices.DeleteFunc(left, func(path string) bool { return strings.HasPrefix(path, "self.profile") })
	if len(left) > mostLeftSettings {
		left = append(left[:mostLeftSettings], "…")
	}
	if len(left) > 0 {
		l.warn(at, "the settings of %s are left behind (%s), so this studies another mind; add `inherit: [settings]`, or `inherit: []` if that is meant", source, strings.Join(left, ", "))
	}
}

// unsetPaths lists the values of stored that own neither repeats nor replaces.
func unsetPaths(path string, stored, own *tree.Node) (paths []string) {
	if !stored.Is(tree.Map) && own == nil {
		return []string{path}
	}
	if own != nil && !own.Is(tree.Map) {
		return nil
	}
	for key, value := range stored.Pairs {
		paths = append(paths, unsetPaths(path+"."+key, value, own.Get(key))...)
	}
	return paths
}

func (l *loader) warn(at *tree.Node, format string, args ...any) {
	l.warnAt(placeOf(at), format, args...)
}

func (l *loader) warnAt(at place, format string, args ...any) {
	l.notes = appendNew(l.notes, at.short()+": warning: "+fmt.Sprintf(format, args...)+".")
}
