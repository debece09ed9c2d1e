package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/runs/stored"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	l := newLab(t)
	for _, op := range l.routes() {
		for _, header := range []string{"", "Bearer ", "Bearer wrong", token, "Bearer " + token + "x"} {
			r := l.request(op.method, pathParam.ReplaceAllString(op.path, "x"), "")
			r.Header.Set("Authorization", header)
			l.send(401, r)
		}
	}
	if strings.Contains(string(l.shell), token) {
		t.Error("the page, which needs no token, holds it")
	}
	if _, err := New(t.Context(), Config{Root: l.Root}); err == nil {
		t.Error("a server started without a token")
	}
}

// Every request here goes to the test's own server: only its headers name another.
func TestOtherOriginsAndHostsAreRefused(t *testing.T) {
	l := newLab(t)
	l.Hosts = []string{"lab.example"}
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", l.url, 200}, {"Origin", "http://other.example", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403},
		{"Sec-Fetch-Site", "same-origin", 200}, {"Sec-Fetch-Site", "same-site", 403}, {"Sec-Fetch-Site", "cross-site", 403},
		{"Host", "localhost:1", 200}, {"Host", "[::1]:1", 200}, {"Host", "LAB.example", 200},
		{"Host", "other.example", 403}, {"Host", "localhost.other.example", 403}, {"Host", "192.0.2.1", 403},
	} {
		r := l.request(http.MethodGet, "/minds", "")
		if r.Header.Set(c.header, c.value); c.header == "Host" {
			r.Host = c.value
		}
		l.send(c.status, r)
	}
	everywhere := Server{Config: Config{Hosts: []string{"", "::"}}}
	if !everywhere.answersTo("192.0.2.1") || everywhere.answersTo("other.example") || everywhere.answersTo("") {
		t.Error("a server on every address should answer to any address, and to no other name")
	}
}

func TestOnlyScenariosUnderTheFolderRun(t *testing.T) {
	l, outside := newLab(t), t.TempDir()
	l.writeStudy(outside)
	scenario := filepath.Join(outside, "study.yaml")
	relative, err := filepath.Rel(l.Root, scenario)
	l.check(err)
	l.check(os.Symlink(scenario, filepath.Join(l.Root, "link.yaml")))
	l.check(os.Symlink(outside, filepath.Join(l.Root, "linked")))
	for _, path := range []string{scenario, relative, "link.yaml", "linked/study.yaml", "", ".", "missing.yaml"} {
		l.post(403, "/experiments", fmt.Sprintf(`{"scenario": %q}`, path))
		if path != "" {
			l.post(403, "/minds", fmt.Sprintf(`{"name": "m", "settings": %q}`, path))
			l.post(403, "/snapshots/s/fork", fmt.Sprintf(`{"name": "m", "models": %q}`, path))
		}
	}
	l.want(l.get(200, "/scenarios"), "items.#.path", `["models.yaml","self.yaml","slow.yaml","study.yaml"]`)
	if calls := len(l.mock.Requests()); calls > 0 {
		t.Errorf("refused scenarios made %d calls", calls)
	}

	// A run from elsewhere can be read, but not run again.
	run := "/experiments/" + l.run(scenario).ID
	l.want(l.get(200, run), "runnable", "false")
	for _, verb := range []string{"resume", "replay", "branch", "snapshots"} {
		l.post(403, run+"/"+verb, "")
	}
	l.wantError(l.get(200, run+"/export").Get("subjects.items.0"), "not from a scenario under")
	l.get(404, "/experiments/..%2Fruns%2F"+filepath.Base(run))

	// Nor can a mind whose command is from elsewhere.
	store := l.Lab.Stored()
	_, err = store.Create(t.Context(), "plain", stored.MindOptions{})
	l.check(err)
	_, frozen, err := store.LoadMind("plain")
	l.check(err)
	frozen.Setup = stored.Setup{Kind: "process", Program: []byte(`{"name": "process", "command": ["false"]}`), Dir: outside}
	_, err = store.Begin("agent", stored.Origin{How: stored.Created}, frozen, time.Now())
	l.check(err)
	l.post(201, "/minds/agent/snapshots", `{"name": "s"}`)
	l.post(403, "/minds/agent/stimuli", `{"text": "hi"}`)
	l.post(403, "/minds/agent/replays", "")
	l.post(403, "/snapshots/s/fork", `{"name": "m"}`)
}

func TestOnlyToolsFromUnderTheFolderRun(t *testing.T) {
	l := newLab(t)
	for dir, status := range map[string]int{l.Root: 200, t.TempDir(): 403} {
		tools := filepath.Join(dir, "tools.yaml")
		l.check(os.WriteFile(tools, []byte("shop: {command: ['false']}"), 0o644))
		scenario := fmt.Sprintf("{models: models.yaml, tools: %q, mind: {command: ['false']}, stimuli: [say: Hi.]}", tools)
		l.check(os.WriteFile(filepath.Join(l.Root, "tooled.yaml"), []byte(scenario), 0o644))
		l.get(status, "/scenarios/plan?path=tooled.yaml")
		if status == 403 {
			l.post(403, "/experiments", `{"scenario": "tooled.yaml"}`)
		}
	}
}

func TestSQLOnlyReadsTheResults(t *testing.T) {
	l := newLab(t)
	l.run(filepath.Join(l.Root, "study.yaml"))
	query := func(status int, sql string) string {
		t.Helper()
		return l.post(status, "/query", fmt.Sprintf(`{"sql": %q}`, sql)).Raw
	}
	written := filepath.Join(l.Root, "written.csv")
	for sql, want := range map[string]string{
		"FROM read_text('" + filepath.Join(l.Root, "study.yaml") + "')": "disabled",
		"FROM glob('" + l.Root + "/*')":                                 "disabled",
		"COPY forks TO '" + written + "'":                               "SELECT",
		"SET enable_external_access = true":                             "SELECT",
		"DELETE FROM forks":                                             "SELECT",
		"FROM forks; FROM steps":                                        "one SELECT",
		"SELECT repeat('x', 17000000)":                                  "larger than 16 MiB",
	} {
		if got := query(400, sql); !strings.Contains(got, want) {
			t.Errorf("%s: the answer is %.300s, want it to say %q", sql, got, want)
		}
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a query wrote a file")
	}
	// One string is past the limit, which DuckDB alone would let through.
	if runtime.GOOS == "linux" {
		if got := query(400, "SELECT length(repeat('x', 3000000000 + trial)) FROM forks WHERE case_id = 'wind' AND variant = 'loud' AND trial = 1"); !strings.Contains(strings.ToLower(got), "memory") {
			t.Errorf("a query past the memory limit gave %.300s", got)
		}
	}
	l.QueryTime = 500 * time.Millisecond
	if got := query(400, "SELECT sum(hash(n)) FROM range(1000000000000000) r(n)"); !strings.Contains(got, "past the limit of 500ms") {
		t.Errorf("an endless query gave %.300s", got)
	}
}

func TestRequestSizesAreCapped(t *testing.T) {
	l := newLab(t)
	for path, size := range map[string]int{"/query": maxBodyBytes, "/minds/import-archive?name=m": stored.MaxArchiveSize} {
		for _, length := range []int64{int64(size) + 1, -1} {
			r := l.request(http.MethodPost, path, strings.Repeat(" ", size+1))
			r.ContentLength = length
			// The server may close the connection before a client has sent it all, so this asks the handler.
			response := httptest.NewRecorder()
			if l.ServeHTTP(response, r); response.Code != http.StatusRequestEntityTooLarge {
				t.Errorf("%s with the stated length %d: status %d", path, length, response.Code)
			}
		}
	}
}
