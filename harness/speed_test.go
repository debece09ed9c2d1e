package harness_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/workload"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// BenchmarkOneCallForks times 20,000 one-call forks, from loading the scenario
// to the finished run, and gives their rate as a share of a bare client's.
func BenchmarkOneCallForks(b *testing.B) {
	const cases, forks, jobs = 10_000, 20_000, 32
	server := httptest.NewServer(&workload.Mock{})
	defer server.Close()
	path, err := workload.WriteStudy(b.TempDir(), server.URL+"/v1", cases)
	if err != nil {
		b.Fatal(err)
	}
	lab := harness.Lab{Store: runs.Store{Dir: b.TempDir()}}
	var bareTime time.Duration
	measure := func(name string, once func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := once(); err != nil {
					b.Fatal(err)
				}
			}
			each := b.Elapsed() / time.Duration(b.N)
			b.ReportMetric(forks/each.Seconds(), "calls/s")
			if name == "bare" {
				bareTime = each
			} else if bareTime > 0 {
				b.ReportMetric(bareTime.Seconds()/each.Seconds(), "of-bare")
			}
		})
	}
	run := func(command labCommand, calls harness.Calls) func() error {
		return func() error {
			s, err := lab.Load(path)
			if err != nil {
				return err
			}
			run, err := command(b.Context(), s, harness.Options{Jobs: jobs, Calls: calls})
			if err == nil && run.Totals.Passed != forks {
				err = fmt.Errorf("the totals are %+v", run.Totals)
			}
			return err
		}
	}
	measure("bare", func() error { return workload.Bare(server.URL+"/v1", cases, jobs) })
	measure("live", run(lab.Run, harness.Live))
	measure("record", run(lab.Record, harness.Live))
	measure("check", run(lab.Check, harness.Recorded))
}

type labCommand func(context.Context, *scenarios.Scenario, harness.Options) (*runs.Run, error)

// BenchmarkLongTalk and BenchmarkAgents are for profiles. scripts/benchmark has their figures.
func BenchmarkLongTalk(b *testing.B) {
	server := httptest.NewServer(&workload.Mock{})
	defer server.Close()
	benchmarkScenario(b, workload.Talk(server.URL+"/v1", 2000))
}

func BenchmarkAgents(b *testing.B) {
	server := httptest.NewServer(&workload.Mock{ForAgents: true})
	defer server.Close()
	program := filepath.Join(b.TempDir(), "agent")
	if output, err := exec.Command("go", "build", "-o", program, "../scripts/benchmark").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	for _, api := range []string{"openai", "anthropic"} {
		b.Run(api, func(b *testing.B) {
			benchmarkScenario(b, workload.AgentStudy(server.URL, api, []string{program, "-agent"}, 8))
		})
	}
}

func benchmarkScenario(b *testing.B, text string) {
	lab := harness.Lab{Store: runs.Store{Dir: b.TempDir()}}
	path := filepath.Join(b.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
	run := func(b *testing.B, command labCommand, calls harness.Calls) {
		s, err := lab.Load(path)
		if err != nil {
			b.Fatal(err)
		}
		if run, err := command(b.Context(), s, harness.Options{Calls: calls}); err != nil || run.Totals.Done != run.Totals.Planned {
			b.Fatal(run, err)
		}
	}
	run(b, lab.Record, harness.Live)
	measure := func(name string, command labCommand, calls harness.Calls) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run(b, command, calls)
			}
		})
	}
	measure("live", lab.Run, harness.Live)
	measure("check", lab.Check, harness.Recorded)
}
