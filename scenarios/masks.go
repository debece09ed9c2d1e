package scenarios

import (
	"slices"

	"github.com/forklab/forklab/internal/recorder/mask"
)

// loadMasks starts from what the mind's profile says varies.
func (l *loader) loadMasks() {
	l.scenario.Ignore = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.profile.Ignore, l.document.Ignore))))
	if _, err := mask.Compile(l.profile.Masks...); err != nil {
		l.problems.Add(l.root.Nearest("mind.agent").Problem("", "in its profile, %v", err))
	}
	l.scenario.Masks = slices.Clone(l.profile.Masks)
	for _, node := range l.document.Masks.Elements() {
		if !node.IsScalar() {
			l.problems.Add(node.Problem(`write a JSON path or a regular expression in single quotes, such as '$.user' or '[0-9a-f]{32}'`, "a mask is not text"))
		} else if _, err := mask.Compile(node.Text); err != nil {
			l.problems.Add(node.Problem("", "%v", err))
		} else {
			l.scenario.Masks = append(l.scenario.Masks, node.Text)
		}
	}
}
