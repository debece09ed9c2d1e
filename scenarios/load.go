package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/minds"
)

// MaxForks bounds variants × cases × trials.
const MaxForks = 100_000_000

// Resolver finds what a scenario names but does not hold.
type Resolver struct {
	// Kind returns the kind of a mind. A command runs in dir, the scenario's folder.
	Kind func(mind Mind, dir string) (minds.Kind, error)
	// Snapshot returns a stored snapshot by name.
	Snapshot func(name string) (*minds.Snapshot, error)
	// Settings returns those of a stored snapshot, as a JSON object of scenario keys.
	Settings func(snapshot string) (json.RawMessage, error)
	// History returns what a stored mind was sent after the snapshot from, or with "" all of it.
	History func(mind, from string) (History, error)
}

// document is a scenario as it is written.
type document struct {
	Name        string     `json:"name"`
	Hypothesis  string     `json:"hypothesis"`
	Mind        *tree.Node `json:"mind"`
	Snapshot    *tree.Node `json:"snapshot"`
	Inherit     *tree.Node `json:"inherit"`
	Models      *tree.Node `json:"models"`
	Roles       *tree.Node `json:"llm_roles"`
	Config      *tree.Node `json:"config"`
	Personality *tree.Node `json:"personality"`
	Ablations   *tree.Node `json:"ablations"`
	Workspace   *tree.Node `json:"workspace"`
	SelfModel   *tree.Node `json:"self_model"`
	Self        *tree.Node `json:"self"`
	Cases       *tree.Node `json:"cases"`
	Setup       *tree.Node `json:"setup"`
	Stimuli     *tree.Node `json:"stimuli"`
	Expect      *tree.Node `json:"expect"`
	Protocol    *tree.Node `json:"protocol"`
	Variants    *tree.Node `json:"variants"`
	Matrix      *tree.Node `json:"matrix"`
	Masks       *tree.Node `json:"masks"`
	Ignore      []string   `json:"ignore" oneof:"tool_results dates"`
	Tools       *tree.Node `json:"tools"`
	Trials      int        `json:"trials" min:"1" max:"100000"`
	Seed        int64      `json:"seed"`
	Limits      Limits     `json:"limits"`
	Independent bool       `json:"independent"`
	Compare     string     `json:"compare" oneof:"digest shape"`
	ScoreBy     string     `json:"score_by" oneof:"case expectation"`
	Recording   string     `json:"recording"`
}

// place is where something was written.
type place struct {
	file string
	line int
}

func placeOf(n *tree.Node) place { return place{n.File, n.Line} }

func (p place) problem(mend, format string, args ...any) problem.Problem {
	return problem.Problem{File: p.file, Line: p.line, What: fmt.Sprintf(format, args...), Mend: mend}
}

type loader struct {
	resolver Resolver
	problems *problem.List
	isWarmup bool
	// outer loads the scenario that a warm-up is for, and isStored says that this is a stored mind's settings.
	outer    *loader
	isStored bool
	// allowedFiles are the paths that `{file: PATH}` may read.
	allowedFiles map[*tree.Node]bool
	album        album
	// modelsUnread says that a fault in `models` is reported, which every route would repeat.
	modelsUnread bool
	// dir is where commands run, a warm-up's too.
	dir string

	root     *tree.Node
	document document
	scenario *Scenario
	spec     minds.Spec
	// profile is that of a mind which is a program.
	profile program.Profile
	usage   usage
	// notes are those that no case gives rise to.
	notes []string
}

// Load reads and checks the scenario at path.
func Load(path string, resolver Resolver) (*Scenario, error) {
	var problems problem.List
	l := &loader{resolver: resolver, problems: &problems, dir: filepath.Dir(path)}
	if root := tree.ReadYAML(path, &problems); root != nil {
		l.allowFiles(root)
		l.load(path, root)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return l.scenario, nil
}

func (l *loader) load(path string, root *tree.Node) {
	if !root.Is(tree.Map) {
		l.problems.Add(root.Problem("write a map with at least `stimuli:`; `forklab init` writes an example", "this is not a scenario"))
		return
	}
	inherit := l.parseInherit(root)
	root, history, ok := l.withHistory(root, inherit)
	if !ok {
		return
	}
	root = l.withSnapshotSettings(root, inherit)
	l.root = root
	d := &l.document
	*d = document{Trials: 1, Compare: "digest", ScoreBy: "case"}
	tree.Decode(root, "", d, l.problems)

	stem := strings.TrimSuffix(path, filepath.Ext(path))
	s := &Scenario{
		Name: cmp.Or(d.Name, filepath.Base(stem)), Hypothesis: d.Hypothesis, Trials: d.Trials, Seed: d.Seed, Limits: d.Limits,
		Independent: d.Independent, Compare: d.Compare, ScoreBy: d.ScoreBy, Path: path, Recording: stem + ".recording.jsonl",
		Inherit: inherit, Images: map[string][]byte{},
	}
	if d.Recording != "" {
		s.Recording = tree.Beside(path, d.Recording)
	}
	l.scenario = s
	l.loadMind()
	l.readTextFiles()
	l.loadMasks()
	if s.Stimuli, s.Snapshot = history.Stimuli, history.Snapshot; s.Stimuli == nil || root.Get("stimuli") != nil {
		s.Stimuli = append(s.Stimuli, l.requiredStimuli(l.root, "stimuli")...)
	}
	if history.Stimuli != nil {
		s.Past = d.Protocol.Get("mind").Text
		s.PastSteps = history.Steps
	}
	s.Expect = parseExpectations(d.Expect, l.problems)
	l.loadSetup()
	l.loadCases()
	l.checkScripts()
	l.loadVariants()
	s.Tools = toolbox.Parse(d.Tools, l.problems)
	l.checkUsedTools()
	l.serveEnvFile()
	l.checkActions()
	l.loadSnapshot()
	l.checkProgram()
	l.checkSelf()
	l.warnOfHistories()
	s.Notes = slices.Concat(l.notes, s.Notes)
	if forks := len(s.Variants) * len(s.Cases) * s.Trials; forks > MaxForks {
		l.problems.Add(root.Nearest("trials").Problem("use fewer variants, cases or trials", "the scenario has %d forks, and the limit is %d", forks, MaxForks))
	}
}

func (l *loader) serveEnvFile() {
	file := provider.EnvFilesIn(l.dir)
	l.scenario.Tools.UseEnvFiles(file)
	file.Serve(l.scenario.Base.Models)
	for _, v := range l.scenario.Variants {
		file.Serve(v.Models)
	}
}

func (l *loader) requiredStimuli(parent *tree.Node, path string) []Stimulus {
	if len(parent.Get("stimuli").Elements()) == 0 {
		l.problems.Add(parent.Nearest("stimuli").Problem("list at least one, such as `- say: Hello`", "%s is missing or empty", path))
	}
	return parseStimuli(parent.Get("stimuli"), l.problems)
}

func (l *loader) loadMind() {
	node, mind := l.document.Mind, Mind{Name: "chat"}
	if node.Is(tree.Map) {
		own, ok := l.parseOwnMind(node)
		if !ok {
			return
		}
		mind = own
	} else {
		tree.Decode(node, "mind", &mind.Name, l.problems)
	}
	l.scenario.Mind = mind
	kind, err := l.resolver.Kind(mind, l.dir)
	if err != nil {
		l.problems.Add(l.root.Nearest("mind").Problem("", "%v", err))
		return
	}
	l.scenario.Kind, l.spec = kind, kind.Spec()
}

func (l *loader) loadSetup() {
	node := l.document.Setup
	if node == nil {
		return
	}
	var written struct {
		Cases   *tree.Node `json:"cases"`
		Key     string     `json:"key"`
		Stimuli *tree.Node `json:"stimuli"`
	}
	tree.Decode(node, "setup", &written, l.problems)
	setup := &Setup{Key: written.Key, Stimuli: l.requiredStimuli(node, "setup.stimuli")}
	if (written.Cases == nil) != (written.Key == "") {
		l.problems.Add(node.Problem("give both, or neither for one setup that all cases share", "setup has only one of `cases` and `key`"))
		return
	}
	setup.Cases = readCases(written.Cases, append(columnsNeeded(setup.Stimuli, nil), l.filesNeed()...), l.problems)
	l.scenario.Setup = setup
}

func (l *loader) loadCases() {
	s := l.scenario
	needs := columnsNeeded(s.Stimuli, s.Expect)
	if s.Setup == nil {
		needs = append(needs, l.filesNeed()...)
	}
	if s.Setup != nil && s.Setup.Key != "" {
		needs = append(needs, need{cellName(s.Setup.Key), placeOf(l.document.Setup.Nearest("key"))})
	}
	s.Cases = readCases(l.document.Cases, needs, l.problems)
	l.warnOfTotal(s.Cases)
	if s.Setup == nil || s.Setup.Key == "" || s.Setup.Cases == nil {
		return
	}
	known := map[string]bool{}
	for _, row := range s.Setup.Cases {
		known[row.ID] = true
	}
	for i, c := range s.Cases {
		id := s.Setup.RowOf(c)
		if !known[id] {
			l.problems.Add(c.at.problem("give a setup row that `id`", "the column %q names the setup row %q, which does not exist", s.Setup.Key, id))
		}
		s.Cases[i].Cluster = cmp.Or(c.Cluster, id)
	}
}

// RowOf returns the id of the setup row that a case forks from.
func (s *Setup) RowOf(c Case) string {
	if s.Key == "" {
		return defaultCase
	}
	return strings.TrimSpace(cellText(c.cell(cellName(s.Key))))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
