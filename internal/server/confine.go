package server

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/scenarios/texts"
)

// checkNamedFiles refuses a scenario, or a mind's settings, that names a file outside the server's
// folder. It comes before loading, whose errors quote what they read. Other mistakes are left to that.
func (s *Server) checkNamedFiles(path string) error {
	root := tree.ReadYAML(path, new(problem.List))
	if err := s.checkFilesOf(root); err != nil {
		return err
	}
	warmup := root.Get("snapshot").Get("from")
	if !warmup.IsScalar() {
		return nil
	}
	return s.checkFilesOf(tree.ReadYAML(tree.Beside(warmup.File, warmup.Text), new(problem.List)))
}

func (s *Server) checkFilesOf(root *tree.Node) error {
	snapshot := root.Get("snapshot")
	settings := []*tree.Node{root.Get("models"), root.Get("tools"), snapshot.Get("from")}
	for _, key := range []string{"variants", "matrix", "protocol"} {
		settings = append(settings, modelsUnder(root.Get(key))...)
	}
	if profile := root.Get("mind").Get("agent"); profile.IsScalar() && isYAML(profile.Text) {
		settings = append(settings, profile)
	}
	for _, key := range []string{"stimuli", "setup", "expect"} {
		settings = append(settings, testsUnder(root.Get(key))...)
	}
	data := []*tree.Node{snapshot, root.Get("recording"), fixedPart(root.Get("mind").Get("files"))}
	data = append(data, texts.Files(root)...)
	for _, image := range texts.Images(root) {
		data = append(data, fixedPart(image))
	}
	for _, cases := range []*tree.Node{root.Get("cases"), root.Get("setup").Get("cases")} {
		data = append(data, cmp.Or(cases.Get("file"), cases))
	}
	for i, node := range append(settings, data...) {
		if !node.IsScalar() {
			continue
		}
		// Settings can name a command or a key, and requests can write to the store.
		path := tree.Beside(node.File, node.Text)
		if !s.holds(path) || i < len(settings) && within(filepath.Join(s.Lab.Store.Dir, "runs"), path) {
			return refuse(http.StatusForbidden, "%s:%d: %q is not under the folder that the server was started on; move it there, or use the command line", node.File, node.Line, node.Text)
		}
	}
	return nil
}

// modelsUnder finds the values of `models` at any depth, and in a matrix those of its list.
func modelsUnder(node *tree.Node) (found []*tree.Node) {
	for key, value := range node.Pairs {
		switch key {
		case "models":
			found = append(found, value.Elements()...)
		case "config":
		default:
			found = append(found, modelsUnder(value)...)
		}
	}
	if node.Is(tree.List) {
		for _, item := range node.Items {
			found = append(found, modelsUnder(item)...)
		}
	}
	return found
}

// testsUnder finds the `files` of each `run` expectation, at any depth.
func testsUnder(node *tree.Node) (found []*tree.Node) {
	switch {
	case node == nil:
		return nil
	case node.Get("run") != nil:
		return []*tree.Node{fixedPart(node.Get("files"))}
	}
	for _, item := range node.Items {
		found = append(found, testsUnder(item)...)
	}
	return found
}

// fixedPart cuts a path to the folder before its first placeholder. Loading keeps the rest inside that.
func fixedPart(path *tree.Node) *tree.Node {
	if !path.IsScalar() {
		return nil
	}
	before, _, isFilled := strings.Cut(path.Text, "{{")
	if !isFilled {
		return path
	}
	folder, _ := filepath.Split(before)
	return path.NewText(folder)
}

// holds reports whether a file lies under the server's folder, or would if it existed.
func (s *Server) holds(path string) bool {
	// An absolute path is opened as it is written, where `..` after a link goes elsewhere than it seems to.
	if filepath.IsAbs(path) && strings.Contains(path+"/", "/../") {
		return false
	}
	for path != filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return within(s.Root, path)
}
