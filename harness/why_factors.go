package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/scenarios"
)

// factorSet is what a search can change about a variant.
type factorSet struct {
	names, texts []string
	change       func(set []int) (scenarios.Variant, error)
}

func (in *inquiry) factors(row scenarios.Case) (factorSet, error) {
	if in.against != nil {
		return settingFactors(in.variant, *in.against)
	}
	return stimulusFactors(in.scenario, in.variant, row)
}

// stimuliOf lists all that a case goes through, its setup first.
func stimuliOf(s *scenarios.Scenario, row scenarios.Case) ([]scenarios.Stimulus, error) {
	script, err := s.Script(row, 1)
	if err != nil || s.Setup == nil {
		return script.Stimuli, err
	}
	i := slices.IndexFunc(s.Setup.Cases, func(c scenarios.Case) bool { return c.ID == s.Setup.RowOf(row) })
	setup, err := s.SetupScript(s.Setup.Cases[i], 1)
	return append(setup.Stimuli, script.Stimuli...), err
}

// stimulusFactors are the stimuli that can be omitted: not those with an expectation.
func stimulusFactors(s *scenarios.Scenario, v scenarios.Variant, row scenarios.Case) (f factorSet, err error) {
	stimuli, err := stimuliOf(s, row)
	settled := map[string]bool{}
	for _, stimulus := range stimuli {
		if len(stimulus.Expect) > 0 || stimulus.Kind == scenarios.TakeSnapshot || omits(&v, stimulus) {
			settled[stimulus.ID] = true
		}
	}
	for _, stimulus := range stimuli {
		if !settled[stimulus.ID] {
			settled[stimulus.ID] = true
			text := strings.TrimSuffix(stimulus.Kind+": "+inputOf(stimulus), ": ")
			f.names, f.texts = append(f.names, stimulus.ID), append(f.texts, text)
		}
	}
	f.change = func(set []int) (scenarios.Variant, error) {
		changed := v
		changed.Axes, changed.Omit = nil, slices.Clone(v.Omit)
		for _, i := range set {
			changed.Omit = append(changed.Omit, f.names[i])
		}
		return changed, nil
	}
	return f, err
}

// settingFactors are the settings in which v differs from the baseline. Changing one gives it the baseline's value.
func settingFactors(v, baseline scenarios.Variant) (f factorSet, err error) {
	own, errOwn := settingsTree(v)
	other, errOther := settingsTree(baseline)
	var edits []func(*tree.Node) *tree.Node
	add := func(path []string, was, now string, edit func(*tree.Node) *tree.Node) {
		f.names, f.texts, edits = append(f.names, strings.Join(path, ".")), append(f.texts, was+" → "+now), append(edits, edit)
	}
	walkDifferences(nil, own, other, func(path []string, x, y *tree.Node) {
		members := slices.Concat(lackedBy(x, y), lackedBy(y, x))
		if path[0] != "ablations" && path[0] != "omit" || len(members) == 1 {
			add(path, settingText(x), settingText(y), func(root *tree.Node) *tree.Node { return withValue(root, path, y) })
			return
		}
		// These two lists are sets, and each member is a setting.
		for i, member := range members {
			was, now := "listed", canon.Absent
			if i >= len(lackedBy(x, y)) {
				was, now = now, was
			}
			add([]string{path[0], member.Text}, was, now, func(root *tree.Node) *tree.Node {
				list := root.Get(path[0])
				return root.With(path[0], &tree.Node{Kind: tree.List, Items: slices.Concat(lackedBy(list, member), lackedBy(member, list))})
			})
		}
	})
	f.change = func(set []int) (changed scenarios.Variant, err error) {
		root := own
		for _, i := range set {
			root = edits[i](root)
		}
		err = json.Unmarshal(root.JSON(), &changed)
		changed.Name = v.Name
		return changed, err
	}
	return f, cmp.Or(errOwn, errOther)
}

func settingsTree(v scenarios.Variant) (*tree.Node, error) {
	v.Name, v.Axes = "", nil
	data, err := plainJSON(v)
	return tree.FromJSON(data, "", 0), err
}

// walkDifferences goes down through maps. A nil node is a key that its side lacks.
func walkDifferences(path []string, x, y *tree.Node, visit func(path []string, x, y *tree.Node)) {
	if x != nil && y != nil && canon.Diff(x.JSON(), y.JSON()) == nil {
		return
	}
	// Half a switch is no setting.
	isWholeSwitch := slices.Equal(path, []string{switchSetting}) && (x == nil || y == nil)
	if isWholeSwitch || x != nil && !x.Is(tree.Map) || y != nil && !y.Is(tree.Map) {
		visit(path, x, y)
		return
	}
	for key, value := range x.Pairs {
		walkDifferences(append(slices.Clip(path), key), value, y.Get(key), visit)
	}
	for key, value := range y.Pairs {
		if x.Get(key) == nil {
			walkDifferences(append(slices.Clip(path), key), nil, value, visit)
		}
	}
}

// lackedBy returns the elements of list that other does not have.
func lackedBy(list, other *tree.Node) []*tree.Node {
	return filter(list.Elements(), func(item *tree.Node) bool {
		return !slices.ContainsFunc(other.Elements(), func(o *tree.Node) bool { return o.Text == item.Text })
	})
}

// withValue sets the value at a path. A nil value removes its key, and any map that this leaves empty.
func withValue(n *tree.Node, path []string, value *tree.Node) *tree.Node {
	if len(path) > 1 {
		value = withValue(n.Get(path[0]), path[1:], value)
	}
	if value != nil {
		return n.With(path[0], value)
	}
	var rest *tree.Node
	for key, item := range n.Pairs {
		if key != path[0] {
			rest = rest.With(key, item)
		}
	}
	return rest
}

func settingText(n *tree.Node) string {
	if n == nil {
		return canon.Absent
	}
	return string(n.JSON())
}
