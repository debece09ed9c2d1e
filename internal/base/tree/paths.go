package tree

import (
	"path/filepath"

	"github.com/forklab/forklab/internal/base/problem"
)

// Beside resolves a path that the file from wrote.
func Beside(from, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(from), path)
}

// Section returns a value that stands in place or, if it is text, in the YAML file
// that it names. Such a file may hold the value bare, or under its key as a scenario does.
func Section(value *Node, key string, problems *problem.List) *Node {
	if !value.Is(Text) {
		return value
	}
	root := ReadYAML(Beside(value.File, value.Text), problems)
	if inner := root.Get(key); inner != nil && len(root.Keys) == 1 {
		return inner
	}
	return root
}
