package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func TestAFleetStopsWhereOneMachineDoes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startWorker()
	server := mockmodel.Say(func(r mockmodel.Request) string {
		if model, text := r.Body.Get("model").Str, r.LastText(); model == "b" || model == "c" && text[len(text)-2] < '7' {
			return "1"
		}
		return "0"
	})
	s := c.study(server, 100, "", "")
	third := s.Variants[1]
	third.Name = "c"
	model := *third.Models["m"]
	model.ID = "c"
	third.Models = map[string]*provider.Model{"m": &model}
	s.Variants = append(s.Variants, third)
	options := harness.Options{UntilDecided: true}
	local := must(c.Lab.Record(t.Context(), s, options))
	want := recordingOf(s)
	must(0, os.Remove(s.Recording))
	run := must(c.Record(t.Context(), s, options, 0))
	if !reflect.DeepEqual(run.Plan, local.Plan) || run.Totals != local.Totals || run.Status != runs.Done || run.Plan.Cases > 40 {
		t.Errorf("the fleet has %+v and %+v, and the local run %+v and %+v", run.Plan.Sequence, run.Totals, local.Plan.Sequence, local.Totals)
	}
	if asked := len(server.Requests()); asked != 2*local.Totals.LiveCalls {
		t.Errorf("the server had %d requests, of which %d were the local run's", asked, local.Totals.LiveCalls)
	}
	if got := recordingOf(s); got != want {
		t.Errorf("the fleet recorded\n%s\nand one machine\n%s", got, want)
	}
	c.checkBothWays(t, s, harness.Options{}, runs.Exact)
	// Without a case, the variants stop in the middle of a batch.
	gone := must(rundata.Cases(run))[0].ID
	s.Cases = slices.DeleteFunc(s.Cases, func(c scenarios.Case) bool { return c.ID == gone })
	c.checkBothWays(t, s, harness.Options{}, runs.Diverged)
}

func TestAFleetChecksSetupsThatSpanTheRounds(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startWorker()
	server := mockmodel.Say(func(r mockmodel.Request) string {
		return map[string]string{"a": "0", "b": "1"}[r.Body.Get("model").Str]
	})
	s := c.study(server, 1, "", "")
	table := "id,cluster,topic\n"
	for i := range 60 {
		table += fmt.Sprintf("%d,%d,t%d\n", i, i, i%3)
	}
	writeFiles(filepath.Dir(s.Path), map[string]string{"cases.csv": table})
	s = c.edited(t, s, "s.yaml", "cases:", "setup: {cases: [{id: t0}, {id: t1}, {id: t2}], key: topic, stimuli: [{say: 'about {{id}}'}]}\ncases:")
	must(c.Lab.Record(t.Context(), s, harness.Options{UntilDecided: true}))
	if run := c.checkBothWays(t, s, harness.Options{}, runs.Exact); run.Plan.Cases == 60 {
		t.Error("the recording did not stop early")
	}
}
