package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"gocloud.dev/blob"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/base/periodic"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// uploadEvery bounds what a killed worker has paid for in vain.
const uploadEvery = time.Second

// Work runs batches, one at a time with jobs forks in flight, until ctx ends. A
// scenario's own programs run in dir, or among copies of the files that dir lacks.
// It fails if it is given a run of another build, or of other code than dir has.
func (f Fleet) Work(ctx context.Context, dir string, jobs int) error {
	c, err := f.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	scratch, err := os.MkdirTemp("", "forklab-worker-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	b := &batchWorker{fleet: f, bucket: c.bucket, scratch: scratch, jobs: jobs}
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	b.working, b.quit = context.WithCancelCause(ctx)
	defer b.quit(nil)
	defer b.dropInputs()
	w := worker.New(c.temporal, f.queue(), worker.Options{
		MaxConcurrentActivityExecutionSize: 1, MaxHeartbeatThrottleInterval: uploadEvery, WorkerStopTimeout: 30 * time.Second,
		DisableEagerActivities: true, DeadlockDetectionTimeout: time.Minute, OnFatalError: b.quit,
	})
	w.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	w.RegisterActivityWithOptions(b.run, activity.RegisterOptions{Name: activityName})
	if err := w.Start(); err != nil {
		return fmt.Errorf("cannot work for Temporal at %s: %w", f.Temporal, err)
	}
	f.note("waiting for batches on the queue %s", f.queue())
	<-b.working.Done()
	if w.Stop(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(b.working)
}

type batchWorker struct {
	fleet        Fleet
	bucket       *blob.Bucket
	scratch, dir string
	jobs         int
	working      context.Context
	quit         context.CancelCauseFunc
	// inputs are those of the latest batch's run.
	inputs *inputs
}

func (b *batchWorker) run(ctx context.Context, a assignment) (report, error) {
	var progress atomic.Pointer[runs.Totals]
	progress.Store(&runs.Totals{})
	// Heartbeats have a clock of their own, so that a slow bucket does not pass for a dead worker.
	defer periodic.Every(uploadEvery/2, func() { activity.RecordHeartbeat(ctx, *progress.Load()) })()

	if err := b.fetchInputs(ctx, a.Run); err != nil {
		return report{}, err
	}
	store := runs.Store{Dir: filepath.Join(b.scratch, "store")}
	defer func() { _ = os.RemoveAll(store.Dir) }()
	u, warmup, err := b.inputs.seed(ctx, store, a)
	if err != nil {
		return report{}, err
	}
	part := b.inputs.answers
	run, err := b.resume(remote.WithPart(ctx, &part), store, u, a, &progress)
	if errors.Is(err, harness.ErrMixedCode) {
		changes, _, _ := strings.Cut(err.Error(), ";")
		err = b.refuse(a.Run, fmt.Errorf("%s; give it the client's files in --dir", changes))
	}
	if err != nil {
		return report{}, err
	}
	if err := u.conclude(run, part.Tools, a.Batch == warmupBatch); err != nil {
		return report{}, err
	}
	// What was paid for is saved even if the batch has been taken away.
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := u.upload(saving); err != nil {
		return report{}, err
	}
	if cmp.Or(ctx.Err(), b.working.Err()) != nil && !u.Done {
		return report{}, errors.New("the worker left the batch")
	}
	b.fleet.note("run %s, batch %d: %d of %d forks done", a.Run, a.Batch, run.Totals.Done, run.Totals.Planned)
	return u.report(warmup), nil
}

func (b *batchWorker) resume(ctx context.Context, store runs.Store, u *uploader, a assignment, progress *atomic.Pointer[runs.Totals]) (*runs.Run, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.working, cancel)()
	var uploading sync.Mutex
	save := func() error {
		uploading.Lock()
		defer uploading.Unlock()
		u.Totals = *progress.Load()
		return u.upload(ctx)
	}
	// An upload that fails is made up for by the next, and the last one is checked.
	defer periodic.Every(uploadEvery, func() { _ = save() })()
	lab := harness.Lab{Store: store, Minds: b.fleet.Lab.Minds}
	run := *u.run
	return lab.Resume(toolbox.WithSaver(ctx, save), &run, harness.ResumeOptions{Jobs: b.jobs, RetryErrors: a.RetryErrors, Progress: func(t runs.Totals) { progress.Store(&t) }})
}

// conclude counts a batch as done if nothing stopped it, though forks may have ended at a miss.
func (u *uploader) conclude(run *runs.Run, tools remote.ToolsSeen, isWarmup bool) error {
	u.Totals = run.Totals
	u.StopReason = run.StopReason
	u.StopKind = run.StopKind
	u.Notes = union(u.Notes, run.Notes)
	u.OldRules = union(u.OldRules, run.OldRules)
	u.Tools.Add(tools)
	if isWarmup {
		failed, err := failedWarmup(run)
		if err != nil {
			return err
		}
		u.WarmupFailed = failed != nil
		// Offline, each batch may meet the failure again for nothing, and so labels its forks as one machine would.
		if failed != nil && (run.Calls != string(harness.Recorded) || failed.Failure == recorder.Stopped) {
			u.StopReason = "the warm-up did not finish: " + failed.Error
		}
	}
	u.Done = u.StopReason == ""
	return nil
}

func failedWarmup(run *runs.Run) (*rundata.Fork, error) {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	warmup, err := journal.Warmup()
	if err != nil || warmup == nil || warmup.Status == runs.Done {
		return nil, err
	}
	return warmup, nil
}

func (a attempt) report(warmup attempt) report {
	r := report{Used: a.Used.minus(warmup.Used), Totals: a.Totals}
	r.Totals.LiveCalls, r.Totals.Spent = a.Totals.LiveCalls-warmup.Totals.LiveCalls, a.Totals.Spent-warmup.Totals.Spent
	if !a.Done {
		r.StopReason = cmp.Or(a.StopReason, "a batch stopped")
		r.Capped = rundata.KindOf(a.StopKind, a.StopReason).IsCap()
	}
	return r
}

// rootCause words an error without Temporal's wrappers.
func rootCause(err error) string {
	var failure *temporal.ApplicationError
	switch {
	case errors.As(err, &failure):
		return failure.Message()
	case temporal.IsCanceledError(err):
		return "the workflow was cancelled"
	}
	return err.Error()
}
