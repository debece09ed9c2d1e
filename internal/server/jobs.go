package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
)

// jobs are the runs that the server has started. They outlive the requests that did.
type jobs struct {
	ctx     context.Context
	stopAll context.CancelFunc
	running sync.WaitGroup

	mutex sync.Mutex
	// byRun keeps a job that has ended only if it has an error to tell.
	byRun map[string]*job
}

type job struct {
	stop  func()
	ended chan struct{}
	// totals and err are guarded by the mutex of jobs.
	totals runs.Totals
	err    error
}

func newJobs(ctx context.Context) *jobs {
	all := &jobs{byRun: map[string]*job{}}
	all.ctx, all.stopAll = context.WithCancel(ctx)
	return all
}

// start returns the run's id as soon as it has one.
func (all *jobs) start(options harness.Options, run func(context.Context, harness.Options) (*runs.Run, error)) (string, error) {
	ctx, stop := context.WithCancel(all.ctx)
	j, begun, id := &job{stop: stop, ended: make(chan struct{})}, make(chan struct{}), ""
	options.Started = func(started string) {
		all.locked(func() { id, all.byRun[started] = started, j })
		close(begun)
	}
	options.Progress = func(totals runs.Totals) { all.locked(func() { j.totals = totals }) }
	all.running.Go(func() {
		defer stop()
		_, err := run(ctx, options)
		all.locked(func() {
			if j.err = err; err == nil && all.byRun[id] == j {
				delete(all.byRun, id)
			}
		})
		close(j.ended)
	})
	select {
	case <-begun:
	case <-j.ended:
	}
	if id == "" && j.err != nil {
		return "", refuse(http.StatusBadRequest, "%v", j.err)
	}
	if id == "" {
		return "", refuse(http.StatusConflict, "there was nothing left to run")
	}
	return id, nil
}

func (all *jobs) locked(action func()) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	action()
}

// find returns a copy of a run's job as it stands.
func (all *jobs) find(id string) (j job, found bool) {
	all.locked(func() {
		if found = all.byRun[id] != nil; found {
			j = *all.byRun[id]
		}
	})
	return j, found
}

func (all *jobs) close() {
	all.stopAll()
	all.running.Wait()
}
