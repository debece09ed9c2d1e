package gitref

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// Mirror holds copies of a ref's files, for code that reads scenarios from disk.
type Mirror struct {
	Ref *Ref
	// Dir stands for the root of the file system.
	Dir string
}

// Path returns where a file's copy goes.
func (m Mirror) Path(path string) string {
	path, _ = filepath.Abs(path)
	return filepath.Join(m.Dir, path)
}

func (m Mirror) write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(m.Path(path)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(m.Path(path), data, 0o600)
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// CopyFolder copies a folder's YAML files. Its recordings, which only have to be found, are left empty.
func (m Mirror) CopyFolder(ctx context.Context, dir string) error {
	names, err := m.Ref.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := m.copyForListing(ctx, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (m Mirror) copyForListing(ctx context.Context, path string) error {
	if strings.HasSuffix(path, ".recording.jsonl") {
		return m.write(path, nil)
	}
	if !isYAML(path) {
		return nil
	}
	data, err := m.Ref.Read(ctx, path)
	if err != nil {
		return err
	}
	return m.write(path, data)
}

// CopyWithParts copies a YAML file, and every file whose path is a value in it, however deep.
func (m Mirror) CopyWithParts(ctx context.Context, path string) error {
	data, err := m.Ref.Read(ctx, path)
	if err != nil {
		return err
	}
	return m.copyTree(ctx, path, data, map[string]bool{filepath.Clean(path): true})
}

func (m Mirror) copyTree(ctx context.Context, path string, data []byte, seen map[string]bool) error {
	if err := m.write(path, data); err != nil || !isYAML(path) {
		return err
	}
	for _, value := range texts(tree.ParseYAML(data, path, new(problem.List)), nil) {
		part := tree.Beside(path, value)
		if seen[part] || filepath.IsAbs(value) {
			continue
		}
		seen[part] = true
		// Most values are no path at all. Loading the scenario tells of a part that is missing.
		data, err := m.Ref.Read(ctx, part)
		if err != nil {
			continue
		}
		if err := m.copyTree(ctx, part, data, seen); err != nil {
			return err
		}
	}
	return nil
}

func texts(node *tree.Node, found []string) []string {
	if node == nil {
		return found
	}
	if node.Is(tree.Text) {
		found = append(found, node.Text)
	}
	for _, item := range node.Items {
		found = texts(item, found)
	}
	return found
}
