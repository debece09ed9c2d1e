package scripts

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestDigestsFollowLocalImportsAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"agent.py":        "import os, prompts as p\ndef f():\n    from pkg.tools import (a,\n  b)\n",
		"prompts.py":      "import agent",
		"pkg/__init__.py": "", "pkg/tools.py": "from . import deep", "pkg/deep.py": "", "pkg/__main__.py": "",
		"js/main.mjs": "import x from './lib'\nread('./data.json')", "js/lib.js": "", "js/data.json": "",
		"bin/agent": "\x7fELF", "plot.py": "", "calls.log": "",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"python3 agent.py --log calls.log": "agent.py pkg/__init__.py pkg/deep.py pkg/tools.py prompts.py",
		"python3 -m pkg":                   "pkg/__init__.py pkg/__main__.py",
		"/bin/sh " + dir + "/plot.py":      "plot.py",
		"node js/main.mjs":                 "js/lib.js js/main.mjs",
		"./bin/agent":                      "bin/agent",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(Digests(dir, [][]string{strings.Fields(command)}))), " "); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestQuotedHasWhatAScriptNamesAndNoHiddenFile(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"src/agent.py": `open("system.md"); open(HERE / 'beside.json'); open(f"prompts/{name}.txt"); load(".env"); ".".join(words); open("large")`,
		"system.md":    "", "src/beside.json": "", "prompts/a.txt": "", "prompts/.key": "", ".env": "", "notes.md": "",
		"large": strings.Repeat("x", maxSource+1),
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(maps.Keys(Quoted(dir, Digests(dir, [][]string{{"python3", "src/agent.py"}}))))
	if want := []string{"prompts/a.txt", "src/beside.json", "system.md"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
