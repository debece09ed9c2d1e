// Package process is the mind that lives in a user's own program, in any
// language. docs/mind-protocol.md describes what the two say to each other.
package process

import (
	"context"
	"encoding/json"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/minds"
)

// Options say how to run the program.
type Options struct {
	// Command is the program and its arguments, and is not empty. No shell reads it.
	Command []string
	// Dir is its working folder.
	Dir string
	// Timeout is how long it may neither answer nor call a model. Zero means five minutes.
	Timeout time.Duration
	// Fresh gives each fork a new process.
	Fresh bool
	// PassEnv names variables that reach it although they look like API keys.
	PassEnv []string
}

// Kind returns the kind of mind that a program implements. It is an io.Closer:
// closing it ends its idle processes, and it can be used again afterwards.
func Kind(options Options) minds.Kind {
	program := child.Program{Command: options.Command, Dir: options.Dir, Timeout: options.Timeout, PassEnv: options.PassEnv}
	return &kind{pool: child.Pool{Program: program}, fresh: options.Fresh, source: program.SourceDigest()}
}

type kind struct {
	pool   child.Pool
	fresh  bool
	source string
}

func (k *kind) Spec() minds.Spec {
	return minds.Spec{
		Name:          "process",
		Versions:      map[string]string{"process": "1", "agent": k.source},
		CheckOperator: func(minds.Settings, json.RawMessage) error { return nil },
		// Whether this agent does is known once it has started.
		History: true,
		Images:  true,
	}
}

func (k *kind) Load(snapshot *minds.Snapshot) (minds.State, error) { return loadState(snapshot) }

func (k *kind) Configure(settings minds.Settings) (minds.Start, error) {
	var problems problem.List
	for key, value := range map[string]json.RawMessage{"workspace": settings.Workspace, "self_model": settings.SelfModel} {
		if value != nil {
			problems.Add(problem.Problem{Path: key, What: "a process mind gets no " + key, Mend: "put it under `config`"})
		}
	}
	return func(_ context.Context, from minds.State, fork minds.Fork) (minds.Mind, error) {
		return &mind{kind: k, settings: settings, fork: fork, from: from.(*state)}, nil
	}, problems.Err()
}

// Withhold names variables that hold keys, and so must not reach the program.
func (k *kind) Withhold(secrets child.Secrets) { k.pool.Withhold(secrets) }

// Offer gives the program the scenario's declared tools.
func (k *kind) Offer(tools *toolbox.Box) { k.pool.Offer(tools) }

// Confine puts each fork's process in a sandbox.
func (k *kind) Confine(sandbox *child.Confinement) { k.pool.Sandbox = sandbox }

// Beside, LauncherFor and RunOnce start other programs as this one is started.
func (k *kind) Beside(path string) string { return k.pool.Beside(path) }

func (k *kind) LauncherFor(workspace, home string) child.Launcher {
	return k.pool.LauncherFor(workspace, home)
}

func (k *kind) RunOnce(ctx context.Context, once child.Once) (child.Ending, error) {
	return k.pool.RunOnce(ctx, once)
}

func (k *kind) Close() error {
	k.pool.Close()
	return nil
}
