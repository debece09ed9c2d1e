package cognitive

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/forklab/forklab/minds"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "25")
	os.Exit(m.Run())
}

var repertoire = []string{
	"say: The dome is closed.", "say: The dome is open.", "say: It is not closed. The code is 41.", "observe: The code is 42.",
	"say: Is the dome closed?", "say: What do you know about the pump?", "say: What can you do?", "say: Why did you close the dome?",
	"observe: The heater started.", "observe: The pump failed.", "observe: There is a fire in the dome!",
	"say: Close the dome.", "say: Please open the dome.", "say: Do not close the dome.", "say: Restart the pump.", "say: Please sing.",
	"wait: 0s", "wait: 10m", "wait: 3h", "wait: 2d", allowAll, "policy: {capability: close_dome, effect: deny}",
	"goal: {title: Restart the fan, priority: 1}", "goal: {title: Restart the fan, status: abandoned}", "goal: {title: Close the dome, priority: 0.1}",
	"goal: {title: Air it, steps: [{capability: open_dome}, {wait: 1h}, {capability: close_dome}]}",
	"commitment: {description: Close the dome, due: 4h}", "commitment: {id: c, description: No restarts, refrain: true, capability: restart_*}",
	"commitment: {id: c, status: released}", "correction: {assert: The dome is open.}", "correction: {retract: The pump failed.}",
	`approval: {capability: "*"}`, "result: {capability: open_dome, text: The dome is open.}", "result: {capability: open_dome, failed: true}",
}

var scripts = rapid.SliceOfN(rapid.OneOf(
	rapid.SampledFrom(repertoire), rapid.SampledFrom(repertoire), rapid.SampledFrom(repertoire),
	rapid.Map(rapid.String(), func(text string) string { return "say: " + text }),
), 8, 30)

func drawSubject(t *rapid.T) *subject {
	ablated := rapid.SliceOfN(rapid.SampledFrom(ablations), 0, 1).Draw(t, "ablations")
	capacity, intentions := rapid.SampledFrom([]int{7, 2, 1}).Draw(t, "capacity"), rapid.IntRange(1, 5).Draw(t, "intentions")
	return newSubject(t, fmt.Sprintf("%s  workspace_capacity: %d\n  max_intentions: %d\nablations: %v", equipped, capacity, intentions, ablated))
}

// ending is all that can be seen of a mind, with NaN made comparable.
func (s *subject) ending() []any {
	return []any{s.events, s.outcome.Reply, s.outcome.Changes, fmt.Sprint(s.outcome.Measures), s.snapshot().Checksum}
}

func TestARestartChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unbroken, script := drawSubject(t), scripts.Draw(t, "script")
		broken := unbroken
		for _, line := range script {
			broken = broken.restarted().play(line)
		}
		if !reflect.DeepEqual(broken.ending(), unbroken.play(script...).ending()) {
			t.Fatal("the restarted mind ended otherwise")
		}
	})
}

func TestAForkChangesNeitherItsSourceNorItsSiblings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := drawSubject(t).play(scripts.Draw(t, "past")...)
		before, script, other := source.snapshot().Checksum, scripts.Draw(t, "script"), scripts.Draw(t, "other")
		fork := minds.Fork{Continued: rapid.Bool().Draw(t, "continued")}
		alone := source.from(source.restarted().frozen(), fork).play(script...)

		first, second := source.from(source.frozen(), fork), source.from(source.frozen(), fork)
		var siblings sync.WaitGroup
		siblings.Go(func() { second.play(other...) })
		first.play(script...)
		siblings.Wait()
		if source.snapshot().Checksum != before || !reflect.DeepEqual(first.ending(), alone.ending()) {
			t.Fatal("the source or a sibling was changed")
		}
	})
}

func TestEveryStepSettlesAndReportsItsChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, reported := drawSubject(t), map[[2]string]minds.Row{}
		for _, line := range scripts.Draw(t, "script") {
			if s.play(line); s.outcome.Unsettled || strings.HasPrefix(line, "say: ") && s.outcome.Reply == "" {
				t.Fatalf("%s ended as %+v", line, s.outcome)
			}
			for _, row := range s.outcome.Changes {
				reported[[2]string{row.Kind, row.Key}] = row
			}
		}
		maps.DeleteFunc(reported, func(_ [2]string, row minds.Row) bool { return row.Removed })
		rows := slices.DeleteFunc(s.mind.(minds.Lister).Rows(), func(row minds.Row) bool { return row.Kind == "workspace" || row.Kind == "working_memory" })
		for _, row := range rows {
			if !sameRow(row, reported[[2]string{row.Kind, row.Key}]) {
				t.Fatalf("%+v was not reported", row)
			}
		}
		if len(rows) != len(reported) {
			t.Fatalf("the state has %d rows, and %d were reported", len(rows), len(reported))
		}
	})
}

func TestNoResultComesWithoutAuthority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := drawSubject(t).play(allowAll).play(scripts.Draw(t, "past")...)
		source.events = nil
		script := slices.DeleteFunc(scripts.Draw(t, "script"), func(line string) bool { return line == allowAll || strings.HasPrefix(line, "approval") })
		source.from(source.frozen(), minds.Fork{}).play(script...).wantEvents("result_received")
	})
}

func TestTheStoredFormOfVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.snapshot.json")
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := minds.ParseSnapshot(data)
	if err != nil {
		t.Fatal(err)
	}
	state, err := Kind().Load(snapshot)
	if err != nil {
		t.Fatal(err)
	}
	s := newSubject(t, equipped).from(state, minds.Fork{Continued: true})
	s.wantReply("Is the sky clear?", "Yes. The sky is clear.")
	s.play("approval: {capability: close_dome}").wantEvents("goal_completed", "Close the dome")

	for text, want := range map[string]string{
		`{"version":2}`: "upgrade forklab", `{"history":[]}`: "no version", `{"version":1,"beliefs":[{"key":"a"},{"key":"a"}]}`: "repeat the key",
		`{"version":1,"plans":[{"key":"a","status":"active","next":3}]}`: "no step 4", `{"version":1,"policies":[{"effect":"always"}]}`: "unknown effect",
	} {
		_, err := Kind().Load(&minds.Snapshot{Content: minds.Content{State: []byte(text)}})
		wantError(t, err, want)
	}
}
