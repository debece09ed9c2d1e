package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The heap may grow by plainRoom between collections, or by leastGrowth percent if that is more.
	plainRoom   = 32 << 20
	leastGrowth = 25
	// A heap below smallHeap gets the same percentage as one of that size.
	smallHeap = 24 << 20
)

// paceCollector keeps a large table of cases from taking twice its size, as it would at Go's own pace, and a small heap from being collected all the time.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	// This runs again after the next collection. An object without pointers might share its place, and never be freed.
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}

func growthPercent(liveBytes uint64) int {
	return max(int(100*plainRoom/max(liveBytes, smallHeap)), leastGrowth)
}
