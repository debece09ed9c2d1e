package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"
)

func clone(version, revision, modified string, deps ...*debug.Module) *debug.BuildInfo {
	settings := []debug.BuildSetting{{Key: "vcs.revision", Value: revision}, {Key: "vcs.modified", Value: modified}}
	return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: settings, Deps: deps}
}

func download(version, sum string) *debug.BuildInfo {
	return &debug.BuildInfo{Main: debug.Module{Version: version, Sum: sum}}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheSameSourcePassesOnAnotherPlatform(t *testing.T) {
	here := filepath.Join(t.TempDir(), "here")
	there := filepath.Join(t.TempDir(), "there")
	write(t, here, "linux")
	write(t, there, "macOS")
	unstamped := download("(devel)", "")
	replaced := clone("v1.0.0", "a", "false", &debug.Module{Version: "v2.0.0", Replace: &debug.Module{Path: "../mind", Version: "(devel)"}})
	for name, c := range map[string]struct {
		a, b *debug.BuildInfo
		same bool
	}{
		"two downloads":            {download("v1.0.0", "h1:a"), download("v1.0.0", "h1:a"), true},
		"two clones":               {clone("v1.0.0", "a", "false"), clone("v1.0.0", "a", "false"), true},
		"a package and a download": {clone("v1.0.0", "a", "false"), download("v1.0.0", "h1:a"), true},
		"another release":          {clone("v1.0.0", "a", "false"), download("v1.0.1", "h1:b"), false},
		"another checksum":         {download("v1.0.0", "h1:a"), download("v1.0.0", "h1:b"), false},
		"a moved tag":              {clone("v1.0.0", "a", "false"), clone("v1.0.0", "b", "false"), false},
		"uncommitted edits":        {clone("v1.0.0+dirty", "a", "true"), clone("v1.0.0+dirty", "a", "true"), false},
		"edits and a download":     {clone("v1.0.0", "a", "true"), download("v1.0.0", "h1:a"), false},
		"no stamp":                 {unstamped, unstamped, false},
		"a dependency in a folder": {replaced, replaced, false},
	} {
		a := identify(c.a, here)
		b := identify(c.b, there)
		b[platform] = "other/arch"
		for _, found := range [][]string{differences(a, b), differences(b, a)} {
			if (len(found) == 0) != c.same {
				t.Errorf("%s: the differences are %q", name, found)
			}
		}
		if found := differences(a, identify(c.a, here)); found != nil {
			t.Errorf("%s: a file differs from itself in %q", name, found)
		}
	}
	if gone := identify(unstamped, here+"-gone"); differences(gone, gone) == nil {
		t.Error("two builds that know nothing of themselves pass as the same")
	}
}

func TestAnEditThatKeepsTheSizeChangesTheFingerprint(t *testing.T) {
	dir := t.TempDir()
	build := func(word string) string {
		write(t, filepath.Join(dir, "main.go"), `package main; func main() { println("`+word+`") }`)
		command := exec.Command("go", "build", "-ldflags=-s -w", "-o", "program", "main.go")
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return fingerprint(filepath.Join(dir, "program"))
	}
	if pass, fail := build("pass"), build("fail"); pass == fail {
		t.Errorf("both programs are %s", pass)
	}
}
