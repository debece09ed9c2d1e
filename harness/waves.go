package harness

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/forklab/forklab/scenarios"
)

// mostInWaves bounds the forks that wait for batches at once, since each keeps its mind in memory. No provider takes more in one.
const mostInWaves = 100_000

// batchedModel names a model with `batch: true` that a job may call, if there is one.
func batchedModel(s *scenarios.Scenario, j *job) string {
	if j.options.Calls == Recorded {
		return ""
	}
	for ; s != nil; s = s.Warmup {
		for _, v := range append(slices.Clip(s.Variants), s.Base) {
			for _, name := range slices.Sorted(maps.Keys(v.Models)) {
				if v.Models[name].Batch && isCalled(s, v, name) {
					return name
				}
			}
		}
	}
	return ""
}

// isCalled is false for a model that is only declared, as in a file that many scenarios share.
func isCalled(s *scenarios.Scenario, v scenarios.Variant, model string) bool {
	steered, _ := plainJSON([]any{v.Switch, v.Switches})
	stimuli := slices.Clone(s.Stimuli)
	if s.Setup != nil {
		stimuli = append(stimuli, s.Setup.Stimuli...)
	}
	name, _ := plainJSON(model)
	return len(v.Models) == 1 || routesTo(v.Roles, model) || bytes.Contains(steered, bytes.TrimSpace(name)) ||
		slices.ContainsFunc(stimuli, func(stimulus scenarios.Stimulus) bool { return routesTo(stimulus.Route, model) })
}

// checkBatches refuses what cannot wait for a batch, before anything is spent.
func checkBatches(p *plan, j *job) error {
	name := batchedModel(p.Scenario, j)
	refuse := func(reason string) error {
		return fmt.Errorf("%s: the model %q has `batch: true`, %s", p.Path, name, reason)
	}
	if name == "" {
		return nil
	}
	if j.options.UntilDecided {
		return refuse("and --until-decided would wait up to a day for each of its rounds; use one or the other")
	}
	for s := p.Scenario; s != nil; s = s.Warmup {
		if len(s.Mind.Command) > 0 || s.Mind.Program != nil {
			return refuse("and a mind that is a program cannot wait up to a day for an answer: its client would time out, and each fork would keep a process; remove `batch`, or use a built-in mind")
		}
		if s.Tools.KeepSessions() {
			return refuse("and each fork would keep its MCP server or session for up to a day while it waits; remove `batch`, or that tool")
		}
	}
	return nil
}

// workInWaves starts every fork that it can, with one job at a time for each that is not waiting. When all wait, their calls go out.
func (r *runner) workInWaves(ctx context.Context) {
	jobs := make(chan struct{}, r.jobs())
	var forks sync.WaitGroup
	defer forks.Wait()
	for ctx.Err() == nil && r.recorder.Halted() == nil {
		t, allWait := r.queue.take()
		if allWait {
			r.recorder.AwaitBatches(ctx)
			continue
		}
		if t == nil {
			return
		}
		s := &seat{queue: r.queue, jobs: jobs}
		s.Resume()
		t.seat = s
		forks.Go(func() {
			t.run(ctx)
			s.leave()
			r.queue.done(t)
		})
	}
}

// seat is a dispatch.Seat. A mind may have several calls waiting at once.
type seat struct {
	queue *queue
	jobs  chan struct{}
	// resuming lets one of them wait for the fork's one job.
	resuming sync.Mutex

	mutex       sync.Mutex
	waits       int
	holds, left bool
	// waited is the time without a job up to pausedAt. limit ends the fork that long after its deadline.
	waited   time.Duration
	pausedAt time.Time
	limit    *time.Timer
	deadline time.Time
}

func (s *seat) Pause() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.waits++
	if s.left || s.waits > 1 {
		return
	}
	s.queue.addWaiting(1)
	s.release()
}

func (s *seat) release() {
	if !s.holds {
		return
	}
	<-s.jobs
	s.holds = false
	s.pausedAt = time.Now()
	if s.limit != nil {
		s.limit.Stop()
	}
}

func (s *seat) Wake() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.waits--
	if !s.left && s.waits == 0 {
		s.queue.addWaiting(-1)
	}
}

func (s *seat) Resume() {
	s.resuming.Lock()
	defer s.resuming.Unlock()
	s.mutex.Lock()
	wanted := s.wantsJob()
	s.mutex.Unlock()
	if !wanted {
		return
	}
	s.jobs <- struct{}{}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.wantsJob() {
		<-s.jobs
		return
	}
	s.holds = true
	if !s.pausedAt.IsZero() {
		s.waited += time.Since(s.pausedAt)
	}
	if s.limit != nil {
		s.limit.Reset(time.Until(s.deadline.Add(s.waited)))
	}
}

func (s *seat) wantsJob() bool { return !s.holds && !s.left && s.waits == 0 }

func (s *seat) leave() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waits > 0 {
		s.queue.addWaiting(-1)
	}
	s.left = true
	s.release()
}

// withLimit is context.WithTimeoutCause on a clock that stands still while the fork waits. A nil seat never does.
func (s *seat) withLimit(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	if s == nil {
		return context.WithTimeoutCause(ctx, limit, cause)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.deadline = time.Now().Add(limit)
	s.limit = time.AfterFunc(limit, func() { cancel(cause) })
	return ctx, func() { cancel(nil) }
}

// busySince is the time since a moment before the fork's first call, less its waits.
func (s *seat) busySince(start time.Time) time.Duration {
	if s == nil {
		return time.Since(start)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return time.Since(start) - s.waited
}
