package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// epoch is where the clock of a mind without a snapshot starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// class is the variants that differ only in what they omit. They run as one
// fork until their scripts part, so a shared prefix is stepped once.
type class struct {
	lane     int
	scenario *scenarios.Scenario
	variants []*scenarios.Variant
	start    minds.Start
	masks    *mask.Set
}

func classify(s *scenarios.Scenario) ([]*class, error) {
	masks, err := mask.Compile(s.Masks...)
	if err != nil {
		return nil, err
	}
	var classes []*class
	bySettings := map[string]*class{}
	for i := range s.Variants {
		v := &s.Variants[i]
		settings := scenarios.Variant{Models: v.Models, Roles: v.Roles, Settings: v.Settings, Switches: v.Switches}
		// Two variants that are alike in everything are a test of the mind's
		// own repeatability, so each of them runs.
		twin := slices.ContainsFunc(s.Variants[:i], func(other scenarios.Variant) bool { return slices.Equal(other.Omit, v.Omit) })
		if s.Independent || twin && len(v.Omit) == 0 {
			settings.Name = v.Name
		}
		key, err := plainJSON(settings)
		if err != nil {
			return nil, err
		}
		c := bySettings[string(key)]
		if c == nil {
			c = &class{lane: len(classes), scenario: s, masks: masks}
			if c.start, err = s.Kind.Configure(v.Settings); err != nil {
				return nil, fmt.Errorf("the variant %q: %w", v.Name, err)
			}
			classes, bySettings[string(key)] = append(classes, c), c
		}
		c.variants = append(c.variants, v)
	}
	return classes, nil
}

// origin is what forks start from.
type origin struct {
	state minds.State
	now   time.Time
	// roles are the routes that a setup left in force, if it changed any.
	roles map[string]string
	// err is why there is no state. Every fork from here ends with it.
	err error
}

// startingPoint loads the snapshot, and runs the warm-up if there is one.
func (r *runner) startingPoint(ctx context.Context) (origin, error) {
	s := r.plan.Scenario
	start := origin{now: epoch}
	if s.Snapshot != nil {
		start.now = s.Snapshot.Time
	}
	var err error
	if s.Warmup == nil {
		start.state, err = s.Kind.Load(s.Snapshot)
		return start, err
	}
	if start.state, err = s.Warmup.Kind.Load(s.Snapshot); err != nil {
		return start, err
	}
	classes, err := classify(s.Warmup)
	if err != nil {
		return start, err
	}
	warmup := r.newFork(classes[0], classes[0].variants, rundata.Warmup, s.Warmup.Cases[0], 1, start)
	warmup.then = func(_ []*scenarios.Variant, end origin) { start = end }
	warmup.run(ctx)
	if start.roles = nil; start.err != nil {
		return start, nil
	}
	snapshot, err := r.saveSnapshot("warmup"+snapshotExtension, start.state, start.now)
	if err == nil {
		start.state, err = s.Kind.Load(snapshot)
	}
	return start, err
}

// firstForks yields a class's setups, or its main forks if the scenario has no setup.
func (r *runner) firstForks(c *class, start origin) source {
	setup := r.plan.Setup
	if setup == nil {
		return r.mainForks(c, c.variants, r.plan.Cases, 1, r.plan.Trials, start)
	}
	casesOf := map[string][]scenarios.Case{}
	for _, row := range r.plan.Cases {
		casesOf[setup.RowOf(row)] = append(casesOf[setup.RowOf(row)], row)
	}
	return product(setup.Cases, 1, r.plan.Trials, func(row scenarios.Case, trial int) *fork {
		cases := casesOf[row.ID]
		members := slices.DeleteFunc(slices.Clone(c.variants), func(v *scenarios.Variant) bool {
			return !slices.ContainsFunc(cases, func(c scenarios.Case) bool { return r.isPending(v, c, trial) })
		})
		if len(members) == 0 {
			return nil
		}
		f := r.newFork(c, members, rundata.Setup, row, trial, start)
		f.then = func(members []*scenarios.Variant, end origin) {
			r.queue.push(c.lane, r.mainForks(c, members, cases, trial, trial, end))
		}
		return f
	})
}

func (r *runner) mainForks(c *class, variants []*scenarios.Variant, cases []scenarios.Case, firstTrial, lastTrial int, start origin) source {
	return product(cases, firstTrial, lastTrial, func(row scenarios.Case, trial int) *fork {
		members := variants
		if len(r.earlier.ended) > 0 {
			members = slices.DeleteFunc(slices.Clone(variants), func(v *scenarios.Variant) bool { return !r.isPending(v, row, trial) })
		}
		if len(members) == 0 {
			return nil
		}
		return r.newFork(c, members, rundata.Main, row, trial, start)
	})
}

// product yields a fork for each case and trial, unless build has none for it.
func product(cases []scenarios.Case, firstTrial, lastTrial int, build func(scenarios.Case, int) *fork) source {
	next, trials := 0, lastTrial-firstTrial+1
	return func() (*fork, bool) {
		for next < len(cases)*trials {
			f := build(cases[next/trials], firstTrial+next%trials)
			if next++; f != nil {
				return f, true
			}
		}
		return nil, false
	}
}

func (r *runner) isPending(v *scenarios.Variant, c scenarios.Case, trial int) bool {
	return !r.earlier.ended[rundata.ForkID{Phase: rundata.Main, Variant: v.Name, Case: c.ID, Trial: trial}]
}

type groupID struct {
	phase, caseID string
	trial         int
}

// sharedGroup keeps a case's answers until its last variant has ended.
type sharedGroup struct {
	*dispatch.Group
	waiting int
}

func (r *runner) joinGroup(id groupID) *dispatch.Group {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	g := r.groups[id]
	if g == nil {
		g = &sharedGroup{Group: r.recorder.Group(id.caseID, id.trial)}
		for _, v := range r.plan.Variants {
			if id.phase != rundata.Main || !r.earlier.ended[rundata.ForkID{Phase: id.phase, Variant: v.Name, Case: id.caseID, Trial: id.trial}] {
				g.waiting++
			}
		}
		r.groups[id] = g
	}
	return g.Group
}

func (r *runner) leaveGroup(id groupID, variants int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if g := r.groups[id]; g != nil {
		if g.waiting -= variants; g.waiting <= 0 {
			delete(r.groups, id)
		}
	}
}

// blamed words an error for the forks that could not start because of it.
func blamed(phase string, err error) error {
	var earlierPhase *phaseError
	if errors.As(err, &earlierPhase) {
		return err
	}
	return &phaseError{phase, err}
}

type phaseError struct {
	phase string
	err   error
}

func (e *phaseError) Error() string {
	return "the " + strings.Replace(e.phase, rundata.Warmup, "warm-up", 1) + " did not finish: " + e.err.Error()
}

func (e *phaseError) Unwrap() error { return e.err }
