package scenarios

import (
	"encoding/json"
	"slices"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/variants"
)

// History is a stored mind at some moment, and what it was sent after that.
type History struct {
	// Settings is a JSON object of scenario keys, such as mind, config and models.
	Settings json.RawMessage
	Snapshot *minds.Snapshot
	Stimuli  []Stimulus
	// Steps has what came of each stimulus, by its id.
	Steps map[string]PastStep
	// Policies counts those in force at that moment, and Grants those that came with the stimuli.
	Policies, Grants int
}

// PastStep is what a stored mind made of a stimulus.
type PastStep struct {
	// Reply is a digest of its reply, and Events one of its events' digests.
	Reply  string `json:"reply"`
	Events string `json:"events"`
	// Rules names the versions that it went by, where some have been mended since.
	Rules map[string]string `json:"rules,omitempty"`
}

// withHistory reads the stored mind that a protocol names, and gives the
// scenario those of its settings that the scenario does not have itself.
func (l *loader) withHistory(root *tree.Node, inherit []string) (_ *tree.Node, history History, ok bool) {
	protocol := root.Get("protocol")
	name, from := protocol.Get("mind"), ""
	if name.Is(tree.Null) {
		if node := protocol.Get("from"); node != nil {
			l.problems.Add(node.Problem("add `mind:`, the stored mind that it is a snapshot of", "protocol has `from` but no `mind`"))
		}
		return root, history, true
	}
	tree.Decode(protocol.Get("from"), "protocol.from", &from, l.problems)
	if l.resolver.History == nil || root.Get("snapshot") != nil || root.Get("setup") != nil {
		l.problems.Add(name.Problem("use `from` in place of a snapshot or a setup", "a stored mind's history cannot be used here"))
		return root, history, false
	}
	history, err := l.resolver.History(name.Text, from)
	if err != nil {
		l.problems.Add(name.Problem("", "%v", err))
		return root, history, false
	}
	settings := tree.FromJSON(history.Settings, name.File, name.Line)
	if slices.Contains(inherit, inheritSettings) {
		root = layOver(settings, root)
	} else {
		root = withMissing(root, settings)
		l.warnOfLeftSettings(name, "the mind "+name.Text, settings, root)
	}
	if history.Policies > 0 && !slices.Contains(inherit, inheritPolicies) {
		l.warn(name, "the forks lose the policies that %s had (%d), so the baseline may not be its real past; add `inherit: [policies]` to keep them", name.Text, history.Policies)
	}
	if history.Grants > 0 {
		l.warn(name, "the forks get none of the grants that %s was sent (%d), so the baseline may not be its real past", name.Text, history.Grants)
	}
	for i := range history.Stimuli {
		history.Stimuli[i].Recorded, history.Stimuli[i].at = true, placeOf(name)
	}
	return root, history, true
}

// withProtocol returns the protocol's variants and the declared ones.
func (l *loader) withProtocol(base *tree.Node) (declared *tree.Node) {
	if l.document.Protocol == nil || l.scenario.Kind == nil {
		return l.document.Variants
	}
	subject := variants.Subject{Settings: base, Ablations: l.spec.Ablations, Omittable: l.omittable()}
	l.scenario.Protocol, declared = variants.ExpandProtocol(l.document.Protocol, l.document.Variants, subject, l.problems)
	return declared
}

// omittable lists the messages, observations and actions of the first case that carry no expectation.
func (l *loader) omittable() (ids []string) {
	s := l.scenario
	if len(s.Cases) == 0 {
		return nil
	}
	// The script's mistakes have been reported already.
	script, _ := s.Script(s.Cases[0], 1)
	hasHistory := len(s.Stimuli) > 0 && s.Stimuli[0].Recorded
	for _, stimulus := range script.Stimuli {
		isInput := slices.Contains([]string{minds.Say, minds.Observe, minds.Operator, minds.History}, stimulus.Kind)
		if isInput && !l.usage.ids[stimulus.ID] && stimulus.Recorded == hasHistory {
			ids = append(ids, stimulus.ID)
		}
	}
	return ids
}
