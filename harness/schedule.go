package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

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
		settings := scenarios.Variant{Models: v.Models, Roles: v.Roles, Settings: v.Settings, Switch: v.Switch, Inject: v.Inject, Switches: v.Switches}
		key, err := plainJSON(settings)
		if err != nil {
			return nil, err
		}
		c := bySettings[string(key)]
		if c == nil || s.Independent || s.Tools.HaveState() || c.hasTwinOf(v) {
			c = &class{lane: len(classes), scenario: s, masks: masks}
			c.start, err = s.Kind.Configure(v.Settings)
			if err != nil {
				return nil, fmt.Errorf("the variant %q: %w", v.Name, err)
			}
			classes = append(classes, c)
		}
		if bySettings[string(key)] == nil {
			bySettings[string(key)] = c
		}
		c.variants = append(c.variants, v)
	}
	return classes, nil
}

// hasTwinOf finds a variant that is alike in everything. Two such are a test of the mind's own repeatability, so each of them runs.
func (c *class) hasTwinOf(v *scenarios.Variant) bool {
	return len(v.Omit) == 0 && slices.ContainsFunc(c.variants, func(other *scenarios.Variant) bool { return len(other.Omit) == 0 })
}

// startingPoint loads the snapshot, and runs the warm-up if there is one.
func (r *runner) startingPoint(ctx context.Context) (origin, error) {
	s := r.plan.Scenario
	if s.Warmup == nil {
		return originAt(s.Kind, s.Snapshot)
	}
	f, err := loneFork(s.Warmup, s.Warmup.Variants[0], rundata.Warmup, s.Warmup.Cases[0], 1, s.Snapshot)
	if err != nil {
		return origin{}, err
	}
	end := origin{err: context.Canceled}
	warmup := r.newTask(f)
	warmup.then = func(_ []*scenarios.Variant, reached origin) { end = reached }
	r.runAlone(ctx, warmup)
	end.roles = nil
	if end.err != nil {
		return end, nil
	}
	snapshot, err := r.saveSnapshot("warmup"+snapshotExtension, end.state, end.now)
	if err == nil {
		end.state, err = s.Kind.Load(snapshot)
	}
	return end, err
}

// firstTasks yields a class's setups, or its main forks if the scenario has no setup.
func (r *runner) firstTasks(c *class, order *rounds, start origin) source {
	if r.plan.Setup == nil {
		return r.mainTasks(c, c.variants, order.cases, order.firstTrial, order.lastTrial, start)
	}
	var afterSetup []source
	setups := product(order.setups, order.firstTrial, order.lastTrial, func(row scenarios.Case, trial int) *task {
		cases := dealt{order.cases.table, order.casesOf[row.ID]}
		id := groupID{rundata.Setup, row.ID, trial}
		members := filter(c.variants, func(v *scenarios.Variant) bool {
			return slices.ContainsFunc(cases.positions, func(i int) bool { return r.isPending(v, cases.table[i], trial) })
		})
		for _, end := range r.setupEnds(id) {
			ready := filter(members, end.has)
			members = slices.DeleteFunc(members, end.has)
			afterSetup = append(afterSetup, r.mainTasks(c, ready, cases, trial, trial, end.origin))
		}
		if len(members) == 0 {
			return nil
		}
		t := r.newTask(newFork(c, members, rundata.Setup, row, trial, start))
		t.then = func(members []*scenarios.Variant, end origin) {
			r.keepSetupEnd(id, setupEnd{members, end})
			r.queue.push(c.lane, r.mainTasks(c, members, cases, trial, trial, end))
		}
		return t
	})
	return func() (*task, bool) {
		t, ok := setups()
		for !ok && len(afterSetup) > 0 {
			if t, ok = afterSetup[0](); !ok {
				afterSetup = afterSetup[1:]
			}
		}
		return t, ok
	}
}

// setupEnd is where a setup left some variants.
type setupEnd struct {
	members []*scenarios.Variant
	origin  origin
}

func (e setupEnd) has(v *scenarios.Variant) bool { return slices.Contains(e.members, v) }

func (r *runner) setupEnds(id groupID) []setupEnd {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.setups[id]
}

func (r *runner) keepSetupEnd(id groupID, end setupEnd) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.setups != nil {
		end.members = slices.Clone(end.members)
		r.setups[id] = append(r.setups[id], end)
	}
}

func (r *runner) mainTasks(c *class, variants []*scenarios.Variant, cases dealt, firstTrial, lastTrial int, start origin) source {
	return product(cases, firstTrial, lastTrial, func(row scenarios.Case, trial int) *task {
		members := variants
		if len(r.earlier.ended) > 0 {
			members = slices.DeleteFunc(slices.Clone(variants), func(v *scenarios.Variant) bool { return !r.isPending(v, row, trial) })
		}
		if len(members) == 0 {
			return nil
		}
		return r.newTask(newFork(c, members, rundata.Main, row, trial, start))
	})
}

// product yields a task for each case and trial, unless build has none for it.
func product(cases dealt, firstTrial, lastTrial int, build func(scenarios.Case, int) *task) source {
	next, trials := 0, lastTrial-firstTrial+1
	return func() (*task, bool) {
		for next < len(cases.positions)*trials {
			t := build(cases.at(next/trials), firstTrial+next%trials)
			next++
			if t != nil {
				return t, true
			}
		}
		return nil, false
	}
}

// endedForks counts the main forks of a class that an earlier attempt at the run has ended.
func (r *runner) endedForks(c *class) (count int) {
	for id := range r.earlier.ended {
		if id.Phase == rundata.Main && slices.ContainsFunc(c.variants, func(v *scenarios.Variant) bool { return v.Name == id.Variant }) {
			count++
		}
	}
	return count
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
		for _, v := range r.running {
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
		g.waiting -= variants
		if g.waiting <= 0 {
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
