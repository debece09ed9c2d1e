package harness

import (
	"context"
	"encoding/binary"
	"maps"
	"strconv"
	"sync"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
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
	base    *stored.Frozen
	journal *memoryJournal
}

type memoryJournal struct {
	mutex     sync.Mutex
	exchanges []stored.Exchange
}

func (j *memoryJournal) AppendAnswer(request tape.Request, answer tape.Answer) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.exchanges = append(j.exchanges, stored.Exchange{Request: request, Answer: answer})
	return nil
}

// bareRunner returns a runner that has no folder. Close its recorder after use.
func (l Lab) bareRunner(s *scenarios.Scenario, j *job, journal *memoryJournal) (r *runner, err error) {
	withholdKeys(s)
	r = &runner{job: j, lab: l, plan: &plan{Scenario: s, whole: s}, groups: map[groupID]*sharedGroup{}}
	r.recorder, err = dispatch.New(dispatch.Options{Sources: j.sources, Offline: j.options.Calls == Recorded, Journal: journal})
	return r, err
}

// sandbox goes on from a stored state, with ids and randomness that derive from seed.
func (l Lab) sandbox(frozen *stored.Frozen, seed string, j *job) (*sandbox, error) {
	mind, kind, err := l.kindOf(frozen.Setup)
	if err != nil {
		return nil, err
	}
	v := scenarios.Variant{Models: frozen.Setup.Models, Roles: frozen.Setup.Roles, Settings: frozen.Setup.Settings}
	s := &scenarios.Scenario{Mind: mind, Kind: kind, Masks: frozen.Setup.Masks, Base: v, Variants: []scenarios.Variant{v}}
	start := origin{now: epoch, roles: v.Roles}
	if frozen.Snapshot != nil {
		start.now = frozen.Snapshot.Time
	}
	var classes []*class
	err = guard(func() (err error) {
		if start.state, err = kind.Load(frozen.Snapshot); err == nil {
			classes, err = classify(s)
		}
		return err
	})
	if err != nil {
		closeKinds(s)
		return nil, stored.Errorf(stored.ErrIncompatible, "%w", err)
	}
	f := &sandbox{base: frozen, journal: &memoryJournal{}}
	r, err := l.bareRunner(s, j, f.journal)
	if err != nil {
		return nil, err
	}
	f.fork = r.newFork(classes[0], classes[0].variants, rundata.Main, scenarios.Case{ID: storedCase}, 1, start)
	sum := canon.Sum(seed)
	f.seed, f.continued = [2]uint64{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}, true
	f.changes.apply(frozen.Rows)
	return f, nil
}

func (f *sandbox) close() {
	f.dropMind()
	f.runner.recorder.Close()
	closeKinds(f.class.scenario)
}

func (f *fork) dropMind() {
	if f.mind != nil {
		_ = guard(f.mind.Close)
		f.mind = nil
	}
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
		f.dropMind()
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
	f.calls = f.runner.recorder.Group(strconv.Itoa(seq), 1).Fork("")
	for i, s := range stimuli {
		if s.Step = firstStep + i; s.Kind == minds.Wait {
			if s.Wait, err = tree.ParseDuration(s.Text); err != nil {
				return err
			}
		}
		if _, err := f.step(selfstate.WithOccasion(ctx, s.Occasion), s.Stimulus); err != nil {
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
	err := guard(func() (err error) {
		if _, err = f.awake(ctx); err == nil {
			err = f.freeze(ctx)
		}
		if err == nil {
			frozen.Snapshot, err = minds.NewSnapshot(base.Setup.Kind, f.now, f.state)
		}
		return err
	})
	frozen.Setup.Roles, frozen.Rows, frozen.Identity = f.roles, f.reportedRows(), identityOf(f.class.scenario.Kind, frozen.Setup)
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
