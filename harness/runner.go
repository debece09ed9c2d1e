package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/base/periodic"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const (
	defaultJobs   = 8
	progressEvery = 100 * time.Millisecond
	// interrupted is the one reason for the forks in flight at a Ctrl-C and for those not begun.
	interrupted = "interrupted"
)

// job is what a command asks of the runner.
type job struct {
	command string
	options Options
	// sources answer calls, and reference, if set, gives the labels.
	sources       []dispatch.Source
	reference     *rundata.Log
	referencePath string
	// rules are those of the answers that the job must find again.
	rules *rules.Set
	// repeats is a recording whose answers the job needs, though it is not labelled against it.
	repeats *rundata.Log
	// original is the run that a replay repeats.
	original *runs.Run
	// earlier is what a resumed run has done already.
	earlier earlier
	// replaced is the recording that a record will write over.
	replaced *rundata.Log
	// rehearsal makes the job a dry run.
	rehearsal *dispatch.Rehearsal
	// offer, if set, hears of each call that is about to go live, and alsoJournal of each answer.
	offer       *offer
	alsoJournal dispatch.Journal
	opened      []*rundata.Log
	effects     *effectWatch
	// reusedDirs are the folders of the runs among the sources.
	reusedDirs []string
	// part is set on a fleet's worker.
	part *remote.Part
}

// runner carries out one plan.
type runner struct {
	*job
	lab      Lab
	plan     *plan
	writer   *rundata.Writer
	recorder *dispatch.Recorder
	queue    *queue
	// running are the variants whose forks are in the queue.
	running []*scenarios.Variant
	scorers grade.Scorers
	tools   equipment
	watch   *toolWatch
	dates   *dateWatch
	source  *repeated
	origins *origins
	// abort ends the run at once, when results can no longer be stored.
	abort context.CancelCauseFunc
	// watched is the recorder, for the goroutine that reports progress.
	watched atomic.Pointer[dispatch.Recorder]
	// unansweredForks counts those of a replay that end where the original got no answer.
	unansweredForks atomic.Int64

	mutex  sync.Mutex
	groups map[groupID]*sharedGroup
	// setups keeps each setup's end for later rounds, in a run that has them.
	setups map[groupID][]setupEnd
	broken error
}

func (l Lab) execute(ctx context.Context, s *scenarios.Scenario, j *job) (*runs.Run, error) {
	p, err := j.settle(s)
	if err != nil {
		return nil, err
	}
	if carrier := remote.CarrierOf(ctx); carrier != nil {
		return l.handOver(ctx, p, j, carrier)
	}
	if err := checkSandbox(s); err != nil {
		return nil, err
	}
	writer, err := l.create(p, j)
	if err != nil {
		return nil, err
	}
	return l.carryOut(ctx, p, j, writer)
}

// settle fixes the job's plan and rules.
func (j *job) settle(s *scenarios.Scenario) (*plan, error) {
	p, err := newPlan(s, j.options)
	if err != nil {
		return nil, err
	}
	j.rules = j.chooseRules(p)
	return p, cmp.Or(checkBatches(p, j), p.sequence(j), checkPrices(p, j))
}

// checkPrices refuses a cap on cost that could not be kept, before anything is spent.
func checkPrices(p *plan, j *job) error {
	if p.Limits.Cost == nil || j.options.Calls == Recorded || len(j.sources) > 0 {
		return nil
	}
	for _, v := range p.Variants {
		for name, model := range v.Models {
			if model.Price == nil && (len(v.Models) == 1 || routesTo(v.Roles, name)) {
				return fmt.Errorf("%s: limits.cost cannot be kept, because the model %q has no price; add `price: {input: …, output: …}`, with zeros for a free model", p.Path, name)
			}
		}
	}
	return nil
}

func routesTo(roles map[string]string, model string) bool {
	for _, name := range roles {
		if name == model {
			return true
		}
	}
	return false
}

func (l Lab) carryOut(ctx context.Context, p *plan, j *job, writer *rundata.Writer) (*runs.Run, error) {
	r := &runner{job: j, lab: l, plan: p, writer: writer, watch: newToolWatch(p.Scenario), dates: newDateWatch(p.Scenario, j.command), groups: map[groupID]*sharedGroup{}}
	r.origins = &origins{store: l.Store, recording: writer.Reference}
	defer r.origins.close()
	j.effects = cmp.Or(j.earlier.effects, newEffectWatch())
	ctx, r.abort = context.WithCancelCause(rules.With(ctx, j.rules))
	defer r.abort(nil)
	if j.options.Started != nil {
		j.options.Started(writer.ID)
	}
	stopReporting := r.reportProgress()
	err := r.run(ctx)
	stopReporting()

	stop := r.stop(ctx, err)
	if r.recorder != nil {
		err = cmp.Or(err, r.keepUnrepeated(stop.Reason))
	}
	run, finishErr := writer.Finish(stop.Reason, func(m *runs.Manifest) {
		stop.Mark(m)
		r.conclude(m)
	})
	if err = cmp.Or(r.broken, err, finishErr); err != nil {
		return nil, &BrokenError{writer.ID, err}
	}
	return run, nil
}

// BrokenError is what cut a run off after it had begun, such as a full disk. Resume can finish the run.
type BrokenError struct {
	Run string
	Err error
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("%v; once that is mended, `forklab resume %s` goes on", e.Err, e.Run)
}

func (e *BrokenError) Unwrap() error { return e.Err }

func (r *runner) conclude(m *runs.Manifest) {
	if r.recorder != nil {
		// Answers are paid for even where a kill took the fork that asked for them.
		calls, cost := r.recorder.Unclaimed()
		m.Totals.LiveCalls, m.Totals.Spent = m.Totals.LiveCalls+calls, m.Totals.Spent+cost
		m.Totals.InBatches = r.recorder.InBatches()
	}
	if r.part == nil {
		addNotes(m, r.watch.seen.Warnings(r.plan.Tools), r.dates.warnings(), r.effects.warnings(r.plan), r.unansweredNotes())
	} else {
		r.part.Tools = r.watch.seen
		addNotes(m, r.dates.warnings())
	}
	m.OldRules = r.rules.Flaws()
	r.lab.judgeReproducibility(m)
}

func addNotes(m *runs.Manifest, notes ...[]string) {
	for _, note := range slices.Concat(notes...) {
		if !slices.Contains(m.Notes, note) {
			m.Notes = append(slices.Clip(m.Notes), note)
		}
	}
}

func (r *runner) stop(ctx context.Context, err error) rundata.Stop {
	if err == nil && r.recorder != nil {
		err = r.recorder.Halted()
	}
	err = cmp.Or(err, context.Cause(ctx))
	switch {
	case err == nil:
		return rundata.Stop{}
	case errors.Is(err, context.Canceled):
		return rundata.Stop{Kind: rundata.Interrupted, Reason: interrupted}
	case errors.Is(err, dispatch.ErrCallCap):
		return rundata.Stop{Kind: rundata.AtCallCap, Reason: err.Error()}
	case errors.Is(err, dispatch.ErrCostCap):
		return rundata.Stop{Kind: rundata.AtCostCap, Reason: err.Error()}
	}
	return rundata.Stop{Kind: rundata.Failed, Reason: err.Error()}
}

func (r *runner) run(ctx context.Context) (err error) {
	defer closeKinds(r.plan.Scenario)
	r.scorers.Dir, r.scorers.Secrets = r.writer.ScenarioDir, withholdKeys(r.plan.whole)
	defer r.scorers.Close()
	maxCost, maxCalls := r.plan.caps()
	if err := cmp.Or(r.addPastAnswers(), r.openSource()); err != nil {
		return err
	}
	r.recorder, err = dispatch.New(dispatch.Options{
		Sources: r.sourcesAndOffer(), Offline: r.options.Calls == Recorded, Journal: r.journalIn(r.writer), Rehearsal: r.rehearsal,
		Earlier: r.earlier.answers, Counted: r.earlier.counted, FailedBefore: r.earlier.failed, RepeatDoubtful: r.earlier.retryErrors,
		MaxCost: maxCost, MaxCalls: maxCalls, Ledger: r.writer, Batches: r.inWaves(),
	})
	if err != nil {
		return err
	}
	defer r.recorder.Close()
	r.watched.Store(r.recorder)
	r.tools = equip(r.plan.whole, r.recorder, r.writer.ScenarioDir)
	if err := r.reportRemoved(r.plan, r.writer); err != nil {
		return err
	}
	classes, err := classify(r.plan.Scenario)
	if err != nil {
		return err
	}
	start, err := r.startingPoint(ctx)
	if err != nil {
		return err
	}
	if r.plan.study != nil {
		return r.runRounds(ctx, classes, start)
	}
	r.runForks(ctx, classes, newRounds(r.plan.Scenario, r.jobs()), start)
	return nil
}

func (r *runner) jobs() int { return cmp.Or(r.options.Jobs, defaultJobs) }

// runForks returns when the forks have ended, or the run must stop.
func (r *runner) runForks(ctx context.Context, classes []*class, order *rounds, start origin) {
	r.queue = newQueue(classes, order, r.endedForks)
	r.queue.shareByModels(classes, r.recorder.Throttled)
	r.running = nil
	for _, c := range classes {
		r.running = append(r.running, c.variants...)
		r.queue.push(c.lane, r.firstTasks(c, order, start))
	}
	r.drain(ctx)
}

// runAlone runs one fork before any others.
func (r *runner) runAlone(ctx context.Context, t *task) {
	if !r.inWaves() {
		t.run(ctx)
		return
	}
	r.queue = newQueue([]*class{t.class}, &rounds{size: 1}, func(*class) int { return 0 })
	r.queue.shareByModels([]*class{t.class}, r.recorder.Throttled)
	r.queue.push(t.class.lane, single(t))
	r.drain(ctx)
}

func (r *runner) inWaves() bool {
	return r.rehearsal == nil && batchedModel(r.plan.Scenario, r.job) != ""
}

func (r *runner) drain(ctx context.Context) {
	if r.inWaves() {
		r.workInWaves(ctx)
		return
	}
	var workers sync.WaitGroup
	for range min(r.jobs(), r.writer.Progress().Planned) {
		workers.Go(func() { r.work(ctx) })
	}
	workers.Wait()
}

func closeKinds(s *scenarios.Scenario) {
	for ; s != nil; s = s.Warmup {
		if closer, ok := s.Kind.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}

func (r *runner) work(ctx context.Context) {
	for ctx.Err() == nil && r.recorder.Halted() == nil {
		t, _ := r.queue.take()
		if t == nil {
			return
		}
		t.run(ctx)
		r.queue.done(t)
	}
}

// fail notes that results can no longer be stored.
func (r *runner) fail(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.broken = cmp.Or(r.broken, err)
	// The forks in flight are not at fault, so they stop and do not fail.
	r.abort(&recorder.Failure{Type: recorder.Stopped, Message: err.Error(), Stops: true})
}

func (r *runner) progress() runs.Totals {
	totals := r.writer.Progress()
	if calls := r.watched.Load(); calls != nil {
		totals.Failing = calls.Failing()
		totals.InBatches = calls.InBatches()
	}
	return totals
}

// keepUnanswered leaves a failure to write to the fork's own line, which follows.
func (r *runner) keepUnanswered(request tape.Request) { _ = rundata.KeepUnanswered(r.writer, request) }

func (r *runner) reportProgress() (stop func()) {
	report := r.options.Progress
	if report == nil {
		return func() {}
	}
	report(r.progress())
	stopRepeating := periodic.Every(progressEvery, func() { report(r.progress()) })
	return func() {
		stopRepeating()
		report(r.writer.Progress())
	}
}
