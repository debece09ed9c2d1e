package cognitive

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/minds"
)

func sighting(i int) string {
	return fmt.Sprintf("Telescope t%d recorded comet c%d near star s%d.", i%40, i, i%997)
}

// experienced is a mind that has observed n things, and so has n memories and n beliefs.
func experienced(t tester, n int) *subject {
	s := newSubject(t, "")
	for i := range n {
		s.play("observe: " + sighting(i))
		s.events = s.events[:0]
	}
	return s
}

// BenchmarkScale times, side by side, what must not grow with the state and what does.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{600, 6_000, 60_000} {
		b.Run(fmt.Sprint("memories=", n), func(b *testing.B) { benchmarkAt(b, n) })
	}
}

func benchmarkAt(b *testing.B, n int) {
	s := experienced(b, n)
	snapshot, frozen := s.snapshot(), s.frozen()
	for _, job := range []struct {
		name string
		do   func(i int)
	}{
		{"observe", func(i int) { s.from(frozen, minds.Fork{Continued: true}).play("observe: " + sighting(n+i)) }},
		{"ask", func(i int) {
			s.from(frozen, minds.Fork{Continued: true}).play(fmt.Sprintf("say: Which telescope recorded comet c%d?", i*7919%n))
		}},
		{"fork", func(int) { s.from(frozen, minds.Fork{}) }},
		{"load", func(int) { _, _ = Kind().Load(snapshot) }},
		{"snapshot", func(int) { s.snapshot() }},
	} {
		b.Run(job.name, func(b *testing.B) {
			runtime.GC()
			before := testenv.ProcessorTime()
			for i := 0; b.Loop(); i++ {
				job.do(i)
			}
			b.ReportMetric(float64(testenv.ProcessorTime()-before)/1e3/float64(b.N), "cpu-µs/op")
		})
	}
}

// Allocations stand in for time, which a busy machine would distort.
func TestAStepAndAForkDoNotGrowWithTheState(t *testing.T) {
	cost := func(n int) (step, fork float64) {
		s := experienced(t, n)
		frozen := s.frozen()
		step = testing.AllocsPerRun(3, func() {
			s.from(frozen, minds.Fork{}).play("observe: "+sighting(n)).wantReply("Which telescope recorded comet c7?", sighting(7))
		})
		return step, testing.AllocsPerRun(3, func() { s.from(frozen, minds.Fork{}) })
	}
	smallStep, smallFork := cost(100)
	largeStep, largeFork := cost(1000)
	if largeStep > 1.5*smallStep || largeFork > smallFork {
		t.Errorf("ten times the state took a step from %v to %v allocations, and a fork from %v to %v", smallStep, largeStep, smallFork, largeFork)
	}
}
