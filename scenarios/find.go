package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// telltaleKeys mark a file as meant to be a scenario even if its `stimuli` is
// missing or misspelt, so that a broken scenario is reported and not skipped.
var telltaleKeys = []string{"stimuli", "variants", "protocol", "llm_roles", "expect", "hypothesis"}

// Find returns the scenarios that a path stands for: the file itself, or those
// directly in a folder, without the models files, case tables and warm-ups there.
// It also names the sub-folders that hold scenarios, which it leaves out.
func Find(path string) (files, subfolders []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%s does not exist; give a scenario or a folder of them", path)
	}
	if !info.IsDir() {
		return []string{path}, nil, nil
	}
	files, folders, err := scan(path)
	if err != nil {
		return nil, nil, err
	}
	for _, folder := range folders {
		if inner, _, _ := scan(folder); len(inner) > 0 {
			subfolders = append(subfolders, folder)
		}
	}
	if len(files) == 0 {
		mend := "`forklab init` writes one"
		if len(subfolders) > 0 {
			mend = "name a sub-folder, such as " + subfolders[0]
		}
		return nil, nil, fmt.Errorf("there is no scenario in %s; %s", path, mend)
	}
	return files, subfolders, nil
}

func scan(folder string) (files, folders []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	var parts []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			folders = append(folders, path)
		case extension == ".yaml" || extension == ".yml":
			root := tree.ReadYAML(path, new(problem.List))
			if root == nil || isScenario(root) || hasRecording(path) {
				files, parts = append(files, path), append(parts, partsOf(root, path)...)
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return slices.Contains(parts, file) }), folders, nil
}

func isScenario(root *tree.Node) bool {
	return slices.ContainsFunc(root.Keys, func(key string) bool {
		_, near := problem.Nearest(key, telltaleKeys[:1])
		return near || slices.Contains(telltaleKeys, key)
	})
}

func hasRecording(path string) bool {
	_, err := os.Stat(strings.TrimSuffix(path, filepath.Ext(path)) + ".recording.jsonl")
	return err == nil
}

func namesRecording(path string) bool {
	return tree.ReadYAML(path, new(problem.List)).Get("recording").IsScalar()
}

// partsOf lists the other files that a scenario is made of. A warm-up with a
// recording of its own is also a scenario in its own right.
func partsOf(root *tree.Node, path string) (parts []string) {
	warmup := root.Get("snapshot").Get("from")
	cases := root.Get("cases")
	setupRows := root.Get("setup").Get("cases")
	for _, node := range []*tree.Node{root.Get("models"), root.Get("tools"), cases, cases.Get("file"), setupRows, setupRows.Get("file"), warmup} {
		if node.IsScalar() {
			if part := tree.Beside(path, node.Text); part != path && !hasRecording(part) && (node != warmup || !namesRecording(part)) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}
