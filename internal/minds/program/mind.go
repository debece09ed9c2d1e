package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/minds"
)

const (
	workspace = "workspace"
	home      = "home"
	// maxArgument is Linux's limit on one argument.
	maxArgument = 128 << 10
)

// mind takes a folder only once it needs one.
type mind struct {
	kind      *kind
	from      *state
	continued bool
	// files is the folder that a blank mind's workspace begins as a copy of.
	files string

	// root holds the workspace and the home folder.
	root    string
	tracker *folder.Tracker
	runs    int
	stderr  string
}

// StartFrom names the files of the fork's case.
func (m *mind) StartFrom(files string) { m.files = files }

// Dir returns the workspace.
func (m *mind) Dir() (string, error) {
	if m.tracker == nil {
		if err := m.unpack(); err != nil {
			return "", fmt.Errorf("making the fork's folder: %w", err)
		}
	}
	return filepath.Join(m.root, workspace), nil
}

func (m *mind) unpack() (err error) {
	folder.Remove(m.root)
	m.root, err = folder.Temporary()
	if err != nil {
		return err
	}
	dir := filepath.Join(m.root, workspace)
	source := m.from.Source(workspace)
	if m.from.isBlank() {
		source = folder.OnDisk(m.files)
		err = m.copyFiles(dir)
	} else {
		err = m.from.Write(m.root)
	}
	if err := cmp.Or(err, folder.FixTimes(m.root)); err != nil {
		return err
	}
	// A new fork reports what it changes itself, and one that goes on keeps its start.
	if m.continued && !m.from.isBlank() {
		m.tracker, err = folder.Resume(dir, source, m.from.Changes)
	} else {
		m.tracker, err = folder.Track(dir, source, m.kind.spec.Exclude)
	}
	return err
}

func (m *mind) copyFiles(dir string) error {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Mkdir(filepath.Join(m.root, home), 0o755)); err != nil || m.files == "" {
		return err
	}
	scenarioDir, _ := filepath.Abs(m.kind.Dir)
	return folder.Copy(m.files, dir, func(name string, entry fs.DirEntry) bool {
		// The scenario's own keys and results are no part of a task.
		isScenarios := filepath.Join(m.files, path.Dir(name)) == scenarioDir && (entry.Name() == ".env" || entry.Name() == ".forklab")
		return isScenarios || folder.IsTransient(name, entry)
	})
}

func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	switch {
	case stimulus.Kind == minds.Wait:
		return minds.Outcome{}, nil
	case stimulus.Kind != minds.Say:
		return minds.Outcome{}, fmt.Errorf("a program takes no %s; use say", stimulus.Kind)
	case len(stimulus.Text) >= maxArgument || strings.ContainsRune(stimulus.Text, 0):
		return minds.Outcome{}, fmt.Errorf("a program's text must be under %d KiB and hold no NUL; put it in a file among the mind's files", maxArgument>>10)
	}
	dir, err := m.Dir()
	if err != nil {
		return minds.Outcome{}, err
	}
	listener := &listener{Host: host}
	ending, err := m.run(ctx, dir, listener, stimulus.Text)
	m.runs++
	m.stderr += ending.Stderr
	// Such a folder may be of any size, and is not read.
	if errors.Is(ending.Failure, folder.ErrOvergrown) {
		return minds.Outcome{}, ending.Failure
	}
	changes, changesErr := m.tracker.Update()
	reply := cmp.Or(listener.lastText(), strings.TrimSpace(ending.Stdout))
	for i := range changes {
		changes[i].Text = m.withoutRoot(changes[i].Text)
	}
	return minds.Outcome{Reply: m.withoutRoot(reply), Changes: changes}, cmp.Or(err, ending.Failure, changesErr)
}

// withoutRoot is for a program outside a sandbox, which sees a path that differs in every fork.
func (m *mind) withoutRoot(text string) string { return strings.ReplaceAll(text, m.root, "") }

func (m *mind) run(ctx context.Context, dir string, host minds.Host, text string) (child.Ending, error) {
	spec := m.kind.spec
	template := spec.Run
	if m.runs > 0 && spec.Continue != nil {
		template = spec.Continue
	}
	model, _ := host.Model("default")
	values := map[string]string{"text": text, "model": model.ID, "home": child.Home}
	once := child.Once{
		Command:  fillCommand(child.NameFiles(template, m.kind.Dir, dir), values),
		Dir:      dir,
		Bounded:  m.root,
		Input:    fill(spec.Stdin, values),
		Launcher: m.kind.LauncherFor(dir, filepath.Join(m.root, home)),
		Host:     host,
		Furnish:  func(url, key string) ([]string, error) { return m.furnish(values, url, key) },
	}
	if m.kind.Sandbox == nil {
		values["home"] = filepath.Join(m.root, home)
		once.MaskedDir = m.root
	}
	ending, err := m.kind.RunOnce(ctx, once)
	if failure, ok := errors.AsType[*minds.Failure](err); ok && failure.Type == child.NotInstalled && spec.Install != "" {
		failure.Message += "; to install it: " + spec.Install
	}
	return ending, err
}

// furnish writes the home folder's files anew for each start, since the recorder's key is new.
func (m *mind) furnish(values map[string]string, url, key string) ([]string, error) {
	values = maps.Clone(values)
	values["url"] = url
	values["key"] = key
	root, err := os.OpenRoot(filepath.Join(m.root, home))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	for name, text := range m.kind.spec.Home {
		// The program may have left a pipe there.
		err := cmp.Or(root.RemoveAll(name), root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, []byte(fill(text, values)), 0o644))
		if err != nil {
			return nil, err
		}
	}
	variables := []string{"HOME=" + values["home"]}
	for name, value := range m.kind.spec.Env {
		variables = append(variables, name+"="+fill(value, values))
	}
	return variables, nil
}

func (m *mind) Freeze(context.Context) (minds.State, error) {
	if m.tracker == nil {
		return m.from, nil
	}
	image, err := folder.Capture(m.root, folder.IsTransient)
	if err != nil {
		return nil, fmt.Errorf("copying the fork's folder: %w", err)
	}
	changes := m.tracker.Changes
	changes.Files = maps.Clone(changes.Files)
	return &state{Version: stateVersion, Runs: m.runs, Changes: changes, Image: image}, nil
}

// IsChanged reports whether a file is other than it was when the fork began.
func (m *mind) IsChanged(name string) (bool, error) {
	if _, err := m.Dir(); err != nil {
		return false, err
	}
	return m.tracker.IsChanged(name)
}

// Stderr returns what the program has written there since the last time of asking.
func (m *mind) Stderr() string {
	written := m.stderr
	m.stderr = ""
	return written
}

// Kill has nothing to end: no process outlives its step.
func (m *mind) Kill() {}

func (m *mind) Close() error {
	folder.Remove(m.root)
	return nil
}
