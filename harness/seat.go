package harness

import (
	"context"
	"sync"
	"time"
)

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
