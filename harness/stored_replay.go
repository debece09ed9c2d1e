package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// past is what a mind went through after some moment.
type past struct {
	genesis string
	commits []stored.Commit
	// tape has the calls of its whole life, since later ones cite earlier ones.
	tape string
	// start loads the state at that moment.
	start func() (*stored.Frozen, error)
	// identities loads the runtime identity under which each commit was made.
	identities func() ([]map[string]string, error)
}

// pastOf starts at a snapshot of the mind, or with "" or the snapshot that it was forked from, at its beginning.
func (s keeper) pastOf(name, from string) (past, error) {
	chain, err := s.Chain(name)
	if err != nil {
		return past{}, err
	}
	p := past{genesis: chain[0].Hash, commits: chain[1:], start: func() (*stored.Frozen, error) { return s.LoadGenesis(name) }}
	if from != "" && from != chain[0].Origin.Snapshot {
		snapshot, err := s.Snapshot(from)
		if err != nil {
			return p, err
		}
		if snapshot.Origin.Mind != name {
			return p, stored.Errorf(stored.ErrBadInput, "%q is not a snapshot of the mind %q; `forklab snapshot list %s` lists those", from, name, name)
		}
		p.commits = chain[min(snapshot.Origin.Commit+1, len(chain)):]
		p.start = func() (*stored.Frozen, error) {
			_, frozen, err := s.LoadSnapshot(from)
			return frozen, err
		}
	}
	var tape strings.Builder
	for _, c := range chain {
		tape.WriteString(c.Tape)
	}
	p.tape, p.commits = tape.String(), filter(p.commits, func(c stored.Commit) bool { return len(c.Steps) > 0 })
	p.identities = func() ([]map[string]string, error) { return s.Identities(p.commits) }
	if len(p.commits) == 0 {
		return p, stored.Errorf(stored.ErrBadInput, "nothing was sent to the mind %q after that point, so there is nothing to replay", name)
	}
	return p, nil
}

// Replay gives what a mind was sent after the snapshot from, or with "" all of
// it, to a sandboxed copy, labels each step and stores the result. The mind does
// not change. Unless live is set, no connection is opened.
func (s keeper) Replay(ctx context.Context, name, from string, live bool) (stored.Replay, error) {
	result := stored.Replay{Mind: name, From: from, At: s.now().UTC(), Steps: []rundata.Step{}}
	p, err := s.pastOf(name, from)
	if err != nil {
		return result, err
	}
	err = s.lab.replayPast(ctx, p, live, &result)
	if errors.Is(err, stored.ErrIncompatible) {
		result.Label, result.Compatibility, result.Error = runs.NotRun, stored.Incompatible, err.Error()
	} else if err != nil {
		return result, err
	}
	return s.AddReplay(result)
}

func (l Lab) replayPast(ctx context.Context, p past, live bool, result *stored.Replay) error {
	frozen, err := p.start()
	if err != nil {
		return err
	}
	recorded := &rundata.Fork{ForkID: storedFork, Status: runs.Done}
	for _, c := range p.commits {
		recorded.Steps, recorded.Calls = append(recorded.Steps, c.Steps...), append(recorded.Calls, c.Calls...)
	}
	log, err := rundata.NewLog("the history of "+result.Mind, p.tape, recorded)
	if err != nil {
		return err
	}
	f, err := l.sandbox(frozen, p.genesis, dispatch.Options{Sources: []dispatch.Source{log}, Offline: !live})
	if err != nil {
		return err
	}
	defer f.close()
	f.labelled = true
	later, err := p.identities()
	if err != nil {
		return err
	}
	current := identityOf(f.class.scenario.Kind, frozen.Setup)
	// The copy goes on with the policies of the state that it starts from.
	current[policiesKey] = cmp.Or(frozen.Identity[policiesKey], noPolicies)
	result.Compatibility, result.IdentityChanges = compatibilityOver(frozen.Identity, later, current)
	err = f.playCommits(ctx, p.commits, later)
	if f.record.Status, f.record.Failure = statusOf(err); err != nil {
		result.Error = err.Error()
	}
	if err := (&labeller{reference: log, firstMiss: f.firstMiss}).label(&f.record, nil); err != nil {
		return err
	}
	result.Label, result.Mismatch = f.record.Label, f.record.Mismatch
	result.LiveCalls = len(filter(f.record.Calls, func(c rundata.Call) bool { return c.Source == recorder.Live }))
	for _, step := range f.record.Steps {
		if i, found := slices.BinarySearchFunc(recorded.Steps, step.Step, func(s rundata.Step, n int) int { return s.Step - n }); found {
			step.Kind, step.Input = recorded.Steps[i].Kind, recorded.Steps[i].Input
		}
		step.Events = nil
		result.Steps = append(result.Steps, step)
	}
	return nil
}

// compatibilityOver holds this build to every one that a mind has lived under.
// Only the first settings count, since a replay makes the later changes itself.
func compatibilityOver(first map[string]string, later []map[string]string, current map[string]string) (string, []canon.Difference) {
	label, all := compatibility(first, current)
	for _, recorded := range later {
		keepSettingsIdentity(recorded, current)
		worse, changes := compatibility(recorded, current)
		for _, change := range changes {
			if label = worse; !slices.Contains(all, change) {
				all = append(all, change)
			}
		}
	}
	return label, all
}

// playCommits restarts the mind between commits, as happened between the sends. Each goes by the rules of its day.
func (f *sandbox) playCommits(ctx context.Context, commits []stored.Commit, identities []map[string]string) error {
	for i, c := range commits {
		ctx := rules.With(ctx, rules.Of(identities[i]))
		var stimuli []sentStimulus
		if err := errors.Join(context.Cause(ctx), json.Unmarshal(c.Stimuli, &stimuli)); err != nil {
			return err
		}
		if err := f.playCommit(ctx, c.Seq, c.Steps[0].Step, stimuli); err != nil {
			return err
		}
		if err := guard(func() error { return f.restart(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
