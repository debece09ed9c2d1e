package harness

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/scenarios"
)

// source yields tasks one at a time, so that a plan of millions is never in memory.
type source func() (*task, bool)

// queue hands out forks from several lanes, one for each group of variants with
// the same settings. It serves first the models that have no line, and then
// those with the fewest forks in flight, so a slow one cannot take every worker.
type queue struct {
	mutex   sync.Mutex
	changed *sync.Cond
	order   *rounds
	lanes   []lane
	// waiting counts those in flight that wait for a batch.
	inFlight, waiting int
	shares            []*share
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
	// started counts the main forks of all its variants that have begun.
	variants, started int
}

func newQueue(classes []*class, order *rounds, ended func(*class) int) *queue {
	q := &queue{order: order}
	q.changed = sync.NewCond(&q.mutex)
	for _, c := range classes {
		q.lanes = append(q.lanes, lane{variants: len(c.variants), started: ended(c)})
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

// take returns the next task, which the caller must pass to done. It waits while
// those in flight may yet push more, and returns nil at the end, or if they all wait for batches.
func (q *queue) take() (t *task, allWait bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for {
		l := q.neediest()
		if q.waiting >= mostInWaves {
			l = nil
		}
		switch {
		case l == nil && q.inFlight == q.waiting:
			return nil, q.waiting > 0
		case l == nil:
			q.changed.Wait()
		default:
			top := len(l.sources) - 1
			if t, ok := l.sources[top](); ok {
				q.start(l, t)
				return t, false
			}
			l.sources[top] = nil
			l.sources = l.sources[:top]
		}
	}
}

func (q *queue) start(l *lane, t *task) {
	q.inFlight++
	l.inFlight++
	l.share.inFlight++
	l.served++
	// A branch has its calls already, and was counted with the fork that it left.
	if t.record.Phase == rundata.Main && t.calls == nil {
		l.started += len(t.members)
	}
}

// neediest passes over the lanes that are too far ahead of the slowest one with work left.
func (q *queue) neediest() (best *lane) {
	for _, s := range q.shares {
		s.lines = 0
		if slices.ContainsFunc(s.models, q.throttled) {
			s.lines = 1
		}
	}
	slowest := math.MaxInt
	for i := range q.lanes {
		if l := &q.lanes[i]; len(l.sources) > 0 {
			slowest = min(slowest, l.progress())
		}
	}
	for i := range q.lanes {
		if l := &q.lanes[i]; len(l.sources) > 0 && l.progress() < q.order.released(slowest) && (best == nil || l.precedes(best)) {
			best = l
		}
	}
	return best
}

// progress is how many forks each of its variants has started.
func (l *lane) progress() int { return l.started / l.variants }

func (l *lane) precedes(other *lane) bool {
	return cmp.Or(l.share.lines-other.share.lines, l.share.inFlight-other.share.inFlight, l.inFlight-other.inFlight, l.served-other.served) < 0
}

func (q *queue) done(t *task) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	l := &q.lanes[t.class.lane]
	l.inFlight--
	l.share.inFlight--
	q.inFlight--
	if q.inFlight == q.waiting {
		q.changed.Broadcast()
	}
}

func (q *queue) addWaiting(forks int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.waiting += forks
	if q.inFlight == q.waiting {
		q.changed.Broadcast()
	}
}

func single(t *task) source {
	return func() (*task, bool) {
		next := t
		t = nil
		return next, next != nil
	}
}
