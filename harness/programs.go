package harness

import (
	"cmp"
	"context"
	"slices"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/process"
	"github.com/forklab/forklab/scenarios"
)

// maxLogs bounds the standard error that one fork keeps. The latest stays.
const maxLogs = 1 << 20

// outsider is a mind that runs in another process.
type outsider interface {
	// Dir returns the fork's own folder.
	Dir() (string, error)
	// Stderr returns what it has written there since the last time of asking.
	Stderr() string
	Kill()
}

func processKind(mind scenarios.Mind, dir string) minds.Kind {
	kind := process.Kind(process.Options{Command: mind.Command, Dir: dir, Timeout: mind.Timeout, Fresh: mind.Fresh, PassEnv: mind.PassEnv})
	kind.(interface{ Confine(*child.Confinement) }).Confine(mind.Sandbox)
	return kind
}

func programKind(mind scenarios.Mind, dir string) minds.Kind {
	return program.Kind(*mind.Program, child.Program{Dir: dir, Timeout: mind.Timeout, PassEnv: mind.PassEnv, Sandbox: mind.Sandbox})
}

// withholdKeys keeps the secrets of every model from the scenario's minds, and returns their names.
func withholdKeys(scenario *scenarios.Scenario) (secrets child.Secrets) {
	for s := scenario; s != nil; s = s.Warmup {
		secrets.Others = append(secrets.Others, s.Tools.Variables()...)
		for _, v := range append(slices.Clip(s.Variants), s.Base) {
			for _, model := range v.Models {
				secrets.Keys = append(secrets.Keys, model.KeyEnv)
				secrets.Others = append(secrets.Others, model.Variables()...)
			}
		}
	}
	for s := scenario; s != nil; s = s.Warmup {
		if kind, ok := s.Kind.(interface{ Withhold(child.Secrets) }); ok {
			kind.Withhold(secrets)
		}
	}
	return secrets
}

// keepStderr files what the mind has written under the last step.
func (f *fork) keepStderr() {
	if mind, ok := f.mind.(outsider); ok {
		f.log(scopeMind, mind.Stderr())
	}
}

func (f *fork) log(source, text string) {
	if text == "" {
		return
	}
	logs := append(f.record.Stderr, rundata.Stderr{Step: f.lastStep(), Source: source, Text: text})
	for f.logged += len(text); f.logged > maxLogs; logs = logs[1:] {
		f.logged -= len(logs[0].Text)
	}
	f.record.Stderr = logs
}

// askScorer runs a `command` expectation. Its model calls are the judge's, so no variant changes them.
func (f *fork) askScorer(ctx context.Context, e scenarios.Expectation, steps []rundata.Step) (rundata.Expectation, error) {
	h := f.newHost(f.lastStep(), scopeJudge)
	submission := grade.Submission{Row: f.row.Row, Steps: steps, Uses: f.usesIn(steps), Host: h}
	mind, err := f.awake(ctx)
	if mind, ok := mind.(outsider); ok {
		submission.Dir, err = mind.Dir()
	}
	if err != nil {
		return rundata.Expectation{}, err
	}
	result, stderr, err := f.scorers.Score(ctx, e, submission)
	f.log("scorer", stderr)
	return result, cmp.Or(h.end(), err)
}
