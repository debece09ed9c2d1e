package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// inAnotherProcess is the kind whose steps run a user's command.
const inAnotherProcess = "process"

// configure checks the options as a scenario would be checked.
func (l Lab) configure(base stored.Setup, options stored.MindOptions) (stored.Setup, *minds.Snapshot, error) {
	written, err := writtenOptions(options)
	if err != nil {
		return base, nil, err
	}
	if base.Kind != "" && written.Get("snapshot") != nil {
		return base, nil, hasStateAlready(written)
	}
	if inherit := written.Get("inherit"); inherit != nil {
		return base, nil, inherit.Problem("remove it; `forklab snapshot fork` keeps a snapshot's settings, and with --inherit-policies its policies", "`inherit` is not for a stored mind")
	}
	setup := base
	var snapshot *minds.Snapshot
	var limits *stored.Limits
	// Without its command, an imported mind can still be shown, compared and exported.
	if !lacksCommand(base) || written.Get("mind") != nil {
		s, err := l.loadMind(base, written, options)
		if err != nil {
			return base, nil, err
		}
		if setup, snapshot = setupOf(s, s.Base, filepath.Dir(s.Path)), s.Snapshot; written.Get("mind") == nil {
			setup.Program, setup.Dir = base.Program, base.Dir
		}
		if written.Get("limits") != nil {
			limits = new(stored.Limits(s.Limits))
		}
		if err := cmp.Or(checkSameKind(base, setup), checkHasModel(base, s)); err != nil {
			return base, nil, err
		}
	} else if options != (stored.MindOptions{}) {
		return base, nil, errNoCommand
	}
	if written.Get("models") == nil {
		setup.Models = base.Models
		setup.Roles = base.Roles
		setup.EnvDirs = base.EnvDirs
	} else {
		setup.EnvDirs = foldersOf(options.Settings, options.Models)
	}
	if written.Get("masks") == nil {
		setup.Masks = base.Masks
	}
	if written.Get("ignore") == nil {
		setup.Ignore = base.Ignore
	}
	setup.Limits = cmp.Or(limits, base.Limits)
	if options.Model != "" {
		setup.Roles = map[string]string{"default": options.Model}
	}
	return setup, snapshot, checkModel(options.Model, setup)
}

func hasStateAlready(written *tree.Node) error {
	return written.Get("snapshot").Problem("remove it", "the settings name a snapshot, but this mind has its state already")
}

// configureNew is configure for a mind that has no source.
func (l Lab) configureNew(options stored.MindOptions) (stored.Setup, *minds.Snapshot, error) {
	setup, snapshot, err := l.configure(stored.Setup{}, options)
	if err == nil && (setup.Ablations != nil || setup.Workspace != nil || setup.SelfModel != nil) {
		err = errors.New("ablations, workspace and self_model are for forks only; give them to `forklab snapshot fork`")
	}
	return setup, snapshot, err
}

// TryOptions returns the setup that a mind of that origin would get, and stores and starts nothing.
// Where a model has yet to be chosen it takes the first, and an import may be of any kind.
func (s keeper) TryOptions(origin stored.Origin, options stored.MindOptions) (stored.Setup, error) {
	setup, err := s.tryOptions(origin, options)
	if undecided, ok := errors.AsType[severalModels](err); ok {
		options.Model = undecided[0]
		setup, err = s.tryOptions(origin, options)
	}
	return setup, badInput(err)
}

func (s keeper) tryOptions(origin stored.Origin, options stored.MindOptions) (setup stored.Setup, err error) {
	switch origin.How {
	case stored.Forked:
		if setup, err = s.SetupOf(origin.Snapshot); err != nil {
			return setup, err
		}
	case stored.Imported:
		if written, _ := writtenOptions(options); written.Get("snapshot") != nil {
			return setup, hasStateAlready(written)
		}
	default:
		setup, _, err = s.lab.configureNew(options)
		return setup, err
	}
	setup, _, err = s.lab.configure(setup, options)
	return setup, err
}

// severalModels names models of which none is the default.
type severalModels []string

func (names severalModels) Error() string {
	return "there are several models and none is the default; add --model NAME, and " + problem.Choose("", names)
}

func foldersOf(paths ...string) (folders []string) {
	for _, path := range paths {
		if folder, err := filepath.Abs(filepath.Dir(path)); path != "" && err == nil {
			folders = append(folders, folder)
		}
	}
	return slices.Compact(folders)
}

func lacksCommand(setup stored.Setup) bool {
	return setup.Kind == inAnotherProcess && setup.Program == nil
}

var errNoCommand = errors.New("the mind runs in another process, and an archive brings no command; import or fork it with --settings FILE, where FILE has `mind: {command: […]}`")

func writtenOptions(o stored.MindOptions) (*tree.Node, error) {
	var problems problem.List
	root := &tree.Node{Kind: tree.Map}
	if o.Settings != "" {
		if root = tree.ReadYAML(o.Settings, &problems); root != nil && !root.Is(tree.Map) {
			problems.Add(root.Problem("write a map with keys of a scenario, such as `mind` and `config`", "these are not a mind's settings"))
		}
	}
	if problems != nil {
		return nil, problems.Err()
	}
	// These come from no file, so a path is relative to the working folder.
	flag := &tree.Node{}
	if o.Kind != "" {
		root = root.With("mind", flag.NewText(o.Kind))
	}
	if o.Models != "" {
		root = root.With("models", flag.NewText(o.Models))
	}
	if o.Model != "" && root.Get("models") != nil {
		root = root.With("llm_roles", (*tree.Node)(nil).With("default", flag.NewText(o.Model)))
	}
	return root, nil
}

func (l Lab) loadMind(base stored.Setup, written *tree.Node, options stored.MindOptions) (*scenarios.Scenario, error) {
	inherited, err := plainJSON(base.Settings)
	if err != nil {
		return nil, err
	}
	// A user's program gives its config any meaning, so an archive's could name a command or an endpoint.
	if lacksCommand(base) {
		inherited = []byte("{}")
	}
	root := tree.Merge(tree.FromJSON(inherited, "", 0), written)
	resolver := scenarios.Resolver{Kind: l.kind, Snapshot: l.storedSnapshot}
	switch {
	case written.Get("mind") != nil:
	case base.Kind != "":
		resolver.Kind = func(scenarios.Mind, string) (minds.Kind, error) {
			_, kind, err := l.kindOf(base)
			return kind, err
		}
	case written.Get("models") == nil && written.Get("stimuli") == nil:
		root = root.With("mind", (&tree.Node{}).NewText("cognitive"))
	}
	s, err := scenarios.LoadMind(options.Settings, root, resolver)
	var problems problem.List
	if errors.As(err, &problems) && written.Get("llm_roles") == nil && len(s.Base.Models) > 1 {
		return nil, severalModels(slices.Sorted(maps.Keys(s.Base.Models)))
	}
	if err == nil && s.Warmup != nil {
		err = written.Get("snapshot").Problem("run the scenario, and save a fork of it with `forklab snapshot take --run`", "a stored mind cannot have a warm-up")
	}
	return s, err
}

func checkSameKind(base, setup stored.Setup) error {
	if base.Kind != "" && base.Kind != setup.Kind {
		return fmt.Errorf("the state is of a %s mind, and the settings are for a %s mind; set `mind` to match", base.Kind, setup.Kind)
	}
	return nil
}

// checkHasModel spares imports, which are of use without one.
func checkHasModel(base stored.Setup, s *scenarios.Scenario) error {
	if spec := s.Kind.Spec(); base.Kind == "" && spec.NeedsModel && len(s.Base.Models) == 0 {
		return fmt.Errorf("the %s mind needs a model; add --models FILE", spec.Name)
	}
	return nil
}

func checkModel(name string, setup stored.Setup) error {
	if name != "" && name != provider.None && setup.Models[name] == nil {
		return fmt.Errorf("the mind has no model %q; %s", name, problem.Choose(name, slices.Sorted(maps.Keys(setup.Models))))
	}
	return nil
}

func setupOf(s *scenarios.Scenario, v scenarios.Variant, dir string) stored.Setup {
	setup := stored.Setup{Kind: s.Kind.Spec().Name, Models: v.Models, Roles: v.Roles, Masks: s.Masks, Ignore: s.Ignore, Settings: v.Settings}
	dir, _ = filepath.Abs(dir)
	if len(v.Models) > 0 {
		setup.EnvDirs = []string{dir}
	}
	if setup.Kind == inAnotherProcess {
		setup.Program, _ = json.Marshal(s.Mind)
		setup.Dir = dir
	}
	return setup
}

func (l Lab) kindOf(setup stored.Setup) (scenarios.Mind, minds.Kind, error) {
	mind := scenarios.Mind{Name: setup.Kind}
	if lacksCommand(setup) {
		// Only a step starts the program.
		return mind, processKind(mind, ""), nil
	}
	if setup.Program != nil {
		if err := json.Unmarshal(setup.Program, &mind); err != nil {
			return mind, nil, err
		}
	}
	kind, err := l.kind(mind, setup.Dir)
	return mind, kind, badInput(err)
}
