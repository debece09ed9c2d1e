package child

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// view is what one sandbox shows of the user's files.
type view struct {
	Sandbox
	// readable maps each path inside to the one outside.
	readable   map[string]string
	toolchains []*toolchain
	hidden     []string
}

func newView(s Sandbox) *view {
	s.ScenarioDir, _ = filepath.Abs(s.ScenarioDir)
	return &view{Sandbox: s, readable: map[string]string{}, hidden: hiddenFolders(s.ScenarioDir)}
}

// inside returns where the program finds a path.
func (v *view) inside(path string) string {
	path, _ = filepath.Abs(path)
	switch {
	case within(path, v.Workspace):
		return Workspace + strings.TrimPrefix(path, v.Workspace)
	case within(path, v.ScenarioDir):
		return filepath.Join(scenarioMount, strings.TrimPrefix(path, v.ScenarioDir))
	}
	return path
}

func (v *view) show(path string) string {
	if !within(path, v.Workspace) {
		v.readable[v.inside(path)] = path
	}
	return v.inside(path)
}

// admit shows the program and what it needs, and returns the command as it is run inside.
// Only the files that the command names are shown of the scenario's folder, which holds the answers too.
func (v *view) admit(command []string, dir string) ([]string, error) {
	command = slices.Clone(command)
	program := command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program, _ = filepath.Abs(filepath.Join(dir, program))
	}
	program, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	command[0] = v.inside(program)
	if !within(program, v.Workspace) {
		// What the mind can write must not decide what is shown, and a toolchain knows its own path.
		command[0] = program
		v.toolchains = append(v.toolchains, toolchainOf(program))
	}
	for _, name := range []string{"python3", "node"} {
		if path, err := exec.LookPath(name); err == nil {
			v.toolchains = append(v.toolchains, toolchainOf(path))
		}
	}
	for i, argument := range command {
		if named, ok := strings.CutPrefix(argument, namedFile); ok && i > 0 {
			command[i] = v.show(named)
		}
	}
	return command, v.showRead()
}

func (v *view) showRead() error {
	if packages := filepath.Join(v.ScenarioDir, "node_modules"); exists(packages) {
		v.show(packages)
	}
	for _, path := range v.Read {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			home, _ := os.UserHomeDir()
			path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(v.ScenarioDir, path)
		}
		if !exists(path) {
			return fmt.Errorf("sandbox.read names %s, which does not exist", path)
		}
		v.show(path)
		v.readable[path] = path
	}
	return nil
}

func (v *view) mounts() (arguments []string) {
	arguments = append(arguments, "--bind", v.Workspace, Workspace)
	if v.Home == "" {
		arguments = append(arguments, "--size", "1073741824", "--tmpfs", Home)
	} else {
		arguments = append(arguments, "--bind", v.Home, Home)
	}
	for _, folder := range v.hidden {
		arguments = append(arguments, "--tmpfs", folder)
	}
	for _, t := range v.toolchains {
		for _, path := range t.paths {
			v.readable[path] = path
		}
	}
	var folders []string
	for _, path := range slices.Sorted(maps.Keys(v.readable)) {
		if v.systemShows(path) || slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) }) {
			continue
		}
		folders = append(folders, path)
		if target, err := os.Readlink(v.readable[path]); err == nil && v.isToolchainLink(path) {
			arguments = append(arguments, "--symlink", target, path)
		} else {
			arguments = append(arguments, "--ro-bind", v.readable[path], path)
		}
	}
	return arguments
}

// isToolchainLink is true of a link that must stay one, since a program finds its packages from where it really lies.
func (v *view) isToolchainLink(path string) bool {
	return slices.ContainsFunc(v.toolchains, func(t *toolchain) bool { return slices.Contains(t.links, path) })
}

func (v *view) variables() []string {
	var search []string
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		isShown := v.systemShows(folder)
		for path := range v.readable {
			isShown = isShown || within(folder, path) || filepath.Dir(path) == folder
		}
		if isShown && filepath.IsAbs(folder) && !slices.Contains(search, folder) {
			search = append(search, folder)
		}
	}
	variables := []string{"PATH=" + strings.Join(append(search, "/usr/bin", "/bin", filepath.Dir(ownBinary)), ":")}
	for _, t := range v.toolchains {
		variables = append(variables, t.variables...)
	}
	for _, name := range v.PassEnv {
		if value, isSet := os.LookupEnv(name); isSet {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

// namedFile marks an argument that is the absolute path of a file of the user's. No real argument holds a NUL.
const namedFile = "\x00file:"

// NameFiles marks the arguments that name a file in the scenario's folder, or give the
// absolute path of one, so that a Launcher lets the program read it from any working
// folder. A file of the same name in workspace wins. Pass it no text from a case.
func NameFiles(command []string, scenarioDir, workspace string) []string {
	command = slices.Clone(command)
	scenarioDir, _ = filepath.Abs(scenarioDir)
	for i, argument := range command {
		path := argument
		if !filepath.IsAbs(path) {
			path = filepath.Join(scenarioDir, argument)
		}
		info, err := os.Stat(path)
		switch {
		case err != nil || !info.Mode().IsRegular() || isSystems(argument) && !within(argument, scenarioDir):
		case workspace != "" && filepath.IsLocal(argument) && exists(filepath.Join(workspace, argument)):
		case i > 0:
			command[i] = namedFile + path
		case strings.Contains(argument, "/"):
			command[i] = path
		}
	}
	return command
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
