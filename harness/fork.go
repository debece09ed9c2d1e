package harness

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// epoch is where the clock of a mind without a snapshot starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// origin is what forks start from.
type origin struct {
	state minds.State
	now   time.Time
	// roles are the routes that a setup left in force, if it changed any.
	roles map[string]string
	// tools are a fork's sessions with the declared ones. Those of a fork that goes on from here have their uses behind them.
	tools toolbox.Kit
	// err is why there is no state. Every fork from here ends with it.
	err error
}

// originAt loads a snapshot, or with nil a blank mind.
func originAt(kind minds.Kind, snapshot *minds.Snapshot) (start origin, err error) {
	start.now = epoch
	if snapshot != nil {
		start.now = snapshot.Time
	}
	err = guard(func() (err error) {
		start.state, err = kind.Load(snapshot)
		return err
	})
	return start, err
}

// fork is one mind with its clock, seed, routes and calls. It takes that mind through
// one script, on behalf of every member variant that has so far been given the same
// stimuli. It knows of no run: a task stores it, and a sandbox does not.
type fork struct {
	class   *class
	members []*scenarios.Variant
	row     scenarios.Case
	script  scenarios.Script
	keeping

	// origin has the clock and the routes as they are now, and the state as it
	// was last frozen; that is nil once the mind has moved on.
	origin
	mind      minds.Mind
	continued bool
	// inheritPolicies is set only when the user asks.
	inheritPolicies bool
	calls           *dispatch.Fork
	box             *toolbox.Box
	seed            [2]uint64
	// numbering, prefix and injector are nil unless the variant changes the fork within a step.
	numbering *numbering
	prefix    *prefix
	injector  *injector
	// seat is set in a run with batches.
	seat *seat
	// next is the index of the next stimulus.
	next int

	record  rundata.Fork
	changes rowSet
	// logged is the size of the record's standard error.
	logged int
	// inherited counts the calls that another variant made before this one branched off.
	inherited int
	// firstMiss is the first request that the reference did not answer.
	firstMiss *tape.Request
}

// keeping is what a fork's owner wants of it beside its steps. The zero value wants nothing.
type keeping struct {
	// scorers, if set, has expectations graded.
	scorers *grade.Scorers
	// saveSnapshot, if set, is given the frozen fork at a `snapshot` stimulus.
	saveSnapshot func(ctx context.Context, f *fork, name string) error
	// keepUnanswered, if set, is given each request that gets no answer.
	keepUnanswered func(tape.Request)
	// failedForks, if set, has the forks whose failures a replay repeats.
	failedForks *rundata.Log
	// labelled says that a reference will be asked about the first miss.
	labelled bool
	// numbers, if set, has the recorded forks whose calls' numbers stand, and source is the fork that is being repeated.
	numbers *rundata.Log
	source  *repeated
	watch   *toolWatch
	dates   *dateWatch
}

func newFork(c *class, members []*scenarios.Variant, phase string, row scenarios.Case, trial int, start origin) *fork {
	f := &fork{class: c, members: members, row: row, origin: start, inheritPolicies: inheritsPolicies(c.scenario)}
	f.record = rundata.Fork{
		ForkID:      rundata.ForkID{Phase: phase, Case: row.ID, Trial: trial},
		Cluster:     row.Cluster,
		Independent: c.scenario.Independent && phase != rundata.Warmup,
	}
	if f.roles == nil {
		f.roles = members[0].Roles
	}
	return f
}

// loneFork returns the fork of one variant that goes on from a snapshot.
func loneFork(s *scenarios.Scenario, v scenarios.Variant, phase string, row scenarios.Case, trial int, from *minds.Snapshot) (*fork, error) {
	start, err := originAt(s.Kind, from)
	if err != nil {
		return nil, err
	}
	alone := *s
	alone.Variants = []scenarios.Variant{v}
	classes, err := classify(&alone)
	if err != nil {
		return nil, err
	}
	return newFork(classes[0], classes[0].variants, phase, row, trial, start), nil
}

func seedOf(fields ...string) [2]uint64 {
	sum := canon.Sum(fields...)
	return [2]uint64{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

// begin gives a scenario's fork its calls, its tools, its seed and its script. root is the scenario's snapshot, if it has one.
func (f *fork) begin(group *dispatch.Group, box *toolbox.Box, root *minds.Snapshot) (err error) {
	s, id := f.class.scenario, f.record.ForkID
	variant := ""
	if f.record.Independent {
		variant = f.members[0].Name
	}
	f.calls = group.Fork(variant)
	f.box = box
	f.tools = box.Kit(f.tools)
	checksum := ""
	if root != nil {
		checksum = root.Checksum
	}
	f.seed = seedOf(checksum, strconv.FormatInt(s.Seed, 10), id.Phase, id.Case, strconv.Itoa(f.trial()))
	if id.Phase == rundata.Setup {
		f.script, err = s.SetupScript(f.row, f.trial())
	} else {
		f.script, err = s.Script(f.row, f.trial())
	}
	if id.Phase == rundata.Main {
		f.injector = newInjector(f.members[0].Inject)
		err = cmp.Or(err, f.beginNumbering())
	}
	return cmp.Or(f.err, err, f.repeatFailures())
}

// trial is the one that the mind is told. The trials of a branch differ only in their calls' keys.
func (f *fork) trial() int {
	if source := f.class.scenario.Source; source != nil {
		return source.MindTrial
	}
	return f.record.Trial
}

// owners names the variants that the fork's answers belong to, and those that they were branched from.
func (f *fork) owners() (names, kin []string) {
	if f.record.Phase == rundata.Warmup || f.members[0].Name == "" {
		return nil, nil
	}
	for _, v := range f.members {
		names = append(names, v.Name)
		// A branch at a call takes from its source no more than its prefix.
		if len(v.Switches) > 0 && v.Branch == nil {
			kin = append(kin, ancestors(v.Name)...)
		}
	}
	return names, kin
}

// guard keeps one mind's panic from ending the batch.
func guard(action func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the mind panicked: %v", value)
		}
	}()
	return action()
}

// theEnd is past the last step of any script.
const theEnd = math.MaxInt

// playTo plays the script up to a step. It stops early, and returns them, where some members but not all omit the next stimulus.
func (f *fork) playTo(ctx context.Context, last int) (leaving []*scenarios.Variant, err error) {
	for ; f.next < len(f.script.Stimuli) && f.script.Stimuli[f.next].Step <= last; f.next++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		stimulus := f.script.Stimuli[f.next]
		omitting := filter(f.members, func(v *scenarios.Variant) bool { return omits(v, stimulus) })
		if len(omitting) == len(f.members) {
			continue
		}
		if len(omitting) > 0 {
			return omitting, nil
		}
		if dialogue := stimulus.Dialogue; dialogue != nil {
			stimulus.Dialogue = new(*dialogue)
			stimulus.Dialogue.MaxTurns = min(dialogue.MaxTurns-1, last-stimulus.Step) + 1
		}
		if err := f.play(ctx, stimulus); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func omits(v *scenarios.Variant, s scenarios.Stimulus) bool {
	return slices.Contains(v.Omit, s.ID) || s.Group != "" && slices.Contains(v.Omit, s.Group)
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// branch gives some members a copy of the fork as it stands, and goes on without them.
func (f *fork) branch(ctx context.Context, leaving []*scenarios.Variant) (*fork, error) {
	if err := f.freeze(ctx); err != nil {
		return nil, err
	}
	f.keepStderr()
	b := *f
	b.members = leaving
	b.mind = nil // It wakes from the frozen state.
	b.calls = f.calls.Branch()
	b.numbering = f.numbering.clone()
	b.injector = f.injector.clone()
	b.tools = f.box.Branch(f.tools)
	b.record.ToolUses = slices.Clone(f.record.ToolUses)
	b.changes = f.changes.clone()
	b.record.Stderr = slices.Clip(f.record.Stderr)
	b.record.Steps = slices.Clip(f.record.Steps)
	b.record.Calls = slices.Clip(f.record.Calls)
	b.record.Expectations = slices.Clip(f.record.Expectations)
	b.record.Measures = maps.Clone(f.record.Measures)
	// The calls so far stay with the first member, since the journal has them under its name.
	if leaving[0] == f.members[0] {
		f.inherited = len(f.record.Calls)
	} else {
		b.inherited = len(f.record.Calls)
	}
	f.members = filter(f.members, func(v *scenarios.Variant) bool { return !slices.Contains(leaving, v) })
	return &b, cmp.Or(f.repeatFailures(), b.repeatFailures())
}

func (f *fork) freeze(ctx context.Context) (err error) {
	if f.state == nil {
		f.state, err = f.mind.Freeze(ctx)
	}
	return err
}

// awake returns the running mind, starting it from the frozen state if need be.
func (f *fork) awake(ctx context.Context) (minds.Mind, error) {
	if f.mind != nil {
		return f.mind, nil
	}
	// The seed fits the generators of other languages, some of which take 31 bits.
	info := minds.Fork{Case: f.record.Case, Trial: f.trial(), Seed: int64(f.seed[0] >> 33), Now: f.now, Continued: f.continued, InheritPolicies: f.inheritPolicies}
	start, err := f.starter()
	if err != nil {
		return nil, err
	}
	mind, err := start(ctx, f.state, info)
	if err != nil {
		return nil, err
	}
	f.mind = mind
	f.continued = true
	f.furnish()
	return mind, nil
}

// starter is the class's, unless the fork's row fills the mind's prompts.
func (f *fork) starter() (minds.Start, error) {
	s := f.class.scenario
	if s.Filled == nil {
		return f.class.start, nil
	}
	return s.Kind.Configure(s.Settings(*f.members[0], f.row, f.trial()))
}

// close ends the running mind, if there is one.
func (f *fork) close() error {
	if f.mind == nil {
		return nil
	}
	f.keepStderr()
	mind := f.mind
	f.mind = nil
	return guard(mind.Close)
}

func statusOf(err error) (status, failureType string) {
	if err == nil {
		return runs.Done, ""
	}
	var typed interface{ FailureType() string }
	if errors.As(err, &typed) {
		failureType = typed.FailureType()
	}
	var failure *recorder.Failure
	if errors.As(err, &failure) && failure.Stops || errors.Is(err, context.Canceled) || failureType == child.NotInstalled {
		return runs.Stopped, cmp.Or(failureType, recorder.Stopped)
	}
	return runs.Error, failureType
}
