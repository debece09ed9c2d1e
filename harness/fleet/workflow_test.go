package fleet

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/forklab/forklab/runs"
)

func TestAMillionForksTakeBoundedHistories(t *testing.T) {
	const batches = 1 + 1_000_000/maxBatchForks
	var mutex sync.Mutex
	ran := map[int]int{}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	s, histories := schedule{Todo: [][2]int{{0, batches}}, Window: 64, Heartbeat: time.Minute}, 0
	for more := true; more; histories++ {
		before := len(ran)
		env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
		env.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
		env.RegisterActivityWithOptions(func(a assignment) (report, error) {
			mutex.Lock()
			defer mutex.Unlock()
			ran[a.Batch]++
			return report{Totals: runs.Totals{Done: 1}}, nil
		}, activity.RegisterOptions{Name: activityName})
		env.ExecuteWorkflow(workflowName, s)
		var next *workflow.ContinueAsNewError
		if more = errors.As(env.GetWorkflowError(), &next); more {
			must(0, converter.GetDefaultDataConverter().FromPayloads(next.Input, &s))
		} else {
			must(0, env.GetWorkflowError())
		}
		if len(ran)-before > batchesPerHistory || more && next.Input.Size() > 1000 {
			t.Fatalf("one history has %d batches, and hands on %+v", len(ran)-before, s)
		}
	}
	for batch := range batches {
		if ran[batch] != 1 {
			t.Fatalf("batch %d ran %d times", batch, ran[batch])
		}
	}
	if histories != 2 {
		t.Errorf("there were %d histories", histories)
	}
}
