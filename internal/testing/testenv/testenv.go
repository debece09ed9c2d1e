// Package testenv finds what some tests need beyond Go. A test skips, saying
// why, where that is absent. With FORKLAB_REQUIRE_TOOLS set, as in CI, a missing
// program fails it instead.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("FORKLAB_REQUIRE_TOOLS") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of the first of the named programs that is on PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(t, strings.Join(names, " or ")+" on PATH")
	return ""
}

// Python returns the path of a python3 that has the given modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, "python3")
	probe := "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		missing(t, "Python with "+strings.Join(modules, ", "))
	}
	return python
}

// Node returns the path of a node that can require the given packages, as through NODE_PATH.
func Node(t testing.TB, packages ...string) string {
	t.Helper()
	node := Program(t, "node")
	if exec.Command(node, append([]string{"-e", "process.argv.slice(1).forEach((name) => require.resolve(name))"}, packages...)...).Run() != nil {
		missing(t, "Node with "+strings.Join(packages, ", "))
	}
	return node
}

// LocalModel returns the base URL in FORKLAB_TEST_MODEL_URL, where scripts/serve-models.sh serves smollm2-135m-instruct.
func LocalModel(t testing.TB) string {
	t.Helper()
	url := os.Getenv("FORKLAB_TEST_MODEL_URL")
	if url == "" {
		missing(t, "a server from scripts/serve-models.sh, and FORKLAB_TEST_MODEL_URL=http://127.0.0.1:8081/v1")
	}
	return url
}

// HasSandbox reports whether bubblewrap works here. Where tools are required it says so regardless, and the test then fails.
func HasSandbox() bool {
	return os.Getenv("FORKLAB_REQUIRE_TOOLS") != "" || exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run() == nil
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the module")
	return ""
}

// Manual returns the paths of the pages under docs.
func Manual(t testing.TB) (pages []string) {
	t.Helper()
	err := filepath.WalkDir(filepath.Join(Root(t), "docs"), func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// Data returns the path of a public data set that is kept outside the
// repository, under ../shared/data. The test skips without it, in CI too.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("this test needs the public data set %s, which is not in the repository", name)
	}
	return path
}
