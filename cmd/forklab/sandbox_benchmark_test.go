package main

import (
	"slices"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/minds/child"
)

// BenchmarkSandboxStart runs a program that does nothing to its end, in turn as the user and in a sandbox.
// It is here because each sandbox starts the running binary first, and a smaller one would flatter the figure.
func BenchmarkSandboxStart(b *testing.B) {
	if err := child.CheckSandbox(); err != nil {
		b.Skip(err)
	}
	dir := b.TempDir()
	pool := &child.Pool{}
	milliseconds := func(launcher child.Launcher) float64 {
		started := time.Now()
		ending, err := pool.RunOnce(b.Context(), child.Once{Command: []string{"true"}, Dir: dir, Launcher: launcher})
		if err != nil || ending.Failure != nil {
			b.Fatal(err, ending.Failure)
		}
		return time.Since(started).Seconds() * 1000
	}
	sandbox := &child.Sandbox{ScenarioDir: b.TempDir(), Workspace: dir, Home: b.TempDir()}
	var direct, confined []float64
	for b.Loop() {
		direct = append(direct, milliseconds(child.Direct{}))
		confined = append(confined, milliseconds(sandbox))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(median(direct), "direct-ms")
	b.ReportMetric(median(confined)-median(direct), "added-ms")
	b.ReportMetric(median(confined)/median(direct), "ratio")
}
