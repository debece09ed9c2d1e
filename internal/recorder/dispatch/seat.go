package dispatch

import "sync"

// A Seat is a fork's hold on one of its run's jobs, which it gives up while it waits for a batch.
type Seat interface {
	// Pause frees the job. Each is followed by one Wake and one Resume.
	Pause()
	// Wake says that the fork will go on. Whoever ends the wait calls it, so
	// that the run never looks idle between an answer and its fork's next call.
	Wake()
	// Resume waits for a job.
	Resume()
}

// pause is one wait of a fork. With no seat, it only waits.
type pause struct {
	seat  Seat
	over  chan struct{}
	woken sync.Once
}

func newPause(seat Seat) *pause {
	if seat != nil {
		seat.Pause()
	}
	return &pause{seat: seat, over: make(chan struct{})}
}

func (p *pause) wake() {
	p.woken.Do(func() {
		if p.seat != nil {
			p.seat.Wake()
		}
		close(p.over)
	})
}

// wait reports whether it was woken, and not given up as one of the others closed.
func (p *pause) wait(cancelled, halted <-chan struct{}) (woken bool) {
	select {
	case <-p.over:
	case <-cancelled:
	case <-halted:
	}
	woken = p.isOver()
	p.wake()
	if p.seat != nil {
		p.seat.Resume()
	}
	return woken
}

func (p *pause) isOver() bool {
	select {
	case <-p.over:
		return true
	default:
		return false
	}
}
