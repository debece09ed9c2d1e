package fleet

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/forklab/forklab/internal/base/periodic"
	"github.com/forklab/forklab/runs"
)

const (
	watchEvery = time.Second
	// patience is how many looks may find nothing running before the client says so.
	patience = 10
)

// watch waits for a workflow, through any outage of the server, and returns why the run stopped, if it did.
func (f Fleet) watch(ctx context.Context, temporalClient client.Client, id string, run *runs.Run, progress func(runs.Totals)) (stopReason string, err error) {
	w := &watcher{fleet: f, client: temporalClient, id: id, run: run, progress: progress, told: map[string]bool{}}
	looking, stopLooking := context.WithCancel(ctx)
	defer periodic.Every(watchEvery, func() { w.look(looking) })()
	defer stopLooking()
	for ctx.Err() == nil {
		err := temporalClient.GetWorkflow(ctx, id, "").Get(ctx, &stopReason)
		switch {
		case errors.As(err, new(*temporal.WorkflowExecutionError)):
			return rootCause(err), nil
		case err == nil, errors.As(err, new(*serviceerror.NotFound)), errors.As(err, new(*serviceerror.PermissionDenied)):
			return stopReason, err
		case ctx.Err() == nil:
			f.note("waiting for Temporal: %v", err)
			time.Sleep(watchEvery)
		}
	}
	return "", ctx.Err()
}

type watcher struct {
	fleet    Fleet
	client   client.Client
	id       string
	run      *runs.Run
	progress func(runs.Totals)
	idle     int
	told     map[string]bool
}

func (w *watcher) tell(message string) {
	if !w.told[message] {
		w.told[message] = true
		w.fleet.note("%s", message)
	}
}

// look only informs, so it lets errors pass.
func (w *watcher) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	description, err := w.client.DescribeWorkflow(ctx, w.id, "")
	if err != nil {
		return
	}
	var running runs.Totals
	w.idle++
	for _, pending := range description.RawResponse.GetPendingActivities() {
		if failure := pending.GetLastFailure(); failure != nil {
			w.tell("a batch is being retried: " + failure.GetMessage())
		}
		var totals runs.Totals
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED {
			if w.idle = 0; converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &totals) == nil {
				addTotals(&running, totals)
			}
		}
	}
	if w.idle >= patience {
		w.tell("no batch is running; start `forklab worker` with the same --temporal, --bucket and --queue")
	}
	var finished runs.Totals
	if answer, err := w.client.QueryWorkflow(ctx, w.id, "", progressQuery); err == nil && answer.Get(&finished) == nil && w.progress != nil {
		addTotals(&finished, running)
		finished.Planned = w.run.Totals.Planned
		finished.Done = min(finished.Done, finished.Planned)
		finished.Sequence = w.run.Plan.Sequence
		w.progress(finished)
	}
}
