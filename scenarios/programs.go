package scenarios

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/minds"
)

// writtenMind is a `mind` that is a map.
type writtenMind struct {
	Command *tree.Node    `json:"command"`
	Run     *tree.Node    `json:"run"`
	Agent   *tree.Node    `json:"agent"`
	Files   string        `json:"files"`
	Exclude []string      `json:"exclude"`
	Sandbox *tree.Node    `json:"sandbox"`
	Timeout time.Duration `json:"timeout"`
	Fresh   bool          `json:"fresh"`
	PassEnv []string      `json:"pass_env"`
}

// parseOwnMind reports whether the mind is fit to be resolved.
func (l *loader) parseOwnMind(node *tree.Node) (Mind, bool) {
	before := len(*l.problems)
	var written writtenMind
	tree.Decode(node, "mind", &written, l.problems)
	mind := Mind{Name: program.Name, Timeout: written.Timeout, Fresh: written.Fresh, PassEnv: written.PassEnv, Files: written.Files}
	given := slices.DeleteFunc([]*tree.Node{written.Command, written.Run, written.Agent}, func(n *tree.Node) bool { return n == nil })
	switch {
	case len(given) == 0:
		l.problems.Add(node.Problem("add one, as in `command: [python3, agent.py]`, or `run` or `agent` for an unmodified program", "mind has no command"))
	case len(given) > 1:
		l.problems.Add(node.Problem("keep one", "mind has more than one of command, run and agent"))
	case written.Command != nil && (written.Files != "" || written.Exclude != nil):
		l.problems.Add(node.Problem("use `run` or `agent`, or give the mind a snapshot", "a mind with a command has no files or exclude"))
	case written.Command != nil:
		mind.Name = "process"
		mind.Command = parseCommand(written.Command, "mind.command", l.problems)
	default:
		mind.Program = l.parseProgram(node, written)
	}
	mind.Sandbox = l.parseSandbox(written.Sandbox, written.Command == nil)
	return mind, len(*l.problems) == before
}

func (l *loader) parseProgram(node *tree.Node, written writtenMind) *program.Spec {
	if written.Agent != nil {
		l.profile = program.ReadProfile(written.Agent, l.problems)
	} else {
		l.profile.Run = parseWords(written.Run, "mind.run", l.problems)
		l.profile.Check(node, l.problems)
	}
	spec := l.profile.Spec
	spec.Exclude = slices.Concat(spec.Exclude, written.Exclude)
	return &spec
}

func (l *loader) parseSandbox(node *tree.Node, isOn bool) *child.Confinement {
	opened := &child.Confinement{}
	if node.Is(tree.Map) {
		tree.Decode(node, "mind.sandbox", opened, l.problems)
		return opened
	}
	tree.Decode(node, "mind.sandbox", &isOn, l.problems)
	if !isOn {
		return nil
	}
	return opened
}

// filesNeed is what the mind's `files` takes from the rows that its forks start at.
func (l *loader) filesNeed() (needs []need) {
	at := placeOf(l.root.Nearest("mind.files"))
	for _, column := range cellsOf(l.scenario.Mind.Files) {
		needs = append(needs, need{column, at})
	}
	return needs
}

// checkProgram refuses what a program could not be given.
func (l *loader) checkProgram() {
	s := l.scenario
	if s.Mind.Files != "" && (s.Snapshot != nil || s.Warmup != nil && placeholder.MatchString(s.Mind.Files)) {
		l.problems.Add(l.root.Nearest("mind.files").Problem("remove one, or use `setup` to prepare each case", "the mind starts from both files and a snapshot"))
	}
	for _, stimulus := range s.Stimuli {
		if s.Mind.Program != nil && stimulus.Kind == minds.Observe {
			l.problems.Add(stimulus.at.problem("use say", "a program is started by each say, and can observe nothing"))
		}
	}
}

// path fills in the path of some `files`.
func (f *filler) path(template string, at place) string {
	filled := fill(template, f.value)
	if template != "" && f.dir != "" {
		f.isAllowed("files", f.dir, filled, template, at)
	}
	return filled
}

// isAllowed checks a path that starts at dir. What a case adds must stay inside the folder that the scenario's own part of it names.
func (f *filler) isAllowed(key, dir, filled, template string, at place) bool {
	own, _, isFilled := strings.Cut(template, "{{")
	allowed := filepath.Dir(own + "x")
	target, err := filepath.EvalSymlinks(tree.Beside(filepath.Join(dir, "x"), filled))
	limit, _ := filepath.EvalSymlinks(tree.Beside(filepath.Join(dir, "x"), allowed))
	inside, _ := filepath.Rel(limit, target)
	switch {
	case isFilled && (strings.TrimSpace(filled) == "" || err == nil && (inside == "." || !filepath.IsLocal(inside))):
		example := map[string]string{"files": "../repos/{{repo}}", "image": "../images/{{name}}"}[key]
		f.wrong(at, template, `name something inside it, or have the scenario give another folder, as in "`+example+`"`, "%s is %.80q, which is not inside the folder %s", key, filled, allowed)
	case err != nil && strings.HasPrefix(filled, fileScheme):
		f.wrong(at, template, "write the path without "+fileScheme, "%s is %.80q, which is no path", key, filled)
	case err != nil:
		f.wrong(at, template, "paths start at the scenario's folder", "%s is %.80q, which does not exist", key, filled)
	default:
		return true
	}
	return false
}

func (f *filler) mindFiles(s *Scenario, at place) string {
	files := f.path(s.Mind.Files, at)
	if f.dir == "" || files == "" {
		return files
	}
	if info, err := os.Stat(tree.Beside(filepath.Join(f.dir, "x"), files)); err == nil && !info.IsDir() {
		f.wrong(at, s.Mind.Files, "name the folder that holds it", "files is %.80q, which is not a folder", files)
	}
	return files
}

// fileMatch is the Data of `file`.
type fileMatch struct {
	Path     string `json:"path"`
	Contains string `json:"contains,omitempty"`
	Changed  *bool  `json:"changed,omitempty"`
}

func parseRun(node *tree.Node, problems *problem.List) json.RawMessage {
	command := parseWords(node, "run", problems)
	if command != nil && placeholder.MatchString(command[0]) {
		problems.Add(node.Problem("name the program itself", "a case cannot name the program that run starts"))
	}
	data, _ := json.Marshal(command)
	return data
}

// withPlainPath spells the path of a `file` as its rows do, and reports whether it lies in the fork's folder.
func withPlainPath(data json.RawMessage) (json.RawMessage, bool) {
	var match fileMatch
	_ = json.Unmarshal(data, &match)
	match.Path = path.Clean(strings.TrimPrefix(match.Path, child.Workspace+"/"))
	data, _ = json.Marshal(match)
	return data, filepath.IsLocal(match.Path)
}
