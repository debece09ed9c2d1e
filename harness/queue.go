package harness

import "sync"

// source yields forks one at a time, so that a plan of millions is never in memory.
type source func() (*fork, bool)

// queue hands out forks from several lanes, one for each group of variants with
// the same settings. It serves the lane with the fewest forks in flight, so a
// slow model cannot take every worker from the others.
type queue struct {
	mutex    sync.Mutex
	changed  *sync.Cond
	lanes    []lane
	inFlight int
}

type lane struct {
	// sources is a stack: forks that hold a frozen state go first, and free it.
	sources          []source
	inFlight, served int
}

func newQueue(lanes int) *queue {
	q := &queue{lanes: make([]lane, lanes)}
	q.changed = sync.NewCond(&q.mutex)
	return q
}

func (q *queue) push(lane int, s source) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.lanes[lane].sources = append(q.lanes[lane].sources, s)
	q.changed.Broadcast()
}

// take returns the next fork, which the caller must pass to done. It waits while
// forks in flight may yet push more, and returns nil at the end.
func (q *queue) take() *fork {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for {
		l := q.neediest()
		switch {
		case l == nil && q.inFlight == 0:
			return nil
		case l == nil:
			q.changed.Wait()
		default:
			top := len(l.sources) - 1
			if f, ok := l.sources[top](); ok {
				l.inFlight, l.served, q.inFlight = l.inFlight+1, l.served+1, q.inFlight+1
				return f
			}
			l.sources[top], l.sources = nil, l.sources[:top]
		}
	}
}

func (q *queue) neediest() (best *lane) {
	for i := range q.lanes {
		l := &q.lanes[i]
		if len(l.sources) > 0 && (best == nil || l.inFlight < best.inFlight || l.inFlight == best.inFlight && l.served < best.served) {
			best = l
		}
	}
	return best
}

func (q *queue) done(f *fork) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.lanes[f.class.lane].inFlight--
	if q.inFlight--; q.inFlight == 0 {
		q.changed.Broadcast()
	}
}

func single(f *fork) source {
	return func() (*fork, bool) {
		next := f
		f = nil
		return next, next != nil
	}
}
