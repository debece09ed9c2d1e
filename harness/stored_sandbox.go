package harness

import (
	"context"
	"maps"
	"strconv"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// storedCase is the case that a stored mind is told it runs in.
const storedCase = "stored"

var storedFork = rundata.ForkID{Phase: rundata.Main, Case: storedCase, Trial: 1}

// sandbox is a fork that belongs to no run. Nothing that it does is kept unless its caller stores it.
type sandbox struct {
	*fork
	base     *stored.Frozen
	recorder *dispatch.Recorder
}

// offline is for a sandbox that is only looked at.
var offline = dispatch.Options{Offline: true}

// sandbox goes on from a stored state, with ids and randomness that derive from seed.
func (l Lab) sandbox(frozen *stored.Frozen, seed string, calls dispatch.Options) (*sandbox, error) {
	mind, kind, err := l.kindOf(frozen.Setup)
	if err != nil {
		return nil, err
	}
	provider.EnvFilesIn(frozen.Setup.EnvDirs...).Serve(frozen.Setup.Models)
	v := scenarios.Variant{Models: frozen.Setup.Models, Roles: frozen.Setup.Roles, Settings: frozen.Setup.Settings}
	s := &scenarios.Scenario{Mind: mind, Kind: kind, Masks: frozen.Setup.Masks, Ignore: frozen.Setup.Ignore, Base: v, Variants: []scenarios.Variant{v}}
	withholdKeys(s)
	f := &sandbox{base: frozen}
	err = guard(func() (err error) {
		f.fork, err = loneFork(s, v, rundata.Main, scenarios.Case{ID: storedCase}, 1, frozen.Snapshot)
		return err
	})
	if err != nil {
		closeKinds(s)
		return nil, stored.Errorf(stored.ErrIncompatible, "%w", err)
	}
	f.seed = seedOf(seed)
	f.continued = true
	f.changes.apply(frozen.Rows)
	f.recorder, err = dispatch.New(calls)
	return f, err
}

func (f *sandbox) close() {
	_ = f.fork.close()
	f.recorder.Close()
	closeKinds(f.class.scenario)
}

func (f *fork) wake(ctx context.Context) error {
	return guard(func() error {
		_, err := f.awake(ctx)
		return err
	})
}

// asNewFork restarts the mind as a fork of itself, and returns the rows that it had before.
func (f *sandbox) asNewFork(ctx context.Context) (before []minds.Row, forked *stored.Frozen, err error) {
	if f.base.Snapshot != nil {
		if err := f.wake(ctx); err != nil {
			return nil, nil, err
		}
		before = f.rows()
		_ = f.fork.close()
	}
	f.continued = false
	if err := f.wake(ctx); err != nil {
		return nil, nil, err
	}
	f.state = nil
	forked, err = f.frozen(ctx)
	return before, forked, err
}

// sentStimulus is a stimulus as a commit holds it.
type sentStimulus struct {
	scenarios.Stimulus
	// Occasion is set for a mind with a self.
	Occasion *selfstate.Occasion `json:"occasion,omitempty"`
}

// playCommit steps through the stimuli of one commit. Its calls are keyed by its
// number, so that no count of occurrences has to outlive it.
func (f *sandbox) playCommit(ctx context.Context, seq, firstStep int, stimuli []sentStimulus) (err error) {
	f.calls = f.recorder.Group(strconv.Itoa(seq), 1).Fork("")
	f.tools = f.box.Kit(nil)
	for i, s := range stimuli {
		s.Step = firstStep + i
		if s.Kind == minds.Wait {
			s.Wait, err = tree.ParseDuration(s.Text)
		}
		if err != nil {
			return err
		}
		if err := f.play(selfstate.WithOccasion(ctx, s.Occasion), s.Stimulus); err != nil {
			return err
		}
	}
	return nil
}

// rows are all of the mind's, or else those that it has reported.
func (f *fork) rows() []minds.Row {
	if lister, ok := f.mind.(minds.Lister); ok {
		return lister.Rows()
	}
	return f.reportedRows()
}

func (f *fork) reportedRows() []minds.Row {
	if _, lists := f.mind.(minds.Lister); lists {
		return nil
	}
	return filter(f.changes.rows, func(row minds.Row) bool { return !row.Removed })
}

func (f *sandbox) frozen(ctx context.Context) (*stored.Frozen, error) {
	return f.freezeAfter(ctx, f.base)
}

// freezeAfter returns the fork as it stands, counting its steps on from those of base.
func (f *fork) freezeAfter(ctx context.Context, base *stored.Frozen) (*stored.Frozen, error) {
	frozen := *base
	var policies []minds.Row
	err := guard(func() (err error) {
		if _, err = f.awake(ctx); err == nil {
			policies = f.policies()
			err = f.freeze(ctx)
		}
		if err == nil {
			frozen.Snapshot, err = minds.NewSnapshot(base.Setup.Kind, f.now, f.state)
		}
		return err
	})
	frozen.Setup.Roles = f.rolesInForce()
	frozen.Rows = f.reportedRows()
	frozen.Identity = identityOf(f.class.scenario.Kind, frozen.Setup)
	frozen.Identity[policiesKey] = policyDigest(policies)
	frozen.Steps, frozen.Events = base.Steps+len(f.record.Steps), map[string]int{}
	maps.Copy(frozen.Events, base.Events)
	for _, step := range f.record.Steps {
		for _, event := range step.Events {
			frozen.Events[event.Type]++
		}
	}
	return &frozen, err
}

func identityOf(kind minds.Kind, setup stored.Setup) map[string]string {
	return identity(&scenarios.Scenario{Kind: kind, Variants: []scenarios.Variant{{Models: setup.Models, Roles: setup.Roles, Settings: setup.Settings}}}, nil)
}
