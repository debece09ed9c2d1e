package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/sjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// study has a warm-up of one call, and two variants of one call each per case.
func (c *cluster) study(server *mockmodel.Server, cases int, model, more string) *scenarios.Scenario {
	c.Cleanup(server.Close)
	dir, table := c.TempDir(), "id\n"
	for i := range cases {
		table += fmt.Sprintln(i)
	}
	for name, text := range map[string]string{"cases.csv": table, "warm.yaml": "stimuli: [{say: hello}]", "s.yaml": fmt.Sprintf(`
models: {m: {base_url: %q, model: a, %s}}
snapshot: {from: warm.yaml}
cases: cases.csv
stimuli: [{say: "<{{id}}>", expect: [{contains: "1"}]}]
variants: {a: {}, b: {models: {m: {model: b}}}}
%s`, server.URL, model, more)} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return must(c.Lab.Load(filepath.Join(dir, "s.yaml")))
}

func echo(r mockmodel.Request) string { return r.LastText() }

func TestAFleetOnS3GivesTheLocalRun(t *testing.T) {
	c := newCluster(t)
	c.useS3()
	for range 3 {
		c.startWorker()
	}
	server := mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprint(r.Number) })
	s := c.study(server, 40, "", "")
	local := must(c.Lab.Record(t.Context(), s, harness.Options{}))
	run := must(c.Run(t.Context(), s, harness.Options{}, 0))
	if got := run.Totals; got.Outcome != local.Totals.Outcome || got.Passed != local.Totals.Passed || got.Label != runs.Exact || run.Reproducibility != "reproduced" {
		t.Errorf("the fleet has %+v (%s), and the local run %+v", got, run.Reproducibility, local.Totals)
	}
	if replay := must(c.Lab.Replay(t.Context(), run, harness.Options{})); replay.Totals.Label != runs.Exact || len(server.Requests()) != 81 {
		t.Errorf("its replay is %s, after %d requests", replay.Totals.Label, len(server.Requests()))
	}
}

func TestKillsLoseAndDoubleNoFork(t *testing.T) {
	c := newCluster(t)
	// The server answers 25 requests, which ends in the middle of the second batch, and holds the rest back.
	release := make(chan struct{})
	server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Number > 25 {
			<-release
		}
		mockmodel.Reply(w, r, echo(r))
	})
	s := c.study(server, 24, "", "")
	killWorker := c.startWorker()
	leaving, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() {
		_, err := c.Run(leaving, s, harness.Options{}, 0)
		left <- err
	}()
	connection := must(c.connect(t.Context()))
	defer connection.close()
	eventually(t, "25 answers in the bucket", func() bool {
		run, err := c.Lab.Store.Find("")
		surveyed := schedule{Started: map[int]usage{}}
		return err == nil && surveyed.survey(t.Context(), runFolder(connection.bucket, run.ID), 4, attempt.isFinal) == nil && surveyed.Used.Calls == 25
	})
	killWorker()
	c.killTemporal()
	leave()
	if err := <-left; !errors.Is(err, ErrLeft) {
		t.Fatal(err)
	}
	close(release)
	c.startTemporal()
	c.startWorker()

	earlier := must(c.Lab.Store.Find(""))
	f := must(Of(earlier))
	f.Lab = c.Lab
	run := must(f.Resume(t.Context(), earlier, Options{}))
	// Only the worker's four calls in flight may have been asked for twice.
	if asked := len(server.Requests()); run.Totals.LiveCalls != 49 || asked > 49+4 {
		t.Errorf("the run counts %d live calls of 49, and the server had %d", run.Totals.LiveCalls, asked)
	}
	if unbroken := must(c.Lab.Run(t.Context(), s, harness.Options{})); run.Totals != unbroken.Totals {
		t.Errorf("got %+v, and unbroken %+v", run.Totals, unbroken.Totals)
	}
}

func TestLimitsKeysAndBuilds(t *testing.T) {
	c := newCluster(t)
	const key = "the-workers-own-key"
	stopFirst, stopSecond := c.startWorker("FLEET_KEY="+key), c.startWorker("FLEET_KEY="+key)
	var inFlight, most atomic.Int32
	server := mockmodel.Say(func(r mockmodel.Request) string {
		if r.Body.Get("model").String() == "b" {
			if n := inFlight.Add(1); n > most.Load() {
				most.Store(n)
			}
			defer inFlight.Add(-1)
		}
		time.Sleep(10 * time.Millisecond)
		return r.Header.Get("Authorization")
	})
	// Each call costs $0.20, and reserves no more.
	s := c.study(server, 24, "key_env: FLEET_KEY, concurrency: 2, params: {max_tokens: 2}, price: {input: 0, output: 1e5}", "limits: {cost: 2.1}")
	run := must(c.Run(t.Context(), s, harness.Options{}, 0))
	if len(server.Requests()) != 10 || run.Totals.LiveCalls != 10 || !strings.Contains(run.StopReason, "limits.cost") {
		t.Errorf("under the cost cap: %d requests, %+v, %q", len(server.Requests()), run.Totals, run.StopReason)
	}
	run = must(c.Resume(t.Context(), run, Options{ResumeOptions: harness.ResumeOptions{MaxCost: new(99.0), MaxCalls: new(30)}}))
	if len(server.Requests()) != 30 || run.Totals.Done != 29 {
		t.Errorf("under the cap on calls: %d requests, %+v", len(server.Requests()), run.Totals)
	}
	run = must(c.Resume(t.Context(), run, Options{ResumeOptions: harness.ResumeOptions{MaxCalls: new(99)}}))
	if len(server.Requests()) != 49 || run.Totals.Done != 48 || most.Load() > 2 {
		t.Errorf("at the end: %d requests, %d at once, %+v", len(server.Requests()), most.Load(), run.Totals)
	}
	_ = filepath.WalkDir(c.dir, func(path string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), key) {
			t.Errorf("%s holds the key", path)
		}
		return nil
	})

	stopFirst()
	stopSecond()
	other := must(c.Lab.Prepare(s, harness.Options{}))
	manifest := filepath.Join(other.Dir, "manifest.json")
	must(0, os.WriteFile(manifest, must(sjson.SetBytes(must(os.ReadFile(manifest)), `identity.build\.commit`, "another")), 0o600))
	waiting, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = c.Resume(waiting, must(runs.Open(other.Dir)), Options{}) }()
	if err := c.Work(t.Context(), ".", 1); !strings.Contains(fmt.Sprint(err), "it is of another build") || len(server.Requests()) != 49 {
		t.Errorf("a worker of another build ended with %v", err)
	}
}

// BenchmarkFourWorkersAgainstOne gives each worker four forks in flight, at 200 ms a call.
func BenchmarkFourWorkersAgainstOne(b *testing.B) {
	c := newCluster(b)
	s := c.study(mockmodel.Say(func(r mockmodel.Request) string {
		time.Sleep(200 * time.Millisecond)
		return echo(r)
	}), 512, "", "")
	timed := func() float64 {
		must(c.Run(b.Context(), s, harness.Options{Limit: 1}, 0))
		started := time.Now()
		if run := must(c.Run(b.Context(), s, harness.Options{}, 0)); run.Totals.Done != 1024 {
			b.Fatalf("%+v", run.Totals)
		}
		return time.Since(started).Seconds()
	}
	c.startWorker()
	one := timed()
	for range 3 {
		c.startWorker()
	}
	four := timed()
	b.ReportMetric(1024/one, "forks/s-with-1")
	b.ReportMetric(1024/four, "forks/s-with-4")
	b.ReportMetric(one/four, "speed-up")

	run := must(c.Lab.Store.Find(""))
	connection := must(c.connect(b.Context()))
	defer connection.close()
	history := must(connection.temporal.DescribeWorkflow(b.Context(), "forklab-"+run.ID, "")).RawResponse.GetWorkflowExecutionInfo()
	b.ReportMetric(float64(history.GetHistoryLength())/65, "events/batch")
	b.ReportMetric(float64(history.GetHistorySizeBytes())/65, "history-B/batch")
}
