package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// promptOverhead allows for tokens that a provider adds, such as its instructions for tools.
const promptOverhead = 1024

// Providers scale an image down, so its tokens do not grow with its bytes.
const (
	usualImageTokens = 1600
	mostImageTokens  = 50_000
)

// likelyTokens guesses the size of a request.
func likelyTokens(body []byte) float64 {
	return float64(picture.SizeOf(body, usualImageTokens*bytesPerToken)) / bytesPerToken
}

// The caps that a call can be stopped at, for errors.Is.
var (
	ErrCallCap = errors.New("limits.calls is reached")
	ErrCostCap = errors.New("limits.cost is reached")
)

func atCap(limit error, format string, args ...any) error {
	f := halting(recorder.Stopped, fmt.Sprintf(format, args...))
	f.limit = limit
	return f
}

// Ledger keeps what a run has used of its caps where a kill cannot lose it.
// That includes the worst case of each call in flight, which may be billed
// although its answer never arrives.
type Ledger interface {
	Used() (calls int, cost float64, err error)
	SetUsed(calls int, cost float64) error
}

// budget holds a run under its caps by reserving each attempt's worst case first.
type budget struct {
	maxCost  *float64
	maxCalls *int
	ledger   Ledger

	mutex   sync.Mutex
	settled *sync.Cond
	calls   int
	spent   float64
	// presumed is the part of spent that is the worst case of attempts which got no answer.
	presumed float64
	// The attempts in flight may yet add reservedCalls and reservedCost.
	inFlight, reservedCalls int
	reservedCost            float64
	// The batched are those of them in batches, which the journal accounts for, and not the ledger.
	batchedCalls int
	batchedCost  float64
	// owed has the claims of the items that an earlier attempt sent in batches, until their calls are made again.
	owed map[string]*claim
}

// claim is one call's standing with the budget.
type claim struct {
	worst float64
	// uncounted is 1 until an attempt has made the call count towards the cap, and then 0.
	uncounted int
	// item is the call's id in a batch, if it goes in one.
	item   string
	isHeld bool
}

func newBudget(options Options) *budget {
	b := &budget{maxCost: options.MaxCost, maxCalls: options.MaxCalls, ledger: options.Ledger, owed: map[string]*claim{}}
	b.settled = sync.NewCond(&b.mutex)
	return b
}

func (b *budget) capped() bool { return b.maxCost != nil || b.maxCalls != nil }

// load trusts the ledger only where it has more than the journal: a power cut may have set it back.
func (b *budget) load() error {
	if b.ledger == nil || !b.capped() {
		return nil
	}
	calls, cost, err := b.ledger.Used()
	b.calls, b.spent, b.presumed = max(b.calls, calls), max(b.spent, cost), max(cost-b.spent, 0)
	return err
}

func (b *budget) save() error {
	if b.ledger == nil {
		return nil
	}
	return b.ledger.SetUsed(b.calls+b.reservedCalls-b.batchedCalls, b.spent+max(b.reservedCost-b.batchedCost, 0))
}

func (b *budget) claim(p *prepared) (c claim, failure *fault) {
	c.uncounted = 1
	if p.isBatched() && b.capped() {
		c.item = p.itemID()
	}
	if b.maxCost != nil {
		c.worst, failure = worstCase(p)
	}
	return c, failure
}

// reserve waits while attempts in flight may yet leave room, and fails when none can.
func (b *budget) reserve(ctx, halted context.Context, c *claim) error {
	if !b.capped() || c.isHeld {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for {
		if err := cmp.Or(context.Cause(ctx), context.Cause(halted)); err != nil {
			return err
		}
		exceeded := b.exceeded(c)
		if exceeded == nil {
			break
		}
		if b.inFlight == 0 {
			return exceeded
		}
		b.wait(ctx)
	}
	return b.holdAndSave(c)
}

// tryReserve is reserve without the wait. What is in a batch already is paid for, and so always fits.
func (b *budget) tryReserve(c *claim) error {
	if !b.capped() {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if earlier := b.owed[c.item]; earlier != nil {
		delete(b.owed, c.item)
		b.hold(earlier, -1)
	} else if err := b.exceeded(c); err != nil {
		return err
	}
	return b.holdAndSave(c)
}

func (b *budget) owe(item batchItem) {
	if b.capped() && b.owed[item.ID] == nil {
		b.owed[item.ID] = &claim{worst: item.Worst, uncounted: 1, item: item.ID}
		b.hold(b.owed[item.ID], 1)
	}
}

func (b *budget) forgive(item string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if c := b.owed[item]; c != nil {
		delete(b.owed, item)
		b.hold(c, -1)
	}
}

// cancel gives back what was reserved for an attempt that is not made.
func (b *budget) cancel(c *claim) {
	if c.isHeld {
		b.settle(c, 0, &fault{unbilled: true})
	}
}

func (b *budget) holdAndSave(c *claim) error {
	b.hold(c, 1)
	err := b.save()
	if err != nil {
		b.hold(c, -1)
	}
	return err
}

func (b *budget) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.settled.Broadcast()
	})()
	b.settled.Wait()
}

func (b *budget) hold(c *claim, sign int) {
	c.isHeld = sign > 0
	b.inFlight += sign
	b.reservedCalls += sign * c.uncounted
	b.reservedCost += float64(sign) * c.worst
	if c.item != "" {
		b.batchedCalls += sign * c.uncounted
		b.batchedCost += float64(sign) * c.worst
	}
	// Rounding must not build up over millions of calls.
	if b.inFlight == 0 {
		b.reservedCost = 0
		b.batchedCost = 0
	}
}

func (b *budget) exceeded(c *claim) error {
	const rounding = 1e-12
	switch {
	case b.maxCalls != nil && b.calls+b.reservedCalls+c.uncounted > *b.maxCalls:
		return atCap(ErrCallCap, "the run has made the %d live calls that limits.calls allows; `forklab resume --max-calls N` raises that", *b.maxCalls)
	case b.maxCost != nil && c.worst > 0 && b.spent+b.reservedCost+c.worst > *b.maxCost+rounding:
		presumed := ""
		if b.presumed > 1e-6*b.spent {
			presumed = fmt.Sprintf(" ($%.4g by requests that got no answer but may be billed)", b.presumed)
		}
		return atCap(ErrCostCap, "$%.4g of the $%g that limits.cost allows is used%s, and the next call could cost $%.4g; `forklab resume --max-cost USD` raises that", b.spent, *b.maxCost, presumed, c.worst)
	}
	return nil
}

// settle ends an attempt. One that the provider may have billed makes its call count.
func (b *budget) settle(c *claim, charged float64, failure *fault) {
	if !b.capped() {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.hold(c, -1)
	if failure == nil || !failure.unbilled {
		b.calls, b.spent, c.uncounted = b.calls+c.uncounted, b.spent+charged, 0
	}
	if failure != nil {
		b.presumed += charged
	}
	// A ledger that cannot be written still has the reservation, and stops the next call.
	_ = b.save()
	b.settled.Broadcast()
}

// worstCase takes each byte of the request for a token, which no tokeniser exceeds for text.
func worstCase(p *prepared) (float64, *fault) {
	price, outputTokens := p.Model.PriceAt(p.endpoint), p.endpoint.OutputLimit(p.Body)
	if price == nil {
		return 0, stopped(fmt.Errorf("limits.cost cannot be kept, because the model %q has no price; add one and run again", p.Name))
	}
	if outputTokens == 0 && *price.Output > 0 && p.endpoint.Use == wire.Generate {
		return 0, stopped(fmt.Errorf("limits.cost cannot be kept, because the model %q has no limit on its output; add %s to its params and run again", p.Name, p.endpoint.Limits[0]))
	}
	inputTokens := float64(picture.SizeOf(p.Body, mostImageTokens)+promptOverhead) + float64(p.used.tokens)
	if p.endpoint.Summarises {
		outputTokens = inputTokens
	}
	return (inputTokens*price.DearestInput(p.Body) + outputTokens**price.Output) / 1e6, nil
}
