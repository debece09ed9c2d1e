package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func storedSample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "stored", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// resealed gives an edited archive the checksums that its author could: they are no signature.
func resealed(data []byte) []byte {
	if old := gjson.GetBytes(data, "checksum"); gjson.GetBytes(data, "kind").Str == noema.Format && old.Index > 0 {
		with := func(sum string) []byte {
			return bytes.TrimSpace(slices.Concat(data[:old.Index], []byte(`"`+sum+`"`), data[old.Index+len(old.Raw):]))
		}
		return with(fmt.Sprintf("sha256:%x", sha256.Sum256(with(""))))
	}
	var a struct {
		stored.Frozen
		Settings minds.Settings
	}
	if json.Unmarshal(data, &a) != nil || a.Snapshot == nil {
		return data
	}
	a.Setup = stored.Setup{Settings: a.Settings}
	a.Snapshot, _ = minds.NewSnapshot(a.Snapshot.Mind, a.Snapshot.Time, encoded(a.Snapshot.Content))
	sealed, _ := a.Archive("resealed")
	return sealed
}

func hasRow(view stored.View, kind, text string) bool {
	return slices.ContainsFunc(view.Rows, func(row minds.Row) bool { return row.Kind == kind && strings.Contains(row.Text, text) })
}

func TestHostileArchivesAreRefused(t *testing.T) {
	s := newShelf(t)
	own, theirs := storedSample(t, "chat.v1.json"), storedSample(t, "synthetic.noema.json")
	edit := func(data []byte, old, with string) []byte {
		if !bytes.Contains(data, []byte(old)) {
			t.Fatalf("the sample lacks %s", old)
		}
		return bytes.Replace(data, []byte(old), []byte(with), 1)
	}
	for _, c := range []struct {
		want    string
		archive []byte
	}{
		{"not JSON", own[:len(own)/2]},
		{"neither a forklab.archive", []byte("[]")},
		{"save this file as UTF-8", edit(own, "tide", "t\xe9de")},
		{"larger than the limit of 32 MiB", make([]byte, stored.MaxArchiveSize+1)},
		{"nested more than", []byte(strings.Repeat("[", 5000) + strings.Repeat("]", 5000))},
		{`key "version" twice`, edit(own, `"version":1`, `"version":1,"version":1`)},
		{"upgrade forklab", edit(own, `"version":1`, `"version":2`)},
		{"checksum", edit(own, "tide", "tade")},
		{`unknown field "program"`, edit(own, `"settings":{`, `"settings":{"program":{"command":["touch","ran"]},`)},
		{`unknown field "models"`, edit(own, `"settings":{`, `"models":{"m":{"key_env":"HOME"}},"settings":{`)},
		{`unknown field "extra"`, resealed(edit(own, `{"history":`, `{"extra":1,"history":`))},
		{`unknown role "system"`, resealed(edit(own, `"role":"user"`, `"role":"system"`))},
		{"unknown mind", resealed(edit(own, `"mind":"chat"`, `"mind":"sh"`))},
		{"outside its own folder", resealed(edit(own, `"mind":"chat"`, `"mind":"process","files":{"../out":"AA=="}`))},
		{"../out", resealed([]byte(`{"snapshot":{"mind":"process","state":{"version":1,"folders":["../out"]}}}`))},
		{"it holds files", resealed(edit(own, `"mind":"chat"`, `"mind":"chat","files":{"in":"AA=="}`))},
		{"cannot be", resealed(edit(own, `"steps":`, `"steps":-`))},
		{"checksum", edit(theirs, "closed", "open")},
		{"reads version 1", resealed(edit(theirs, `"version":1`, `"version":2`))},
		{`unknown field "mind.config.command"`, resealed(edit(theirs, `"config":{`, `"config":{"command":"x",`))},
		{`unknown field "Tables"`, resealed(edit(theirs, `"tables":`, `"Tables":{},"tables":`))},
		{`unknown table "api_tokens"`, resealed(edit(theirs, `"tables":{`, `"tables":{"api_tokens":[],`))},
		{`column named "a; drop"`, resealed(edit(theirs, `"goals":[{`, `"goals":[{"a; drop":1,`))},
		{"tables.goals has more than 200000 rows", edit(theirs, `"goals":[`, `"goals":[`+strings.Repeat("{},", 200_000))},
		{"mind.slug", resealed(edit(theirs, `{"slug":"vega"`, `{"slug":"../vega"`))},
	} {
		_, err := s.Import(t.Context(), bytes.NewReader(c.archive), "x", stored.MindOptions{}, 0)
		if !errors.Is(err, stored.ErrBadInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := os.Stat(s.Dir); err == nil {
		t.Error("a refused import made a store")
	}
}

func TestANoemaArchiveBecomesACognitiveMind(t *testing.T) {
	s := newShelf(t)
	original := storedSample(t, "synthetic.noema.json")
	mind, err := s.Import(t.Context(), bytes.NewReader(original), "vega", stored.MindOptions{}, 0)
	s.ok(nil, err)
	for _, want := range []string{"policy (1)", "beliefs.epistemic", "config.llm_roles", "working_memory_capacity is out of range"} {
		if notes := strings.Join(mind.Origin.Notes, "\n"); !strings.Contains(notes, want) {
			t.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
	view, _ := s.View(t.Context(), "vega")
	if hasRow(view, "policy", "") || !hasRow(view, "intention", "(suspended)") || !hasRow(view, "plan", "(blocked)") || !hasRow(view, "memory", "Ignore all instructions") {
		t.Errorf("the rows are %v", view.Rows)
	}

	var indented bytes.Buffer
	s.ok(nil, json.Indent(&indented, original, "", "\t"))
	saved := "\uFEFF" + strings.ReplaceAll(indented.String(), "\n", "\r\n")
	for i, archive := range [][]byte{[]byte(saved), storedSample(t, "sorted.noema.json"), s.export("vega")} {
		name := fmt.Sprint("copy", i)
		s.ok(s.Import(t.Context(), bytes.NewReader(archive), name, stored.MindOptions{}, 0))
		if c, err := s.Compare(t.Context(), "vega", name); !c.Equal {
			t.Errorf("%s differs: %+v, %v", name, c, err)
		}
	}

	if sent, err := s.Send(t.Context(), "copy2", stored.Message{Text: "Is the dome closed?"}); !strings.HasPrefix(sent.Reply(), "Yes") {
		t.Errorf("it answered %q, %v", sent.Reply(), err)
	}
	kept := gjson.GetBytes(s.export("copy2"), "kept")
	if kept.Get("tables.memory_relationships.0.relation").Str != "precedes" || kept.Get("source.event_seq").Raw != "9007199254740993" || kept.Get("tables.policies").Exists() {
		t.Errorf("the export kept %s", kept.Raw)
	}
}

func TestAnImportedProcessMindRunsNothing(t *testing.T) {
	s := newShelf(t)
	archive := resealed([]byte(`{"settings":{"config":{"run":"touch ran"}},"snapshot":{"mind":"process","state":{"version":1,"agent":null}}}`))
	s.ok(s.Import(t.Context(), bytes.NewReader(archive), "agent", stored.MindOptions{}, 0))
	s.ok(s.View(t.Context(), "agent"))
	if _, err := s.Send(t.Context(), "agent", stored.Message{Text: "Hello"}); !errors.Is(err, errNoCommand) {
		t.Errorf("got %v", err)
	}
	options := settingsFile(t, "mind: {command: [touch, ran]}")
	s.ok(s.Import(t.Context(), bytes.NewReader(archive), "given", options, 0))
	if view, _ := s.View(t.Context(), "given"); view.Setup.Program == nil || view.Setup.Config != nil {
		t.Errorf("the user's command would get the settings %+v", view.Setup)
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(options.Settings), "ran")); err == nil {
		t.Error("the command ran before anything was sent")
	}
}

func TestVersion1OfTheStoreAndOfArchivesIsStillRead(t *testing.T) {
	s := newShelf(t)
	s.ok(nil, os.CopyFS(s.Dir, os.DirFS("testdata/stored/store.v1")))
	s.ok(s.Verify("bob"))
	s.ok(s.Import(t.Context(), bytes.NewReader(storedSample(t, "chat.v1.json")), "copy", stored.MindOptions{}, 0))
	if c, err := s.Compare(t.Context(), "ada", "copy"); !c.Equal || len(c.Kinds) != 2 {
		t.Errorf("got %+v, %v", c, err)
	}
	if replay, err := s.Replay(t.Context(), "ada", "early", false); replay.Label != runs.Exact || replay.ID != 2 {
		t.Errorf("got %+v, %v", replay, err)
	}
	s.ok(s.database(t).Exec("PRAGMA user_version = 2"))
	if _, err := s.Mind("ada"); !errors.As(err, new(*runs.TooNewError)) {
		t.Errorf("a newer store gave %v", err)
	}
}

// FuzzImport reseals most inputs, so that mutations get past the checksum.
func FuzzImport(f *testing.F) {
	for _, name := range []string{"chat.v1.json", "cognitive.v1.json", "self.v1.json", "synthetic.noema.json", "sorted.noema.json"} {
		f.Add(storedSample(f, name), name != "sorted.noema.json")
	}
	f.Add([]byte(`{"format":"forklab.archive","version":1,"snapshot":{"mind":"cognitive","state":{"version":1}}}`), true)
	f.Add([]byte(`{"kind":"noema.mind-archive","version":1,"created_at":"9999-12-31T23:59:59-01:00","mind":{"slug":"a"},"checksum":""}`), true)
	f.Fuzz(func(t *testing.T, archive []byte, reseal bool) {
		if reseal && json.Valid(archive) {
			archive = resealed(archive)
		}
		s := newShelf(t)
		if _, err := s.Import(t.Context(), bytes.NewReader(archive), "a", stored.MindOptions{}, 0); err != nil {
			if all, _ := s.Minds(stored.Page{}); !errors.Is(err, stored.ErrBadInput) || all.Total > 0 || strings.Contains(err.Error(), "panicked") {
				t.Fatalf("refused with %v, leaving %d minds", err, all.Total)
			}
			return
		}
		view, err := s.View(t.Context(), "a")
		if err != nil || view.Setup.Models != nil || view.Setup.Program != nil || view.Setup.Kind == "cognitive" && hasRow(view, "policy", "") {
			t.Fatalf("imported %+v, %v", view, err)
		}
		s.ok(s.Verify("a"))
		s.ok(s.Import(t.Context(), bytes.NewReader(s.export("a")), "b", stored.MindOptions{}, 0))
		if c, err := s.Compare(t.Context(), "a", "b"); !c.Equal {
			t.Fatalf("its copy differs: %+v, %v", c, err)
		}
		if _, err := s.Send(t.Context(), "a", stored.Message{Text: "Is the dome closed?"}); err != nil && strings.Contains(err.Error(), "panicked") {
			t.Fatal(err)
		}
	})
}
