package scenarios

import (
	"github.com/forklab/forklab/internal/recorder/mask"
)

func (l *loader) loadMasks() {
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
