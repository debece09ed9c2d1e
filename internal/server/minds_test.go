package server

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func (l *testLab) writeFiles(files map[string]string) {
	l.t.Helper()
	for name, content := range files {
		l.check(os.WriteFile(filepath.Join(l.Root, name), []byte(content), 0o644))
	}
}

// tell sends as the command line would, beside the server.
func (l *testLab) tell(mind, kind, text string) {
	l.t.Helper()
	_, err := l.Lab.Stored().Send(l.t.Context(), mind, stored.Message{Kind: kind, Text: text})
	l.check(err)
}

func (l *testLab) damage(statement string) {
	l.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(l.Lab.Store.Dir, "minds.sqlite"))
	l.check(err)
	_, err = db.Exec(statement)
	l.check(err)
	l.check(db.Close())
}

func gzipped(t *testing.T, data []byte) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write(data); err != nil || writer.Close() != nil {
		t.Fatal("packing failed:", err)
	}
	return packed.String()
}

func TestDamageLeavesTheRestListed(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"a", "b", "c"} {
		l.post(201, "/minds", `{"name": "`+name+`"}`)
		l.post(201, "/minds/"+name+"/snapshots", `{"name": "of-`+name+`"}`)
	}
	l.damage("UPDATE minds SET head = 'lost' WHERE name = 'a'; UPDATE snapshots SET body = '{' WHERE name = 'of-b'")
	l.want(l.get(200, "/minds?offset=1"), "[total,items.#.name,unreadable]",
		`[2,["c"],["the mind \"a\" cannot be read: commit 0 of the mind \"a\" is broken: it is not the commit that the head names"]]`)
	l.want(l.get(200, "/snapshots"), "[items.#.name,unreadable.#]", `[["of-a","of-c"],1]`)
}

func TestOnlyFilesThatServeAreOffered(t *testing.T) {
	l := newLab(t)
	l.writeFiles(map[string]string{
		"cases.yaml": "[{text: hi}]", "compose.yaml": "services: {db: {image: postgres}}", "rules.yaml": "mind: cognitive",
		"ablated.yaml": "{mind: cognitive, ablations: [affect]}", "heir.yaml": "{mind: cognitive, snapshot: start}", "undecided.yaml": "models: models.yaml",
	})
	l.post(201, "/minds", `{"name": "ada"}`)
	l.post(201, "/minds/ada/snapshots", `{"name": "start"}`)
	for query, settings := range map[string]string{
		"how=create":              `["heir.yaml","rules.yaml","self.yaml","slow.yaml","study.yaml","undecided.yaml"]`,
		"how=import":              `["ablated.yaml","rules.yaml","self.yaml","slow.yaml","study.yaml","undecided.yaml"]`,
		"how=fork&snapshot=start": `["ablated.yaml","rules.yaml","slow.yaml","study.yaml","undecided.yaml"]`,
	} {
		files := l.get(200, "/mind-files?"+query)
		l.want(files, "settings.#.path", settings)
		l.want(files, "models", `[{"path":"models.yaml","models":["echo","promiser","upper"]}]`)
	}
	l.wantError(l.get(400, "/mind-files?how=clone"), "create, import or fork")
	l.wantError(l.post(400, "/minds", `{"name": "m", "kind": "chat"}`), "needs a model; choose a models file")
	l.wantError(l.post(400, "/minds", `{"name": "m", "models": "models.yaml"}`), "choose the model for every role")
}

func TestNoMendOfAStoredMindNamesAFlag(t *testing.T) {
	inHarness, _ := filepath.Glob("../../harness/stored*.go")
	inStore, _ := filepath.Glob("../runs/stored/*.go")
	advice, found := regexp.MustCompile(`"[^"\n]* --[a-z][^"\n]*"`), 0
	for _, path := range append(inHarness, inStore...) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// Only the command line writes out a fork's folder.
		if strings.HasSuffix(path, "_test.go") || filepath.Base(path) == "stored_folder.go" {
			continue
		}
		for _, text := range advice.FindAllString(string(source), -1) {
			found++
			if advice.MatchString(withoutFlags.Replace(text)) {
				t.Errorf("%s: withoutFlags has no words for %s", path, text)
			}
		}
	}
	if found == 0 {
		t.Error("no mend was found, so this looks in the wrong files")
	}
}

func TestPackedArchivesImport(t *testing.T) {
	l := newLab(t)
	l.post(201, "/minds", `{"name": "ada"}`)
	l.tell("ada", "say", "The dome is closed.")
	packed := gzipped(t, []byte(l.get(200, "/minds/ada/export").Raw))
	_, err := l.Lab.Stored().Import(t.Context(), bytes.NewBufferString(packed), "copy", stored.MindOptions{}, 0)
	l.check(err)
	l.want(l.get(200, "/minds/ada/compare/copy"), "equal", "true")
	for body, want := range map[string]string{
		packed[:len(packed)/2]: "cut short or damaged",
		"PK\x03\x04":           "it is a zip archive",
		`{"format": "other"}`:  "make one with a mind's Export button",
		gzipped(t, make([]byte, stored.MaxArchiveSize+1)): "unpacked, it is larger than the limit of 32 MiB",
	} {
		l.wantError(l.post(400, "/minds/import-archive?name=bad", body), want)
	}
}

func TestAMessageCarriesTheGrantOfAWake(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	model := mockmodel.Say(func(r mockmodel.Request) string {
		if strings.Contains(r.LastText(), "wake") {
			return `{"reply": "Awake.", "changes": [{"op": "create", "id": "log", "text": "Keep the log."}]}`
		}
		return `{"reply": "Later.", "changes": [], "wake_after": 1}`
	})
	defer model.Close()
	l.writeFiles(map[string]string{"rin.yaml": fmt.Sprintf("{models: {main: {base_url: %q, model: m}}, self: {wakes: true}}", model.URL+"/v1")})
	l.post(201, "/minds", `{"name": "rin", "settings": "rin.yaml"}`)
	l.tell("rin", "say", "Hi.")
	time.Sleep(1100 * time.Millisecond) // The wake falls due by the real clock. A longer pause changes nothing.
	l.wantError(l.post(422, "/minds/rin/stimuli", `{"text": "Well?", "key": "k"}`), "its due wake")
	sent := l.post(201, "/minds/rin/stimuli", `{"text": "Well?", "key": "k", "for_wake": true, "allow": "create: {log: Keep the log.}"}`)
	l.want(sent, "steps.#.reply", `["Awake.","Later."]`)
}

func TestASendTakesItsGrant(t *testing.T) {
	l := newLab(t)
	l.writeFiles(map[string]string{"rin.yaml": "{mind: cognitive, self: {profile: {name: Rin}}}"})
	l.post(201, "/minds", `{"name": "rin", "settings": "rin.yaml"}`)
	l.tell("rin", "observe", "It rains.")
	const promise = `{"text": "Promise.", "key": "once", "allow": "create: {log: Keep the log.}"}`
	l.want(l.post(201, "/minds/rin/stimuli", promise), "[seq,repeated]", "[2,false]")
	l.want(l.post(201, "/minds/rin/stimuli", promise), "[seq,repeated]", "[2,true]")
	l.want(l.get(200, "/minds/rin/receipts"), "items.#.[seq,in.seq]", "[[1,2],[0,0]]")
	l.wantError(l.post(400, "/minds/rin/stimuli", `{"text": "Drop it.", "allow": "settle: {dome: closed}"}`), "dome")
	l.wantError(l.post(400, "/minds/rin/stimuli", `{"text": "Hi.", "allow": "{"}`), "the grant")
	l.wantError(l.post(400, "/minds/rin/stimuli", `{"text": "Hi.", "allow": "{}", "grant": {}}`), "exclude each other")
}
