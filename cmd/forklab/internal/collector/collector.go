// Package collector paces Go's garbage collector, once it is imported. It is a package of its
// own so that it starts before the large libraries, whose tables would be collected for nothing.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstGrowth puts off the first collection until the heap has 16 MiB, which most commands never reach.
	firstGrowth = 400
	// The heap may grow by plainRoom between collections, or by leastGrowth percent if that is more.
	plainRoom   = 32 << 20
	leastGrowth = 25
	// A heap below smallHeap gets the same percentage as one of that size.
	smallHeap = 24 << 20
)

func init() {
	if os.Getenv("GOGC") == "" {
		allow(firstGrowth)
	}
}

// allow lets the heap grow by a percentage until the next collection, and then paces it.
func allow(percent int) {
	debug.SetGCPercent(percent)
	// An object without pointers might share its place, and never be freed.
	runtime.AddCleanup(new(*int), func(struct{}) { pace() }, struct{}{})
}

// pace keeps a large table of cases from taking twice its size, as it would at Go's own pace, and a small heap from being collected all the time.
func pace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	allow(growthPercent(live[0].Value.Uint64()))
}

func growthPercent(liveBytes uint64) int {
	return max(int(100*plainRoom/max(liveBytes, smallHeap)), leastGrowth)
}
