package recorder

import (
	"context"
	"fmt"
	"sync"

	"github.com/tidwall/gjson"
)

// promptOverhead allows for tokens that a provider adds, such as its instructions for tools.
const promptOverhead = 1024

// budget holds a run under its caps by reserving each call's worst case first.
type budget struct {
	maxCost  *float64
	maxCalls *int

	mutex    sync.Mutex
	settled  *sync.Cond
	spent    float64
	calls    int
	reserved float64
	inFlight int
}

func newBudget(maxCost *float64, maxCalls *int) *budget {
	b := &budget{maxCost: maxCost, maxCalls: maxCalls}
	b.settled = sync.NewCond(&b.mutex)
	return b
}

// reserve waits while calls in flight may yet leave room, and fails when none can.
func (b *budget) reserve(ctx context.Context, p *prepared) (float64, *Failure) {
	worst := 0.0
	if b.maxCost != nil {
		var failure *Failure
		if worst, failure = worstCase(p); failure != nil {
			return 0, failure
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for {
		limit := b.exceeded(worst)
		switch {
		case ctx.Err() != nil:
			return 0, stopped(context.Cause(ctx))
		case limit == "":
			b.reserved, b.inFlight = b.reserved+worst, b.inFlight+1
			return worst, nil
		case b.inFlight == 0:
			return 0, &Failure{Type: Stopped, Message: limit, Stops: true}
		}
		b.settled.Wait()
	}
}

func (b *budget) exceeded(worst float64) string {
	const rounding = 1e-12
	switch {
	case b.maxCalls != nil && b.calls+b.inFlight >= *b.maxCalls:
		return fmt.Sprintf("the run has made the %d live calls that limits.calls allows", *b.maxCalls)
	case b.maxCost != nil && b.spent+b.reserved+worst > *b.maxCost+rounding:
		return fmt.Sprintf("$%.4g is spent and the next call could cost $%.4g, but limits.cost is $%g", b.spent, worst, *b.maxCost)
	}
	return ""
}

func (b *budget) settle(reserved, charged float64, answered bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.reserved, b.inFlight, b.spent = b.reserved-reserved, b.inFlight-1, b.spent+charged
	if answered {
		b.calls++
	}
	b.settled.Broadcast()
}

// worstCase takes each byte of the request for a token, which no tokeniser exceeds for text.
func worstCase(p *prepared) (float64, *Failure) {
	price := p.Model.Price
	if price == nil {
		return 0, &Failure{Type: Stopped, Stops: true, Message: fmt.Sprintf("limits.cost cannot be kept, because the model %q has no price; add one", p.Name)}
	}
	var outputTokens float64
	for _, limit := range gjson.GetManyBytes(p.Body, "max_tokens", "max_completion_tokens", "max_output_tokens") {
		outputTokens = max(outputTokens, limit.Num)
	}
	if outputTokens == 0 && *price.Output > 0 {
		return 0, &Failure{Type: Stopped, Stops: true, Message: fmt.Sprintf("limits.cost cannot be kept, because the model %q has no limit on its output; add max_tokens to its params", p.Name)}
	}
	inputPrice := *price.Input
	if price.CacheWrite != nil {
		inputPrice = max(inputPrice, *price.CacheWrite)
	}
	choices := max(gjson.GetBytes(p.Body, "n").Num, 1)
	return (float64(len(p.Body)+promptOverhead)*inputPrice + choices*outputTokens**price.Output) / 1e6, nil
}
