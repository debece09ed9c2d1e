package folder

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/forklab/forklab/minds"
)

// maxGrowth bounds what one start or step of a program may add to its folders.
const maxGrowth = 1 << 30

// ErrOvergrown is the failure of a program that passed that.
var ErrOvergrown = &minds.Failure{Type: "flooded", Message: fmt.Sprintf("the program added more than %d GiB to its folders", maxGrowth>>30)}

// WhileBounded calls run with a context that ends if dir grows too much, and reports whether it did.
func WhileBounded(ctx context.Context, dir string, run func(context.Context)) (isOvergrown bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := size(dir) + maxGrowth
	go watchGrowth(ctx, cancel, dir, limit)
	run(ctx)
	return errors.Is(context.Cause(ctx), ErrOvergrown) || size(dir) > limit
}

// watchGrowth spends at most a tenth of its time looking.
func watchGrowth(ctx context.Context, stop context.CancelCauseFunc, dir string, limit int64) {
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		started := time.Now()
		if size(dir) > limit {
			stop(ErrOvergrown)
		}
		pause = max(time.Second, 10*time.Since(started))
	}
}
