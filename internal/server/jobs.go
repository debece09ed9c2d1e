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

	// starting guards byPurpose, which has the run that was last started for each.
	starting  sync.Mutex
	byPurpose map[any]string

	mutex sync.Mutex
	// byRun keeps a job that has ended only if it has an error or a successor to tell of.
	byRun map[string]*job
}

type job struct {
	stop  func()
	ended chan struct{}

	// The mutex of jobs guards the rest.
	totals   runs.Totals
	hasEnded bool
	err      error
	// successor is the run that took the place of the job's own, as a search's last stage does.
	successor string
}

// work makes a run, and reports on it through the options.
type work func(context.Context, harness.Options) (*runs.Run, error)

func newJobs(ctx context.Context) *jobs {
	all := &jobs{byRun: map[string]*job{}, byPurpose: map[any]string{}}
	all.ctx, all.stopAll = context.WithCancel(ctx)
	return all
}

// start returns the run's id as soon as it has one.
func (all *jobs) start(options harness.Options, do work) (string, error) {
	ctx, stop := context.WithCancel(all.ctx)
	j, begun, id := &job{stop: stop, ended: make(chan struct{})}, make(chan struct{}), ""
	options.Started = func(started string) {
		id = started
		all.locked(func() { all.byRun[id] = j })
		close(begun)
	}
	options.Progress = func(totals runs.Totals) { all.locked(func() { j.totals = totals }) }
	all.running.Go(func() {
		defer stop()
		run, err := do(ctx, options)
		all.end(id, j, run, err)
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

// startOnce is start, unless a job with an equal purpose is still running. It then returns that one's run.
func (all *jobs) startOnce(purpose any, do work) (string, error) {
	all.starting.Lock()
	defer all.starting.Unlock()
	if j, found := all.find(all.byPurpose[purpose]); found && !j.hasEnded {
		return all.byPurpose[purpose], nil
	}
	id, err := all.start(harness.Options{}, do)
	all.byPurpose[purpose] = id
	return id, err
}

func (all *jobs) end(id string, j *job, run *runs.Run, err error) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	defer close(j.ended)
	j.hasEnded = true
	j.err = err
	if run != nil && run.ID != id {
		j.successor = run.ID
	}
	if err == nil && j.successor == "" && all.byRun[id] == j {
		delete(all.byRun, id)
	}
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
