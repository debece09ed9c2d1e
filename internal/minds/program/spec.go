// Package program is the mind that is an unmodified command-line program. Each
// `say` starts it once in the fork's folder, and its state is what it leaves there.
package program

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// Name is the kind's.
const Name = "program"

// Spec says how to start the program. A run stores it, so a profile may change without changing a replay.
type Spec struct {
	// Run is the command, and Continue the one for each `say` after the first, if that differs.
	Run      []string `json:"run"`
	Continue []string `json:"continue,omitempty"`
	// Stdin is its standard input.
	Stdin string `json:"stdin,omitempty"`
	// Env are its variables, and Home the files that its home folder starts with.
	Env  map[string]string `json:"env,omitempty"`
	Home map[string]string `json:"home,omitempty"`
	// Exclude are patterns, as in a .gitignore, for the files that are no part of its state.
	Exclude []string `json:"exclude,omitempty"`
	// Install says how to get the program.
	Install string `json:"install,omitempty"`
}

// A Profile is a Spec with what varies in the program's requests.
type Profile struct {
	Spec
	// TriedWith names the version of the program.
	TriedWith string   `json:"tried_with"`
	Masks     []string `json:"masks"`
	Ignore    []string `json:"ignore" oneof:"tool_results dates"`
}

//go:embed profiles
var profiles embed.FS

// Profiles names those that are built in.
func Profiles() (names []string) {
	files, _ := fs.Glob(profiles, "profiles/*.yaml")
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return names
}

// InstallOf says how to get the program of a built-in profile.
func InstallOf(name string) string {
	return ReadProfile(&tree.Node{Text: name}, new(problem.List)).Install
}

// ReadProfile reads the value of `agent`: a built-in profile's name, or the path of a file.
func ReadProfile(agent *tree.Node, problems *problem.List) (profile Profile) {
	var root *tree.Node
	name := strings.ToLower(agent.Text)
	switch builtIn, err := profiles.ReadFile("profiles/" + name + ".yaml"); {
	case err == nil:
		root = tree.ParseYAML(builtIn, "the profile "+name, problems)
	case !slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)):
		problems.Add(agent.Problem(problem.Choose(name, Profiles())+", or give the path of a .yaml file", "unknown agent %q", agent.Text))
	default:
		root = tree.ReadYAML(tree.Beside(agent.File, agent.Text), problems)
	}
	if root != nil {
		tree.Decode(root, "", &profile, problems)
		profile.Check(root, problems)
	}
	return profile
}

var placeholder = regexp.MustCompile(`\{\{\s*(\w[^{}"\n]*?)\s*\}\}`)

// Check notes the mistakes of a spec that was written at a node.
func (s Spec) Check(at *tree.Node, problems *problem.List) {
	if len(s.Run) == 0 || strings.TrimSpace(s.Run[0]) == "" {
		problems.Add(at.Nearest("run").Problem(`write a list, as in [my-agent, --task, "{{text}}"]`, "run names no program"))
		return
	}
	check := func(key string, texts []string, known ...string) {
		for _, match := range placeholder.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			if !slices.Contains(known, match[1]) {
				problems.Add(at.Nearest(key).Problem("use {{"+strings.Join(known, "}} or {{")+"}}; a case's values go in the stimulus", "%s cannot have %s", key, match[0]))
			}
		}
	}
	for key, command := range map[string][]string{"run": s.Run, "continue": s.Continue} {
		check(key, command, "text", "model")
		if len(command) > 0 && placeholder.MatchString(command[0]) {
			problems.Add(at.Nearest(key).Problem("name the program itself", "the program in %s is a placeholder", key))
		}
	}
	check("stdin", []string{s.Stdin}, "text", "model")
	for _, value := range s.Env {
		check("env", []string{value}, "text", "model", "url", "key", "home")
	}
	for name, text := range s.Home {
		check("home", []string{text}, "model", "url", "key", "home")
		if !fs.ValidPath(name) {
			problems.Add(at.Nearest("home").Problem("write a path inside the home folder, such as .config/agent.toml", "home has the file %q", name))
		}
	}
}

func fill(template string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string { return values[strings.Trim(match, "{} \t")] })
}

// fillCommand keeps a text that starts with a dash from being read as an option, by a space before it.
func fillCommand(template []string, values map[string]string) []string {
	command := make([]string, len(template))
	for i, argument := range template {
		command[i] = fill(argument, values)
		if strings.HasPrefix(command[i], "-") && !strings.HasPrefix(argument, "-") && !slices.Contains(template[:i], "--") {
			command[i] = " " + command[i]
		}
	}
	return command
}
