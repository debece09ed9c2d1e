package scenarios

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

// inherited are the keys that a warm-up takes from its scenario unless it has its own.
var inherited = []string{"masks", "mind", "models", "llm_roles", "config", "personality", "tools", "ignore"}

func (l *loader) loadSnapshot() {
	node := l.document.Snapshot
	switch {
	case node == nil:
	case node.IsScalar():
		l.loadSavedSnapshot(node)
	default:
		var written struct {
			From string `json:"from"`
		}
		tree.Decode(node, "snapshot", &written, l.problems)
		if written.From == "" {
			l.problems.Add(node.Problem("write a file, a stored snapshot's name, or {from: warmup.yaml}", "snapshot names nothing"))
			return
		}
		l.loadWarmup(node, tree.Beside(node.File, written.From))
	}
}

func (l *loader) loadSavedSnapshot(node *tree.Node) {
	snapshot, err := l.findSnapshot(node)
	if err == nil && l.scenario.Kind != nil {
		if snapshot.Mind != l.spec.Name {
			l.problems.Add(node.Problem("set `mind` to match", "the snapshot is of a %s mind, not a %s mind", snapshot.Mind, l.spec.Name))
			return
		}
		_, err = l.scenario.Kind.Load(snapshot)
	}
	var unreadable problem.Problem
	if errors.As(err, &unreadable) {
		l.problems.Add(node.Problem(unreadable.Mend, "%s: %s", node.Text, unreadable.What))
	} else if err != nil {
		l.problems.Add(node.Problem("", "%s: %v", node.Text, err))
	}
	l.scenario.Snapshot = snapshot
}

func isStoredName(snapshot *tree.Node) bool {
	return snapshot.IsScalar() && !strings.Contains(snapshot.Text, "/") && !strings.EqualFold(filepath.Ext(snapshot.Text), ".json")
}

func (l *loader) findSnapshot(node *tree.Node) (*minds.Snapshot, error) {
	if isStoredName(node) {
		return l.resolver.Snapshot(node.Text)
	}
	data, err := textfile.Read(tree.Beside(node.File, node.Text), textfile.MaxTable)
	if err != nil {
		return nil, err
	}
	return minds.ParseSnapshot(data)
}

func (l *loader) loadWarmup(node *tree.Node, path string) {
	if l.isWarmup {
		l.problems.Add(node.Problem("put all their stimuli in one warm-up", "a warm-up cannot have a warm-up of its own"))
		return
	}
	root := tree.ReadYAML(path, l.problems)
	if root == nil {
		return
	}
	warmup := &loader{resolver: l.resolver, problems: l.problems, isWarmup: true, outer: l, dir: l.dir}
	warmup.allowFiles(root)
	ownModels := root.Get("models") != nil
	for _, key := range inherited {
		if value := l.root.Get(key); value != nil && root.Is(tree.Map) && root.Get(key) == nil && (key != "llm_roles" || !ownModels) {
			root = root.With(key, value)
		}
	}
	// Inherited routes may name the scenario's simulated user.
	warmup.usage.inheritedRoles = l.usage.fixedRoles
	warmup.load(path, root)
	w := warmup.scenario
	switch {
	case w == nil || w.Kind == nil || l.scenario.Kind == nil:
	case len(w.Variants)*len(w.Cases)*w.Trials > 1 || w.Setup != nil:
		l.problems.Add(node.Problem("remove its setup and its extra variants, cases and trials", "the warm-up %s must be a single fork", filepath.Base(path)))
	case w.Mind.Name != l.scenario.Mind.Name:
		l.problems.Add(node.Problem("give both the same `mind`", "the warm-up has a %s mind, and this scenario a %s mind", w.Mind.Name, l.scenario.Mind.Name))
	default:
		l.scenario.Warmup = w
		l.scenario.Snapshot = w.Snapshot
		for _, note := range warmup.notes {
			l.notes = appendNew(l.notes, note)
		}
	}
}
