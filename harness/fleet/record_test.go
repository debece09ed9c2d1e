package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func writeFiles(dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		must(0, os.WriteFile(path, []byte(text), 0o700))
	}
}

// edited replaces some text in a file beside a scenario, until the test ends, and loads the scenario again.
func (c *cluster) edited(t *testing.T, s *scenarios.Scenario, name, from, to string) *scenarios.Scenario {
	dir := filepath.Dir(s.Path)
	was := string(must(os.ReadFile(filepath.Join(dir, name))))
	if !strings.Contains(was, from) {
		t.Fatalf("%s has no %q", name, from)
	}
	writeFiles(dir, map[string]string{name: strings.Replace(was, from, to, 1)})
	t.Cleanup(func() { writeFiles(dir, map[string]string{name: was}) })
	return must(c.Lab.Load(s.Path))
}

var latency = regexp.MustCompile(`"latency_ms":[\d.e-]+,?`)

// recordingOf leaves out what differs between two live answers to one request.
func recordingOf(s *scenarios.Scenario) string {
	return latency.ReplaceAllString(string(must(os.ReadFile(s.Recording))), "")
}

// verdictOf is all that a check's gates and report go by.
func verdictOf(run *runs.Run) map[string]string {
	verdict := map[string]string{"run": fmt.Sprintf("%s %+v %q %q", run.Status, run.Totals, run.StopReason, run.Notes)}
	journal := must(rundata.OpenJournal(run))
	defer journal.Close()
	for _, id := range journal.Forks() {
		fork := must(journal.Fork(id))
		// The texts of recorded events come from the client's earlier runs, which no worker has.
		if fork.Mismatch != nil {
			fork.Mismatch.Events = nil
		}
		verdict[fmt.Sprint(id)] = string(must(encode([]any{fork.Status, fork.Label, fork.Rescored, fork.Score, fork.Mismatch})))
	}
	return verdict
}

func (c *cluster) checkBothWays(t *testing.T, s *scenarios.Scenario, options harness.Options, label string) *runs.Run {
	t.Helper()
	local := must(c.Lab.Check(t.Context(), s, options))
	run := must(c.Check(t.Context(), s, options, 0))
	got, want := verdictOf(run), verdictOf(local)
	if len(got) != len(want) || !reflect.DeepEqual(run.Plan, local.Plan) || run.Totals.Label != label {
		t.Errorf("want %s; the fleet has %s with %+v, and one machine %s with %+v", label, got["run"], run.Plan, want["run"], local.Plan)
	}
	for key := range want {
		if got[key] != want[key] {
			t.Fatalf("for %s the fleet has\n%s\nand one machine\n%s", key, got[key], want[key])
		}
	}
	return run
}

// leftAtOnce returns a run whose client went away before any worker could finish it.
func (c *cluster) leftAtOnce(start func(context.Context, *scenarios.Scenario, harness.Options, int) (*runs.Run, error), s *scenarios.Scenario) *runs.Run {
	ctx, leave := context.WithCancel(c.Context())
	defer leave()
	if _, err := start(ctx, s, harness.Options{Started: func(string) { leave() }}, 0); !errors.Is(err, ErrLeft) {
		c.Fatal(err)
	}
	return must(c.Lab.Store.Find(""))
}

func TestAFleetRecordsAndChecksAsOneMachineDoes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startWorker()
	server := mockmodel.Say(echo)
	s := c.study(server, 10, "", "")
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	writeFiles(filepath.Dir(s.Path), map[string]string{"dot.png": picture.String()})
	s = c.edited(t, s, "s.yaml", "]}]\n", "]}, {say: {text: look, image: dot.png}}]\n")
	const calls = 1 + 10*2*2
	paidBy := func(action func()) int {
		before := len(server.Requests())
		action()
		return len(server.Requests()) - before
	}

	first := must(c.Lab.Record(t.Context(), s, harness.Options{}))
	want := recordingOf(s)
	part := must(c.Lab.Run(t.Context(), s, harness.Options{Calls: harness.Live, Limit: 9}))
	for name, test := range map[string]struct {
		options      harness.Options
		hasRecording bool
		paid         int
	}{
		"anew":             {paid: calls},
		"again, live":      {harness.Options{Calls: harness.Live}, true, calls},
		"a variant, live":  {harness.Options{Calls: harness.Live, Variants: []string{"b"}}, true, 20},
		"reusing a part":   {harness.Options{Reuse: part}, false, 4},
		"from its own run": {harness.Options{Reuse: first, Calls: harness.Recorded}, false, 0},
	} {
		if !test.hasRecording {
			must(0, os.Remove(s.Recording))
		}
		if paid := paidBy(func() { must(c.Record(t.Context(), s, test.options, 0)) }); paid != test.paid || recordingOf(s) != want {
			t.Fatalf("recorded %s: %d calls, want %d; the recording is\n%s\nwant\n%s", name, paid, test.paid, recordingOf(s), want)
		}
	}

	for name, test := range map[string]struct {
		file, from, to, label string
		options               harness.Options
	}{
		"unchanged":                     {"s.yaml", "look", "look", runs.Exact, harness.Options{}},
		"every call misses":             {"s.yaml", "look", "see", runs.Approximate, harness.Options{}},
		"the warm-up misses":            {"warm.yaml", "hello", "hi", runs.Approximate, harness.Options{}},
		"a case is gone":                {"cases.csv", "9\n", "", runs.Diverged, harness.Options{}},
		"a step is gone":                {"s.yaml", ", {say: {text: look, image: dot.png}}", "", runs.Diverged, harness.Options{}},
		"a gone case is beyond --limit": {"cases.csv", "9\n", "", runs.Exact, harness.Options{Limit: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			edited := c.edited(t, s, test.file, test.from, test.to)
			if paid := paidBy(func() { c.checkBothWays(t, edited, test.options, test.label) }); paid != 0 {
				t.Errorf("it made %d calls", paid)
			}
		})
	}

	shorter := c.edited(t, s, "cases.csv", "9\n", "")
	resumed := must(c.Resume(t.Context(), c.leftAtOnce(c.Check, shorter), Options{}))
	if resumed.Status != runs.Done || resumed.Totals.Label != runs.Diverged {
		t.Errorf("the resumed check has forgotten the case that is gone: %+v", resumed.Totals)
	}
}
