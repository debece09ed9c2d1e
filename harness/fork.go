package harness

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// fork takes one mind through one script, on behalf of every member variant
// that has so far been given the same stimuli.
type fork struct {
	runner  *runner
	class   *class
	members []*scenarios.Variant
	row     scenarios.Case
	script  scenarios.Script
	// then, if set, receives the state at the end of a warm-up or a setup.
	then func(members []*scenarios.Variant, end origin)

	// origin has the clock and the routes as they are now, and the state as it
	// was last frozen; that is nil once the mind has moved on.
	origin
	mind      minds.Mind
	continued bool
	// inheritPolicies is set for a stored mind's fork alone, when its user asks.
	inheritPolicies bool
	calls           *dispatch.Fork
	seed            [2]uint64
	// next is the index of the next stimulus, and elapsed the time spent before a branch.
	next    int
	elapsed time.Duration

	record  rundata.Fork
	changes rowSet
	// logged is the size of the record's standard error.
	logged int
	// inherited counts the calls that another variant made before this one branched off.
	inherited int
	// firstMiss is the first request that the reference did not answer.
	firstMiss *tape.Request
}

func (r *runner) newFork(c *class, members []*scenarios.Variant, phase string, row scenarios.Case, trial int, start origin) *fork {
	f := &fork{runner: r, class: c, members: members, row: row, origin: start}
	f.record = rundata.Fork{ForkID: rundata.ForkID{Phase: phase, Case: row.ID, Trial: trial}, Cluster: row.Cluster, Independent: r.plan.Independent && phase != rundata.Warmup}
	return f
}

// owners names the variants that the fork's answers belong to, and those that they were branched from.
func (f *fork) owners() (names, kin []string) {
	if f.record.Phase == rundata.Warmup || f.members[0].Name == "" {
		return nil, nil
	}
	for _, v := range f.members {
		names = append(names, v.Name)
		if original, _, isBranch := strings.Cut(v.Name, branchArrow); isBranch && len(v.Switches) > 0 {
			kin = append(kin, original)
		}
	}
	return names, kin
}

func (f *fork) groupID() groupID { return groupID{f.record.Phase, f.record.Case, f.record.Trial} }

// begin does the part of starting that is too slow to do under the queue's lock.
func (f *fork) begin() (err error) {
	s, id := f.class.scenario, f.record.ForkID
	variant := ""
	if f.record.Independent {
		variant = f.members[0].Name
	}
	f.calls = f.runner.joinGroup(f.groupID()).Fork(variant)
	checksum := ""
	if snapshot := f.runner.plan.Snapshot; snapshot != nil {
		checksum = snapshot.Checksum
	}
	sum := canon.Sum(checksum, strconv.FormatInt(s.Seed, 10), id.Phase, id.Case, strconv.Itoa(id.Trial))
	f.seed = [2]uint64{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
	if f.roles == nil {
		f.roles = f.members[0].Roles
	}
	if id.Phase == rundata.Setup {
		f.script, err = s.SetupScript(f.row, id.Trial)
	} else {
		f.script, err = s.Script(f.row, id.Trial)
	}
	return cmp.Or(f.err, err)
}

func (f *fork) run(ctx context.Context) {
	if limit := f.class.scenario.Limits.Duration; limit > 0 {
		overdue := &recorder.Failure{Type: recorder.Timeout, Message: fmt.Sprintf("the fork ran past limits.duration (%s)", limit)}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit-f.elapsed, overdue)
		defer cancel()
	}
	err := guard(func() error { return f.walk(ctx) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if f.mind != nil {
		f.keepStderr()
		err = cmp.Or(err, guard(f.mind.Close))
	}
	f.conclude(err)
	if f.then != nil {
		if err != nil {
			f.err = blamed(f.record.Phase, err)
		}
		f.then(f.members, f.origin)
	}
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

func (f *fork) walk(ctx context.Context) error {
	started := time.Now()
	if f.calls == nil {
		if err := f.begin(); err != nil {
			return err
		}
	}
	for ; f.next < len(f.script.Stimuli); f.next++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		stimulus := f.script.Stimuli[f.next]
		omitting := filter(f.members, func(v *scenarios.Variant) bool { return omits(v, stimulus) })
		if len(omitting) == len(f.members) {
			continue
		}
		if len(omitting) > 0 {
			if err := f.branch(ctx, omitting, time.Since(started)); err != nil {
				return err
			}
		}
		if err := f.play(ctx, stimulus); err != nil {
			return err
		}
	}
	if err := f.judge(ctx, f.script.Expect, f.record.Steps, 0); err != nil {
		return err
	}
	if f.then != nil {
		return f.freeze(ctx)
	}
	return nil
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

// branch queues a copy of the fork for the members that skip the next stimulus.
func (f *fork) branch(ctx context.Context, leaving []*scenarios.Variant, elapsed time.Duration) error {
	if err := f.freeze(ctx); err != nil {
		return err
	}
	f.keepStderr()
	b := *f
	b.record.Stderr = slices.Clip(f.record.Stderr)
	b.members, b.mind, b.calls, b.next, b.elapsed = leaving, nil, f.calls.Branch(), f.next+1, f.elapsed+elapsed
	b.record.Steps, b.record.Calls, b.record.Expectations = slices.Clip(f.record.Steps), slices.Clip(f.record.Calls), slices.Clip(f.record.Expectations)
	b.record.Measures, b.changes, b.inherited = maps.Clone(f.record.Measures), f.changes.clone(), len(f.record.Calls)
	f.members = filter(f.members, func(v *scenarios.Variant) bool { return !slices.Contains(leaving, v) })
	f.runner.queue.push(f.class.lane, single(&b))
	return nil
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
	info := minds.Fork{Case: f.record.Case, Trial: f.record.Trial, Seed: int64(f.seed[0] >> 33), Now: f.now, Continued: f.continued, InheritPolicies: f.inheritPolicies}
	mind, err := f.class.start(ctx, f.state, info)
	if err != nil {
		return nil, err
	}
	f.mind, f.continued = mind, true
	return mind, nil
}

// conclude stores one record for each member.
func (f *fork) conclude(err error) {
	record := &f.record
	record.Status, record.Failure = statusOf(err)
	switch {
	case errors.Is(err, context.Canceled):
		record.Error = interrupted
	case err != nil:
		record.Error = err.Error()
	default:
		record.Score, record.Passed = rundata.Score(record.Expectations)
	}
	record.State = f.changes.rows
	for i, v := range f.members {
		own := *record
		if own.Variant = v.Name; own.Phase == rundata.Warmup {
			own.Variant = ""
		}
		if i > 0 {
			f.inherited = len(record.Calls)
		}
		own.Calls = withShared(record.Calls, f.inherited)
		if err := f.store(&own, v); err != nil {
			f.runner.fail(err)
		}
	}
	f.runner.leaveGroup(f.groupID(), len(f.members))
}

func (f *fork) store(record *rundata.Fork, v *scenarios.Variant) error {
	r := f.runner
	if !r.supersedes(record.ForkID) {
		return nil
	}
	if r.reference != nil {
		unplayed := filter(f.script.Stimuli[min(f.next, len(f.script.Stimuli)):], func(s scenarios.Stimulus) bool { return !omits(v, s) })
		l := labeller{reference: r.reference, byShape: f.class.scenario.Compare == "shape", firstMiss: f.firstMiss}
		if err := l.label(record, unplayed); err != nil {
			return err
		}
	}
	return r.writer.AppendFork(record)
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

// withShared marks the first n calls as paid for by another variant.
func withShared(calls []rundata.Call, n int) []rundata.Call {
	if n == 0 {
		return calls
	}
	calls = slices.Clone(calls)
	for i := range calls[:n] {
		if calls[i].Source == recorder.Live {
			calls[i].Source, calls[i].Attempts = recorder.Shared, 0
		}
	}
	return calls
}
