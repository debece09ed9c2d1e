// Package collector paces Go's garbage collector. It is a package of its own
// so that it starts before the large libraries, whose tables would be collected for nothing.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// firstGrowth puts off the first collection until the heap has 16 MiB, which most commands never reach.
	firstGrowth = 400
	// The heap may grow by its room between collections, or by leastGrowth percent if that is more.
	leastGrowth = 25
)

// pacing has a room in bytes. A heap below small gets the same percentage as one of that size.
type pacing struct{ room, small uint64 }

var (
	thrifty = pacing{room: 24 << 20, small: 24 << 20}
	hasty   = pacing{room: 48 << 20, small: 12 << 20}

	isPaced = os.Getenv("GOGC") == ""
	hurried atomic.Int32
)

func init() {
	if isPaced {
		debug.SetGCPercent(firstGrowth)
		paceAfterCollections()
	}
}

// Hurry spends memory on speed until done is called. A run can afford that, and a report, beside its database, cannot.
func Hurry() (done func()) {
	hurried.Add(1)
	return func() {
		hurried.Add(-1)
		pace()
	}
}

func paceAfterCollections() {
	// An object without pointers might share its place, and never be freed.
	runtime.AddCleanup(new(*int), func(struct{}) {
		pace()
		paceAfterCollections()
	}, struct{}{})
}

// pace keeps a large table of cases from taking twice its size, as it would at Go's own pace, and a small heap from being collected all the time.
func pace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	liveBytes := live[0].Value.Uint64()
	// Nothing is known to be live before the first collection.
	if !isPaced || liveBytes == 0 {
		return
	}
	p := thrifty
	if hurried.Load() > 0 {
		p = hasty
	}
	debug.SetGCPercent(max(int(100*p.room/max(liveBytes, p.small)), leastGrowth))
}
