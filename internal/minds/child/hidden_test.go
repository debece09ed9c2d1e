package child

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStudyInASystemFolderIsHiddenButForItsToolchain(t *testing.T) {
	if err := CheckSandbox(); err != nil {
		t.Skip(err)
	}
	system, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	usual, usualMounts := systemFolders, systemMounts
	t.Cleanup(func() { systemFolders, systemMounts = usual, usualMounts })
	systemFolders = append([]string{system}, usual...)
	systemMounts = func() []string { return append([]string{"--ro-bind", system, system}, usualMounts()...) }

	study := filepath.Join(system, "study")
	for name, text := range map[string]string{
		"other":                 "of the system\n",
		"study/.env":            "canary\n",
		"study/.venv/lib/words": "of the toolchain\n",
		"study/.venv/bin/agent": "#!/bin/sh\ncd $1; cat ../other .env .venv/lib/words; touch planted || echo read-only\n",
	} {
		path := filepath.Join(system, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	once := Once{Command: []string{filepath.Join(study, ".venv/bin/agent"), study}, Dir: dir, Launcher: &Sandbox{ScenarioDir: study, Workspace: dir}}
	ending, err := (&Pool{}).RunOnce(t.Context(), once)
	if want := "of the system\nof the toolchain\nread-only\n"; err != nil || ending.Stdout != want || !strings.Contains(ending.Stderr, ".env") {
		t.Errorf("got %+v and %v, want %q", ending, err, want)
	}
}
