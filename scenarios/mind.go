package scenarios

import (
	"path/filepath"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// LoadMind checks a scenario that need have no stimuli, for the mind that it
// describes. Its paths are relative to path.
func LoadMind(path string, root *tree.Node, resolver Resolver) (*Scenario, error) {
	if root.Is(tree.Map) && root.Get("stimuli") == nil {
		root = root.With("stimuli", tree.FromJSON([]byte(`[{"wait":"1s"}]`), root.File, root.Line))
	}
	var problems problem.List
	l := &loader{resolver: resolver, problems: &problems, dir: filepath.Dir(path), isStored: true}
	l.allowFiles(root)
	l.load(path, root)
	if s := l.scenario; s != nil && s.Filled != nil && len(s.Variants) == 1 {
		// Only escapes are left to fill.
		s.Base.Settings = s.Settings(s.Variants[0], Case{}, 1)
	}
	if l.scenario != nil && l.scenario.Mind.Program != nil {
		problems.Add(root.Nearest("mind").Problem("run it as a scenario", "a program that is started by `run` or `agent` cannot be a stored mind"))
	}
	if tools := root.Get("tools"); tools != nil {
		problems.Add(tools.Problem("remove them, or run it as a scenario", "a stored mind cannot have declared tools"))
	}
	return l.scenario, problems.Err()
}
