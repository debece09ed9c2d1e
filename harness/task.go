package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/scenarios"
)

// task is a fork in a run: it waits in the queue, has a time limit, and is labelled and stored when it ends.
type task struct {
	*fork
	runner *runner
	// then, if set, receives the state at the end of a warm-up or a setup.
	then func(members []*scenarios.Variant, end origin)
	// elapsed is the time spent before a branch.
	elapsed time.Duration
}

func (r *runner) newTask(f *fork) *task {
	f.keeping = keeping{scorers: &r.scorers, saveSnapshot: r.keepSnapshot, labelled: r.reference != nil, numbers: cmp.Or(r.reference, r.replaced), source: r.source,
		failedForks: r.failedForks(), keepUnanswered: r.keepUnanswered, watch: r.watch, dates: r.dates}
	return &task{fork: f, runner: r}
}

func (t *task) groupID() groupID { return groupID{t.record.Phase, t.record.Case, t.record.Trial} }

func (t *task) run(ctx context.Context) {
	if limit := t.class.scenario.Limits.Duration; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = t.seat.withLimit(ctx, limit-t.elapsed, overdue("fork", limit))
		defer cancel()
	}
	started := time.Now()
	err := guard(func() error { return t.walk(ctx) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	err = cmp.Or(err, t.close())
	t.tools.Close()
	t.record.DurationMS = new(float64((t.elapsed + t.seat.busySince(started)).Microseconds()) / 1000)
	t.conclude(err)
	if t.then != nil {
		if err != nil {
			t.err = blamed(t.record.Phase, err)
		}
		t.then(t.members, t.origin)
	}
}

func overdue(what string, limit time.Duration) error {
	return &recorder.Failure{Type: recorder.Timeout, Message: fmt.Sprintf("the %s ran past limits.duration (%s)", what, limit)}
}

func (t *task) walk(ctx context.Context) error {
	started := time.Now()
	// Beginning is too slow to do under the queue's lock.
	if t.calls == nil {
		if err := t.begin(t.runner.joinGroup(t.groupID()), t.runner.tools.of(t.record.Phase), t.runner.plan.Snapshot); err != nil {
			return err
		}
	}
	for {
		leaving, err := t.playTo(ctx, theEnd)
		if err != nil {
			return err
		}
		if leaving == nil {
			break
		}
		branch, err := t.branch(ctx, leaving)
		if err != nil {
			return err
		}
		t.runner.queue.push(t.class.lane, single(&task{fork: branch, runner: t.runner, then: t.then, elapsed: t.elapsed + t.seat.busySince(started)}))
	}
	if err := t.judge(ctx, t.script.Expect, t.record.Steps, 0); err != nil {
		return err
	}
	if t.then != nil {
		return t.freeze(ctx)
	}
	return nil
}

// conclude stores one record for each member.
func (t *task) conclude(err error) {
	record := &t.record
	record.Status, record.Failure = statusOf(err)
	switch {
	case errors.Is(err, context.Canceled):
		record.Error = interrupted
	case err != nil:
		record.Error = err.Error()
	default:
		record.Score, record.Passed = rundata.Score(record.Expectations)
	}
	record.State = t.changes.rows
	if t.class.scenario.Ignore != nil {
		record.Results = resultDigests(record.ToolUses)
	}
	record.Applied = t.applied()
	if t.numbering != nil {
		record.TidyNumbers()
	}
	record.CaughtUp = t.tools.CaughtUp()
	for i, v := range t.members {
		own := *record
		if own.Phase != rundata.Warmup {
			own.Variant = v.Name
		}
		if i > 0 {
			t.inherited = len(record.Calls)
		}
		own.Calls = withShared(record.Calls, t.inherited)
		if t.inherited > 0 {
			own.ToolUses = withSharedUses(record.ToolUses, own.Calls)
		}
		if err := t.store(&own, v); err != nil {
			t.runner.fail(err)
		}
	}
	t.runner.leaveGroup(t.groupID(), len(t.members))
}

func (t *task) store(record *rundata.Fork, v *scenarios.Variant) error {
	r := t.runner
	if !r.supersedes(record.ForkID) {
		return nil
	}
	r.effects.see(record)
	r.plan.study.see(record)
	// A recording that is made again from itself keeps its numbers.
	if r.replaced != nil && len(record.Calls) > 1 && !r.replaced.Records(record) {
		if recorded, _ := r.replaced.Fork(record.ForkID); recorded != nil {
			record.NumberAs(recorded)
		}
	}
	if r.reference != nil {
		unplayed := filter(t.script.Stimuli[min(t.next, len(t.script.Stimuli)):], func(s scenarios.Stimulus) bool { return !omits(v, s) })
		l := labeller{reference: r.reference, origins: r.origins, byShape: t.class.scenario.Compare == "shape", firstMiss: t.firstMiss, ignored: t.class.scenario.Ignore}
		l.isReplay = r.replaysOffline()
		if err := l.label(record, unplayed); err != nil {
			return err
		}
		if record.Mismatch == nil && (l.wasCutOff || slices.ContainsFunc(record.Calls, isRepeatedFailure)) {
			r.unansweredForks.Add(1)
		}
	}
	return r.writer.AppendFork(record)
}

// withSharedUses marks the uses in the steps that another variant made.
func withSharedUses(uses []rundata.ToolUse, calls []rundata.Call) []rundata.ToolUse {
	uses = slices.Clone(uses)
	for i, use := range uses {
		if use.Source == recorder.Live && slices.ContainsFunc(calls, func(c rundata.Call) bool { return c.Step == use.Step && c.IsTool() && c.Source == recorder.Shared }) {
			uses[i].Source = recorder.Shared
		}
	}
	return uses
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
