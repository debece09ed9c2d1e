package child

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxLinks stops a chain of links or interpreters that never ends.
const maxLinks = 32

// toolchain is what an installed program needs: its
// interpreter and its packages, but not the rest of the home folder that they lie in.
type toolchain struct {
	// paths are to be shown. links are those of them that are symbolic links to others.
	paths, links []string
	variables    []string
	followed     []string
}

var toolchains sync.Map

func toolchainOf(program string) *toolchain {
	// An interpreter may be looked for on PATH.
	key := program + "\x00" + os.Getenv("PATH")
	if known, ok := toolchains.Load(key); ok {
		return known.(*toolchain)
	}
	t := &toolchain{}
	t.follow(program)
	toolchains.Store(key, t)
	return t
}

func (t *toolchain) follow(program string) {
	if len(t.followed) == maxLinks || slices.Contains(t.followed, program) || !exists(program) {
		return
	}
	t.followed = append(t.followed, program)
	t.addInstallation(program)
	if target, err := os.Readlink(program); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(program), target)
		}
		t.links = append(t.links, program)
		t.follow(target)
	} else if interpreter := interpreterOf(program); interpreter != "" {
		t.follow(interpreter)
	}
}

func (t *toolchain) addInstallation(program string) {
	folder := filepath.Dir(program)
	prefix := filepath.Dir(folder)
	home, _ := os.UserHomeDir()
	packages, _, isNode := strings.Cut(program, "/node_modules/")
	switch {
	case isNode:
		t.paths = append(t.paths, packages+"/node_modules")
	case filepath.Base(folder) == "shims":
		// pyenv's and its like hand over to one of the versions beside them.
		t.paths = append(t.paths, prefix)
		t.variables = append(t.variables, "PYENV_VERSION="+os.Getenv("PYENV_VERSION"))
	case filepath.Base(folder) != "bin":
		t.paths = append(t.paths, program)
	case prefix == filepath.Join(home, ".local"):
		t.paths = append(t.paths, program)
		t.addIfPresent(filepath.Join(prefix, "lib"))
		t.variables = append(t.variables, "PYTHONUSERBASE="+prefix)
	case within(home, prefix) || !exists(filepath.Join(prefix, "lib")):
		t.paths = append(t.paths, program)
	default:
		// Not the prefix itself, which may be a project that has other files too.
		for _, part := range []string{"bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"} {
			t.addIfPresent(filepath.Join(prefix, part))
		}
		t.followBasePython(prefix)
	}
}

func (t *toolchain) addIfPresent(path string) {
	if _, err := os.Stat(path); err == nil {
		t.paths = append(t.paths, path)
	}
}

// followBasePython finds the Python that a virtual environment has a copy of.
func (t *toolchain) followBasePython(prefix string) {
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			t.follow(filepath.Join(strings.TrimSpace(value), "python3"))
		}
	}
}

// interpreterOf reads a script's first line.
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer closeAll(file)
	line, _, _ := bufio.NewReader(file).ReadLine()
	rest, isScript := strings.CutPrefix(string(line), "#!")
	for word := range strings.FieldsSeq(rest) {
		if isScript && filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			path, _ := exec.LookPath(word)
			return path
		}
	}
	return ""
}
