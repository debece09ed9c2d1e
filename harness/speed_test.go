package harness_test

import (
	"context"
	"fmt"
	"net/http/httptest"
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
