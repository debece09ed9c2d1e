package harness_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// askWhy explains a script of notes and one question, which the model gets right if isRight says so of its request.
func askWhy(t *testing.T, notes int, extra string, q causes.Question, isRight func(request string) bool) (*causes.Finding, *mockmodel.Server) {
	t.Helper()
	server := mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprint(isRight(r.Body.Raw)) })
	t.Cleanup(server.Close)
	text := fmt.Sprintf("models: {m: {base_url: %s, model: m}}\n%s\nstimuli:\n", server.URL, extra)
	for i := range notes {
		text += fmt.Sprintf("  - {id: n%d, observe: (note %d)}\n", i, i)
	}
	path := filepath.Join(t.TempDir(), "study.yaml")
	if err := os.WriteFile(path, []byte(text+"  - {say: Well, expect: [{equals: 'true'}]}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	lab := harness.Lab{Store: runs.Store{Dir: t.TempDir()}}
	s, err := lab.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	announced := false
	q.Announce = func(causes.Budget) { announced = len(server.Requests()) == 0 }
	finding, err := lab.Why(t.Context(), s, q)
	if err != nil {
		t.Fatal(err)
	}
	if made := len(server.Requests()); !announced || made != finding.LiveCalls || made > finding.Budget.LiveCalls {
		t.Errorf("budget announced first: %v; %d calls made, %d reported, %d allowed", announced, made, finding.LiveCalls, finding.Budget.LiveCalls)
	}
	return finding, server
}

func hasNote(request string, n int) bool {
	return strings.Contains(request, fmt.Sprintf("(note %d)", n))
}

func wantCauses(t *testing.T, f *causes.Finding, conclusion string, names ...string) {
	t.Helper()
	var got []string
	for _, cause := range f.Causes {
		got = append(got, fmt.Sprintf("%d:%s", cause.Set, cause.Name))
	}
	if f.Conclusion != conclusion || !slices.Equal(got, names) {
		t.Fatalf("got %s %v (%s), want %s %v", f.Conclusion, got, f.Note, conclusion, names)
	}
}

func TestWhyFindsAMisleadingStimulusAmong64(t *testing.T) {
	f, server := askWhy(t, 64, "", causes.Question{}, func(r string) bool { return hasNote(r, 50) && !hasNote(r, 41) })
	wantCauses(t, f, "confirmed", "1:n41")
	scripts := map[string]bool{}
	for _, r := range server.Requests() {
		scripts[r.Body.Raw] = true
	}
	if c := f.Causes[0]; len(scripts) > 20 || f.Candidates != len(scripts)-1 || c.Effect != 1 || c.Lo <= 0 || c.Trials != 10 {
		t.Errorf("%d scripts and %d candidates found %+v", len(scripts), f.Candidates, c)
	}
	// One call for each script, and two for each fresh trial: nothing is asked twice.
	if f.LiveCalls != len(scripts)+20 {
		t.Errorf("%d live calls for %d scripts", f.LiveCalls, len(scripts))
	}
}

func TestWhyFindsACauseThatTakesTwoStimuli(t *testing.T) {
	f, _ := askWhy(t, 16, "", causes.Question{}, func(r string) bool { return !hasNote(r, 3) && !hasNote(r, 12) })
	wantCauses(t, f, "confirmed", "1:n3", "1:n12")
}

func TestWhyFindsTheSettingThatMatters(t *testing.T) {
	variants := `variants:
  old: {config: {window: 9}}
  new: {config: {system: Be kind.}, omit: [n0, n1], models: {m: {params: {temperature: 1, top_p: 0.5}}}}`
	f, _ := askWhy(t, 2, variants, causes.Question{Against: "old"}, func(r string) bool { return !strings.Contains(r, "temperature") && hasNote(r, 1) })
	wantCauses(t, f, "confirmed", "1:models.m.params.temperature", "1:omit.n1")
}

func TestWhySaysWhenItHasNoAnswer(t *testing.T) {
	f, _ := askWhy(t, 3, "", causes.Question{}, func(string) bool { return false })
	wantCauses(t, f, "nothing_flips")

	var mutex sync.Mutex
	coin := rand.New(rand.NewPCG(1, 2))
	f, _ = askWhy(t, 4, "", causes.Question{Jobs: 1}, func(string) bool {
		mutex.Lock()
		defer mutex.Unlock()
		return coin.IntN(2) == 0
	})
	wantCauses(t, f, "too_noisy")

	f, _ = askWhy(t, 16, "", causes.Question{MaxCalls: 3}, func(r string) bool { return !hasNote(r, 3) })
	wantCauses(t, f, "stopped")
	f, _ = askWhy(t, 2, "", causes.Question{MaxCalls: 6}, func(r string) bool { return !hasNote(r, 1) })
	wantCauses(t, f, "unconfirmed", "1:n1")
}
