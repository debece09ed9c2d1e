package harness

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/scenarios"
)

// source yields forks one at a time, so that a plan of millions is never in memory.
type source func() (*fork, bool)

// queue hands out forks from several lanes, one for each group of variants with
// the same settings. It serves first the models that have no line, and then
// those with the fewest forks in flight, so a slow one cannot take every worker.
type queue struct {
	mutex    sync.Mutex
	changed  *sync.Cond
	lanes    []lane
	inFlight int
	shares   []*share
	// throttled reports whether calls are waiting for a model.
	throttled func(model string) bool
}

// share is what the lanes that call the same models have of the workers.
type share struct {
	models   []string
	inFlight int
	// lines is 1 while calls are waiting for one of the models, and else 0.
	lines int
}

type lane struct {
	// sources is a stack: forks that hold a frozen state go first, and free it.
	sources          []source
	inFlight, served int
	share            *share
}

func newQueue(lanes int) *queue {
	q := &queue{lanes: make([]lane, lanes)}
	q.changed = sync.NewCond(&q.mutex)
	all := &share{}
	for i := range q.lanes {
		q.lanes[i].share = all
	}
	return q
}

func (q *queue) shareByModels(classes []*class, throttled func(model string) bool) {
	q.throttled = throttled
	byModels := map[string]*share{}
	for _, c := range classes {
		var models []string
		for role, model := range c.variants[0].Roles {
			if role != scenarios.JudgeRole {
				models = append(models, model)
			}
		}
		slices.Sort(models)
		models = slices.Compact(models)
		key := strings.Join(models, "\n")
		if byModels[key] == nil {
			byModels[key] = &share{models: models}
			q.shares = append(q.shares, byModels[key])
		}
		q.lanes[c.lane].share = byModels[key]
	}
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
				l.share.inFlight++
				return f
			}
			l.sources[top], l.sources = nil, l.sources[:top]
		}
	}
}

func (q *queue) neediest() (best *lane) {
	for _, s := range q.shares {
		if s.lines = 0; slices.ContainsFunc(s.models, q.throttled) {
			s.lines = 1
		}
	}
	for i := range q.lanes {
		if l := &q.lanes[i]; len(l.sources) > 0 && (best == nil || l.precedes(best)) {
			best = l
		}
	}
	return best
}

func (l *lane) precedes(other *lane) bool {
	return cmp.Or(l.share.lines-other.share.lines, l.share.inFlight-other.share.inFlight, l.inFlight-other.inFlight, l.served-other.served) < 0
}

func (q *queue) done(f *fork) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	l := &q.lanes[f.class.lane]
	l.inFlight, l.share.inFlight = l.inFlight-1, l.share.inFlight-1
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
