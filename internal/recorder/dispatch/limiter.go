package dispatch

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/recorder/provider"
)

const (
	// Each 429 takes one slot from a model, and each answer gives back a quarter
	// of one. So the load falls only while more than one request in five is refused.
	slowRecovery = 0.25
	// After calmAfter answers in a row each gives back a whole slot, which doubles
	// the load every round trip.
	calmAfter = 8
	// bytesPerToken is the usual rough measure for English and JSON.
	bytesPerToken = 4
)

// limiter paces the requests to one model: by its declared concurrency, rpm and
// tpm, and by its 429s. Requests go first come, first served.
type limiter struct {
	concurrency, rpm, tpm int
	// turn is held by the request at the head of the line, and freed wakes that one.
	turn, freed chan struct{}

	mutex           sync.Mutex
	active, waiting int
	// peak is the most slots that were ever wanted, and withheld how many of them 429s have taken.
	peak     int
	withheld float64
	// answeredInARow is negative for refusals in a row.
	answeredInARow int
	lastAnswer     time.Time
	// No request starts before any of these times.
	nextByRequests, nextByTokens, pausedUntil time.Time
}

func newLimiter(model *provider.Model) *limiter {
	return &limiter{
		concurrency: cmp.Or(model.Concurrency, math.MaxInt), rpm: model.RPM, tpm: model.TPM,
		turn: make(chan struct{}, 1), freed: make(chan struct{}, 1),
	}
}

// acquire waits until a request of some tokens may start. Unless ctx or halted
// ends first, the caller must release it.
func (l *limiter) acquire(ctx, halted context.Context, tokens float64) error {
	l.mutex.Lock()
	l.peak = min(max(l.peak, l.active+l.waiting+1), l.concurrency)
	if l.waiting == 0 && l.admit(tokens) == 0 {
		l.mutex.Unlock()
		return nil
	}
	l.waiting++
	l.mutex.Unlock()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(halted, func() { cancel(context.Cause(halted)) })()
	return l.waitInLine(ctx, tokens)
}

func (l *limiter) waitInLine(ctx context.Context, tokens float64) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
	}
	for {
		l.mutex.Lock()
		var wait time.Duration
		err := context.Cause(ctx)
		if err == nil {
			wait = l.admit(tokens)
		}
		if wait == 0 {
			l.waiting--
			l.mutex.Unlock()
			return err
		}
		l.mutex.Unlock()
		select {
		case <-time.After(wait):
		case <-l.freed:
		case <-ctx.Done():
		}
	}
}

func (l *limiter) slots() int { return l.peak - int(l.withheld) }

// admit starts a request and returns zero, or returns how long to wait at most before asking again.
func (l *limiter) admit(tokens float64) time.Duration {
	if l.active >= l.slots() {
		return time.Hour
	}
	now := time.Now()
	if wait := max(l.nextByRequests.Sub(now), l.nextByTokens.Sub(now), l.pausedUntil.Sub(now)); wait > 0 {
		return wait
	}
	// Requests are spread evenly, because providers enforce a minute's quota second by second.
	l.nextByRequests, l.nextByTokens = now.Add(shareOfMinute(1, l.rpm)), now.Add(shareOfMinute(tokens, l.tpm))
	l.active++
	return 0
}

func shareOfMinute(amount float64, perMinute int) time.Duration {
	if perMinute == 0 {
		return 0
	}
	return time.Duration(min(amount/float64(perMinute), 1) * float64(time.Minute))
}

// release frees a slot. extraTokens is by how much the request outran its estimate.
func (l *limiter) release(failure *fault, extraTokens float64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.active--
	l.nextByTokens = l.nextByTokens.Add(shareOfMinute(extraTokens, l.tpm))
	switch {
	case failure == nil:
		recovery := slowRecovery
		if l.answeredInARow = max(l.answeredInARow, 0) + 1; l.answeredInARow > calmAfter {
			recovery = 1
		}
		l.withheld, l.lastAnswer = max(l.withheld-recovery, 0), time.Now()
	case failure.throttled:
		// A model that refuses even one request at a time is left alone for as long as it asks.
		if l.answeredInARow = min(l.answeredInARow, 0) - 1; l.slots() == 1 && l.answeredInARow < -1 {
			l.pausedUntil = time.Now().Add(cmp.Or(failure.retryAfter, time.Second))
		}
		l.withheld = min(l.withheld+1, float64(l.peak-1))
	}
	select {
	case l.freed <- struct{}{}:
	default:
	}
}

func (l *limiter) hasLine() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.waiting > 0
}

// silence is how long the model has answered nothing, counted from since at the earliest.
func (l *limiter) silence(since time.Time) time.Duration {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return min(time.Since(since), time.Since(l.lastAnswer))
}

// limiterID lets variants that only change a model's params share its limits.
type limiterID struct {
	name, id              string
	concurrency, rpm, tpm int
}

func (u *payer) limiter(p *prepared) *limiter {
	id := limiterID{p.Name, p.Model.ID, p.Model.Concurrency, p.Model.RPM, p.Model.TPM}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.limiters[id] == nil {
		u.limiters[id] = newLimiter(p.Model)
	}
	return u.limiters[id]
}

// Throttled reports whether calls are waiting in line for the model of that name.
func (r *Recorder) Throttled(name string) bool {
	r.payer.mutex.Lock()
	defer r.payer.mutex.Unlock()
	for id, l := range r.payer.limiters {
		if id.name == name && l.hasLine() {
			return true
		}
	}
	return false
}
