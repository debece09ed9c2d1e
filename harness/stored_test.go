package harness

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// shelf is a store of minds whose wall clock moves a minute at each look.
type shelf struct {
	keeper
	t interface {
		Helper()
		Fatalf(string, ...any)
	}
}

func newShelf(t testing.TB, kinds ...minds.Kind) shelf {
	s := Lab{Store: runs.Store{Dir: filepath.Join(t.TempDir(), "a store?#%")}, Minds: kinds}.keeper()
	var mutex sync.Mutex
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s.now = func() time.Time {
		mutex.Lock()
		defer mutex.Unlock()
		now = now.Add(time.Minute)
		return now
	}
	return shelf{s, t}
}

func (s shelf) ok(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s shelf) say(name string, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		s.ok(s.Send(context.Background(), name, stored.Message{Text: text}))
	}
}

func (s shelf) export(name string) []byte {
	s.t.Helper()
	archive, err := s.Export(name)
	s.ok(nil, err)
	return archive
}

func (s shelf) database(t testing.TB) *sql.DB {
	link := filepath.Join(t.TempDir(), "link")
	s.ok(nil, os.Symlink(s.Dir, link))
	db, err := sql.Open("sqlite", filepath.Join(link, "minds.sqlite")+"?_pragma=synchronous(off)")
	s.ok(nil, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func settingsFile(t testing.TB, text string) stored.MindOptions {
	path := filepath.Join(t.TempDir(), "mind.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return stored.MindOptions{Settings: path}
}

// servedBy gives the settings of a mind whose one model is a mock.
func servedBy(t testing.TB, more string, reply func(mockmodel.Request) string) stored.MindOptions {
	server := mockmodel.Say(reply)
	t.Cleanup(server.Close)
	return settingsFile(t, fmt.Sprintf("models: {m: {base_url: %q, model: mock, retries: 0}}\n%s", server.URL, more))
}

func numbered(r mockmodel.Request) string { return "answer " + strconv.Itoa(r.Number) }

func TestTheLoserOfARaceIsRefusedAndChangesNothing(t *testing.T) {
	s := newShelf(t)
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "", func(r mockmodel.Request) string {
		bothAsked.Done()
		bothAsked.Wait()
		return r.LastText()
	})))
	texts, failures := []string{"left", "right"}, make([]error, 2)
	var racers sync.WaitGroup
	for i, text := range texts {
		racers.Go(func() { _, failures[i] = s.Send(t.Context(), "ada", stored.Message{Text: text}) })
	}
	racers.Wait()
	loser := map[bool]int{true: 0, false: 1}[failures[0] != nil]
	if failures[1-loser] != nil || !errors.Is(failures[loser], stored.ErrConflict) || admission.ReasonOf(failures[loser]) != admission.Conflict {
		t.Fatalf("the sends ended with %v", failures)
	}
	if state := string(s.export("ada")); strings.Contains(state, `"`+texts[loser]) || !strings.Contains(state, texts[1-loser]) {
		t.Errorf("%s lost, and the mind is %s", texts[loser], state)
	}
	attempts, _ := s.Attempts("ada", "", stored.Page{})
	if commits, err := s.Verify("ada"); commits != 2 || err != nil || attempts.Total != 1 || attempts.Items[0].Outcome != admission.Conflict {
		t.Errorf("%d commits (%v), and the attempts %+v", commits, err, attempts)
	}
}

func TestVerifyFindsAChangedByteInAnyCommit(t *testing.T) {
	s := newShelf(t)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "", numbered)))
	s.say("ada", "one", "two", "three")
	db := s.database(t)
	if _, err := db.Exec("DELETE FROM commits WHERE seq = 3"); err == nil {
		t.Fatal("a commit could be deleted")
	}
	s.ok(db.Exec("DROP TRIGGER commits_stay"))
	for seq := range 4 {
		var body []byte
		s.ok(nil, db.QueryRow("SELECT body FROM commits WHERE seq = ?", seq).Scan(&body))
		for i := seq; i < len(body); i += 53 {
			changed := bytes.Clone(body)
			changed[i] ^= 1
			s.ok(db.Exec("UPDATE commits SET body = ? WHERE seq = ?", changed, seq))
			if _, err := s.Verify("ada"); !errors.Is(err, stored.ErrDamaged) || !strings.HasPrefix(err.Error(), fmt.Sprintf("commit %d of", seq)) {
				t.Fatalf("byte %d of commit %d: %v", i, seq, err)
			}
		}
		// A send looks at the genesis and the head alone.
		if _, _, err := s.LoadMind("ada"); (err == nil) != (seq == 1 || seq == 2) {
			t.Errorf("loading with commit %d broken: %v", seq, err)
		}
		s.ok(db.Exec("UPDATE commits SET body = ? WHERE seq = ?", body, seq))
	}
	s.ok(s.Verify("ada"))
	s.ok(db.Exec("UPDATE blobs SET data = replace(data, 'three', 'there')"))
	if _, err := s.Verify("ada"); err == nil || !strings.Contains(err.Error(), `commit 3 of the mind "ada" is broken: its state`) {
		t.Errorf("a changed state gave %v", err)
	}
}

func TestAStoredConversationGrowsInProportion(t *testing.T) {
	s := newShelf(t)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "", numbered)))
	var sizes [2]int
	for half := range sizes {
		for i := range 15 {
			s.say("ada", strings.Repeat(fmt.Sprint(half, i), 500))
		}
		s.ok(nil, s.database(t).QueryRow("SELECT (SELECT sum(length(body)) FROM commits) + (SELECT sum(length(data)) FROM blobs)").Scan(&sizes[half]))
	}
	if sizes[1] > sizes[0]*21/10 {
		t.Errorf("twice the turns took %d bytes, against %d", sizes[1], sizes[0])
	}
}

func TestHistoryPagesAcrossAFork(t *testing.T) {
	s := newShelf(t)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "", numbered)))
	s.say("ada", "one", "two")
	s.ok(s.TakeSnapshot("ada", "then"))
	s.say("ada", "not shared")
	s.ok(s.Fork(t.Context(), "then", "bob", stored.MindOptions{}, false))
	s.say("bob", "three", "four")
	for page, want := range map[stored.Page]string{{}: "ada0 ada1 ada2 bob0 bob1 bob2 ", {Offset: 2, Limit: 3}: "ada2 bob0 bob1 ", {Offset: 5, Limit: 3}: "bob2 ", {Offset: 9}: ""} {
		history, err := s.History("bob", page)
		got := ""
		for _, c := range history.Items {
			got += fmt.Sprint(c.Mind, c.Seq, " ")
		}
		if got != want || history.Total != 6 || err != nil {
			t.Errorf("%+v: got %q of %d (%v), want %q", page, got, history.Total, err, want)
		}
	}
}

// editable is a kind of mind whose code a test changes. It cannot list its rows.
type editable struct {
	version, prefix, mark string
	refuses               bool
}

func (k *editable) Spec() minds.Spec {
	return minds.Spec{Name: "editable", Versions: map[string]string{"editable": k.version}}
}

func (k *editable) Load(*minds.Snapshot) (minds.State, error) {
	if k.refuses {
		return nil, errors.New("the state has a newer version")
	}
	return encoded{}, nil
}

func (k *editable) Configure(minds.Settings) (minds.Start, error) {
	return func(context.Context, minds.State, minds.Fork) (minds.Mind, error) { return k, nil }, nil
}

func (k *editable) Step(ctx context.Context, host minds.Host, s minds.Stimulus) (minds.Outcome, error) {
	if s.Kind != minds.Say {
		return minds.Outcome{}, nil
	}
	if s.Text == "second" {
		host.Emit(minds.Event{Type: "noted" + k.mark, Component: "notes"})
		s.Text = k.prefix + s.Text
	}
	answer, err := minds.Ask(ctx, host, "respond", minds.Prompt{Messages: []minds.Message{{Role: minds.User, Text: s.Text}}})
	reply := fmt.Sprint(answer.Text, host.Now(), host.Rand().Int())
	return minds.Outcome{Reply: reply, Changes: []minds.Row{{Kind: "note", Key: host.NewID("note"), Text: s.Text}}}, err
}

func (k *editable) Freeze(context.Context) (minds.State, error) { return encoded{}, nil }
func (k *editable) Close() error                                { return nil }

func TestReplayOfAStoredMindLabelsAndExplains(t *testing.T) {
	kind := &editable{}
	s := newShelf(t, kind)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "mind: editable", numbered)))
	s.say("ada", "first", "second", "first")
	if view, _ := s.View(t.Context(), "ada"); len(view.Rows) != 3 || view.Clock.Minute() < 4 {
		t.Errorf("the mind has the rows %v at %v", view.Rows, view.Clock)
	}
	for _, c := range []struct {
		code                   editable
		live                   bool
		labels, compatible, in string
	}{
		{editable{}, false, "exact:eeeeee", "exact-candidate", ""},
		{editable{version: "2", mark: "_twice"}, false, "diverged:eeedee", "different-build", `"only_recorded":["noted"],"only_replayed":["noted_twice"],"events":[{"path":"noted_twice","was":"(absent)","now":"(no text)"},{"path":"noted","was":"(no text)","now":"(absent)"}],"components":["notes"]`},
		{editable{prefix: "the "}, false, "approximate:eeeann", "exact-candidate", `"path":"messages.0.content","was":"second","now":"the second"`},
		{editable{prefix: "the "}, true, "approximate:eeeaee", "exact-candidate", `"live_calls":1`},
		{editable{refuses: true}, false, "not_run:", "incompatible", "newer version"},
	} {
		*kind = c.code
		replay, err := s.Replay(t.Context(), "ada", "", c.live)
		s.ok(nil, err)
		kept, _ := s.FindReplay(replay.ID)
		labels := kept.Label + ":"
		for _, step := range kept.Steps {
			labels += step.Label[:1]
		}
		if text, _ := json.Marshal(kept); labels != c.labels || kept.Compatibility != c.compatible || !strings.Contains(string(text), c.in) {
			t.Errorf("%+v: got %s in %s", c, labels, text)
		}
	}
}

func TestAReplayNoticesABuildThatTheMindMetOnItsWay(t *testing.T) {
	kind := &editable{version: "1"}
	s := newShelf(t, kind)
	s.ok(s.Create(t.Context(), "ada", servedBy(t, "mind: editable", numbered)))
	s.ok(s.Send(t.Context(), "ada", stored.Message{Text: "first", Model: "m"}))
	if replay, err := s.Replay(t.Context(), "ada", "", false); replay.Compatibility != "exact-candidate" {
		t.Errorf("a change of route gave %+v, %v", replay.IdentityChanges, err)
	}
	kind.version = "2"
	s.say("ada", "second", "third")
	kind.version = "1"
	replay, err := s.Replay(t.Context(), "ada", "", false)
	if got := fmt.Sprint(replay.Compatibility, replay.IdentityChanges); got != "different-build[{version.editable 2 1}]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAForkOfARunIsNotSavedOnceItReplaysDifferently(t *testing.T) {
	kind := &editable{}
	s := newShelf(t, kind)
	scenario, err := s.lab.Load(servedBy(t, "mind: editable\nstimuli: [say: first, snapshot: half, say: second]\ntrials: 2", numbered).Settings)
	s.ok(nil, err)
	run, err := s.lab.Run(t.Context(), scenario, Options{})
	s.ok(nil, err)
	s.ok(s.SaveFork(t.Context(), run, stored.Moment{Trial: 2}, "whole"))
	if view, _ := s.View(t.Context(), "whole"); len(view.Rows) != 2 {
		t.Errorf("the snapshot has the rows %v", view.Rows)
	}
	kind.mark = "_twice"
	s.ok(s.SaveFork(t.Context(), run, stored.Moment{After: new(2)}, "early"))
	if _, err := s.SaveFork(t.Context(), run, stored.Moment{}, "late"); !errors.Is(err, stored.ErrConflict) {
		t.Errorf("got %v, want a refusal", err)
	}
}

// BenchmarkSendAfter keeps the state the same, so that only the history grows.
func BenchmarkSendAfter(b *testing.B) {
	for _, commits := range []int{10, 2000} {
		s := newShelf(b, &editable{})
		s.ok(s.Create(b.Context(), "ada", stored.MindOptions{Kind: "editable"}))
		send := func() { s.ok(s.Send(b.Context(), "ada", stored.Message{Kind: minds.Observe, Text: "Nothing."})) }
		for range commits {
			send()
		}
		b.Run(fmt.Sprint(commits, " commits"), func(b *testing.B) {
			for b.Loop() {
				send()
			}
		})
	}
}
