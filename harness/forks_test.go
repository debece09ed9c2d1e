package harness_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// historyServer replies with the user's messages so far.
func historyServer() *mockmodel.Server {
	return mockmodel.Say(func(r mockmodel.Request) string {
		return strings.NewReplacer(`"`, "").Replace(r.Body.Get(`messages.#(role=="user")#.content`).Raw)
	})
}

func TestSiblingsShareNothingEvenFromDisk(t *testing.T) {
	s := newStudy(t, historyServer())
	s.write("warm.yaml", "stimuli: [{observe: a}]")
	r := s.run(loneModel+"snapshot: {from: warm.yaml}\ncases: [{id: b}, {id: c}]\nstimuli: [{observe: '{{id}}'}, {snapshot: end}]", harness.Options{})
	for file, want := range map[string]string{"warmup": "[a,?]", "end/default.b.1": "[a,b,?]", "end/default.c.1": "[a,c,?]"} {
		path := filepath.Join(r.Dir, "snapshots", file+".snapshot.json")
		s.want(file, repliesOf(s.run(loneModel+"snapshot: "+path+"\nstimuli: [{say: '?'}]", oneJob).only()), want)
	}
}

func TestARunReplaysFromItsFolderAlone(t *testing.T) {
	s := newStudy(t, historyServer())
	s.run(loneModel+"stimuli: [{observe: a <b>}, {snapshot: briefed}]", oneJob)
	s.write("rows.csv", "q\nx\ny\n")
	original := s.run(loneModel+"snapshot: briefed\ncases: rows.csv\nstimuli: [{say: '{{q}}'}]", oneJob)
	moved := filepath.Join(t.TempDir(), "run")
	if err := os.Rename(original.Dir, moved); err != nil {
		t.Fatal(err)
	}
	_ = os.RemoveAll(s.dir)
	run, err := runs.Open(moved)
	if err != nil {
		t.Fatal(err)
	}
	r := s.collect(s.Replay(t.Context(), run, oneJob))
	s.want("replay", []any{r.Totals.Label, r.Totals.Done, r.Compatibility, r.Definition}, []any{runs.Exact, 2, "exact-candidate", original.Definition})
	s.wantUpstream(2)
}

func TestAnEditedSnapshotIsRefused(t *testing.T) {
	s := newStudy(t, historyServer())
	r := s.run(loneModel+"stimuli: [{observe: truth}, {snapshot: end}]", oneJob)
	data, _ := os.ReadFile(filepath.Join(r.Dir, "snapshots/end/default.default.1.snapshot.json"))
	s.write("edited.json", strings.Replace(string(data), "truth", "lie", 1))
	if _, err := s.Load(s.write("s.yaml", loneModel+"snapshot: edited.json\nstimuli: [{say: hi}]")); !strings.Contains(fmt.Sprint(err), "does not match its checksum") {
		t.Errorf("got %v", err)
	}
}

// probe is a stateless mind whose code a test can change.
type probe func(context.Context, minds.Host, minds.Stimulus) string

func (p probe) Spec() minds.Spec                          { return minds.Spec{Name: "probe"} }
func (p probe) Load(*minds.Snapshot) (minds.State, error) { return p, nil }
func (p probe) Encode() (minds.Content, error)            { return minds.Content{}, nil }
func (p probe) Freeze(context.Context) (minds.State, error) {
	return p, nil
}
func (p probe) Close() error { return nil }
func (p probe) Configure(minds.Settings) (minds.Start, error) {
	return func(context.Context, minds.State, minds.Fork) (minds.Mind, error) { return p, nil }, nil
}

func (p probe) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	return minds.Outcome{Reply: p(ctx, host, stimulus)}, nil
}

func (s *study) setProbe(code probe) { s.Minds = []minds.Kind{code} }

func emitting(summary string, calls int) probe {
	return func(ctx context.Context, host minds.Host, _ minds.Stimulus) string {
		for range calls {
			_, _ = minds.Ask(ctx, host, "any", minds.Prompt{Messages: []minds.Message{{Role: minds.User, Text: "hi"}}})
		}
		host.Emit(minds.Event{Type: "priced", Component: "till", Summary: summary, Payload: json.RawMessage(`"` + host.NewID("item") + `"`)})
		return "done"
	}
}

func TestAChangeInAMindsCodeDiverges(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = loneModel + "mind: probe\nstimuli: [{say: hi}]\n"
	s.setProbe(emitting("$5", 2))
	s.record(scenario, oneJob)
	s.want("other ids", s.check(scenario+"seed: 2").Totals.Label, runs.Exact)

	s.setProbe(emitting("$500", 2))
	m := s.check(scenario).only().Mismatch
	s.want("other events", []any{m.Label, m.OnlyRecorded, m.Components}, []any{runs.Diverged, []string{"priced"}, []string{"till"}})

	s.setProbe(emitting("$5", 1))
	s.want("a call left over", s.check(scenario).only().Mismatch.Reason, "a recorded call was left over")

	s.setProbe(emitting("$5", 3))
	swallowed := s.check(scenario).only()
	s.want("a swallowed miss", []string{swallowed.Label, swallowed.Status}, []string{runs.Approximate, runs.Stopped})

	s.setProbe(emitting("$5", 2))
	s.record(scenario+"compare: shape", oneJob)
	s.setProbe(emitting("$500.25", 2))
	s.want("by shape", s.check(scenario+"compare: shape").Totals.Label, runs.Exact)
	s.wantUpstream(2)
}

func TestTimeIdsAndRandomnessComeFromTheHarness(t *testing.T) {
	s := newStudy(t, countingServer())
	s.setProbe(func(_ context.Context, host minds.Host, _ minds.Stimulus) string {
		return fmt.Sprint(host.Now().Format(time.RFC3339), " ", host.NewID("x"), " ", host.Rand().Int64())
	})
	const scenario = "mind: probe\nstimuli: [{id: first, say: a}, {wait: 36h}]\nvariants: {a: {}, b: {config: {x: 1}, omit: [first]}}\ntrials: 2"
	r := s.run(scenario, harness.Options{})
	last := r.forks["a/default/1"].Steps[1].Reply
	s.want("clock", strings.Fields(last)[0], "2000-01-02T12:00:00Z")
	s.want("the same in another variant", repliesOf(r.forks["b/default/1"]), last)
	s.want("the same in another trial", repliesOf(r.forks["b/default/2"]) == last, false)
	s.want("first", r.Reproducibility, "single-run")
	s.want("second", s.run(scenario, oneJob).Reproducibility, "reproduced")
	s.setProbe(emitting("changed", 0))
	s.want("after a change", s.run(scenario, oneJob).Reproducibility, "diverged")
}

func TestAMindThatPanicsOrHangsFailsOnlyItsFork(t *testing.T) {
	s := newStudy(t, countingServer())
	s.setProbe(func(ctx context.Context, _ minds.Host, stimulus minds.Stimulus) string {
		if stimulus.Text == "panic" {
			panic("oops")
		}
		if stimulus.Text == "hang" {
			<-ctx.Done()
		}
		return "fine"
	})
	r := s.run("mind: probe\ncases: [{id: panic}, {id: fine}]\nstimuli: [{say: '{{id}}'}]", oneJob)
	s.want("after a panic", []any{r.forks["default/panic/1"].Error, r.Totals.Done}, []any{"the mind panicked: oops", 1})
	hung := s.run("mind: probe\nlimits: {duration: 10ms}\nstimuli: [{say: hang}]", oneJob).only()
	s.want("after a hang", []string{hung.Status, hung.Failure}, []string{runs.Error, "timeout"})
}

func TestAFailedWarmupFailsEveryFork(t *testing.T) {
	s := newStudy(t, respondingAs(nil))
	s.write("warm.yaml", "stimuli: [{say: hello}]")
	r := s.run(loneModel+"snapshot: {from: warm.yaml}\nstimuli: [{say: hi}]\ntrials: 3", oneJob)
	s.want("errors", []any{r.Totals.Errored, strings.HasPrefix(r.only().Error, "the warm-up did not finish")}, []any{3, true})
	s.wantUpstream(1)
}

func TestAnyScriptReplaysExactAndBranchesAsIfRunAlone(t *testing.T) {
	s := newStudy(t, historyServer())
	stimulus := rapid.SampledFrom([]string{"say: a", "say: b", "observe: c", "wait: 1h", "restart: true", `say: "\tthis\nis"`})
	for seed := range 12 {
		head := fmt.Sprintf("%sconfig: {window: %d}\nstimuli:\n", loneModel, seed%4+1)
		for i, text := range rapid.SliceOfN(stimulus, 4, 7).Example(seed) {
			head += fmt.Sprintf("  - {id: s%d, %s}\n", i, text)
		}
		variants := []string{"v0: {}", "v1: {omit: [s1]}", "v2: {omit: [s1, s3]}", "v3: {omit: [s0]}"}
		scenario := head + "variants: {" + strings.Join(variants, ", ") + "}"
		together := s.record(scenario, harness.Options{Calls: harness.Live, Jobs: 4})
		s.want(scenario, s.check(scenario).Totals.Label, runs.Exact)
		name := fmt.Sprintf("v%d", seed%4)
		alone := s.run(scenario, harness.Options{Calls: harness.Recorded, Variants: []string{name}})
		s.want(scenario, alone.forks[name+"/default/1"].Digest(), together.forks[name+"/default/1"].Digest())
	}
}
