package child

import (
	"testing"
	"time"
)

// BenchmarkSandboxStart runs a program that does nothing to its end, in turn as the user and in a sandbox.
func BenchmarkSandboxStart(b *testing.B) {
	if err := CheckSandbox(); err != nil {
		b.Skip(err)
	}
	dir := b.TempDir()
	pool := &Pool{}
	timed := func(launcher Launcher) time.Duration {
		started := time.Now()
		ending, err := pool.RunOnce(b.Context(), Once{Command: []string{"true"}, Dir: dir, Launcher: launcher})
		if err != nil || ending.Failure != nil {
			b.Fatal(err, ending.Failure)
		}
		return time.Since(started)
	}
	sandbox := &Sandbox{ScenarioDir: b.TempDir(), Workspace: dir, Home: b.TempDir()}
	var direct, confined time.Duration
	for b.Loop() {
		direct += timed(Direct{})
		confined += timed(sandbox)
	}
	each := func(total time.Duration) float64 { return total.Seconds() * 1000 / float64(b.N) }
	b.ReportMetric(each(direct), "direct-ms")
	b.ReportMetric(each(confined-direct), "added-ms")
	b.ReportMetric(float64(confined)/float64(direct), "ratio")
}
