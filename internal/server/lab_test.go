package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

const (
	token = "test-token"
	study = `hypothesis: Shouting helps.
models: models.yaml
llm_roles: {default: echo}
cases: [{id: tide, text: "the tide turns <b>at</b> six"}, {id: wind, text: "WIND"}, {id: a/b, text: "fog at noon"}]
stimuli:
  - say: "1"
  - id: probe
    say: "{{text}}"
    expect: [{matches: "^[^a-z]+$"}]
variants: {quiet: {}, loud: {llm_roles: {default: upper}}}
trials: 2
`
)

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "answer-query" {
		os.Exit(m.Run())
	}
	if err := AnswerQuery(context.Background(), os.Stdin, os.Stdout); err != nil {
		os.Exit(1)
	}
}

// testLab is a server on a folder of its own, with a mock model.
type testLab struct {
	*Server
	t    *testing.T
	url  string
	mock *mockmodel.Server
	// open lets the mock answer a message that says "hold".
	open chan struct{}

	schemas  *jsonschema.Compiler
	answered map[string]bool
}

func newLab(t *testing.T) *testLab {
	t.Helper()
	l := &testLab{t: t, open: make(chan struct{}), answered: map[string]bool{}}
	l.mock = mockmodel.Say(func(r mockmodel.Request) string {
		if r.LastText() == "hold" {
			select {
			case <-l.open:
			case <-t.Context().Done():
			}
		}
		switch r.Body.Get("model").Str {
		case "upper":
			return strings.ToUpper(r.LastText())
		case "promiser":
			return `{"reply": "I will.", "changes": [{"op": "create", "id": "log", "text": "Keep the log."}]}`
		}
		return r.LastText()
	})
	t.Cleanup(l.mock.Close)
	self, err := os.Executable()
	l.check(err)
	root := t.TempDir()
	lab := harness.Lab{Store: runs.Store{Dir: filepath.Join(root, ".forklab")}}
	l.Server, err = New(t.Context(), Config{Lab: lab, Root: root, Token: token, QueryCommand: []string{self, "answer-query"}, QueryTime: 5 * time.Minute})
	l.check(err)
	t.Cleanup(l.Close)
	web := httptest.NewServer(l.Server)
	t.Cleanup(web.Close)
	l.url = web.URL
	l.writeStudy(l.Root)

	description, _ := l.openAPI(nil)
	data, _ := json.Marshal(description)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	l.check(err)
	l.schemas = jsonschema.NewCompiler()
	l.check(l.schemas.AddResource("openapi.json", document))
	return l
}

func (l *testLab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *testLab) writeStudy(dir string) {
	model := func(id string) string {
		return fmt.Sprintf("%s: {base_url: %q, model: %[1]s, price: {input: 1, output: %[3]d}}\n", id, l.mock.URL+"/v1", len(id)*len(id))
	}
	for name, content := range map[string]string{
		"models.yaml": model("echo") + model("upper") + model("promiser"), "study.yaml": study,
		"slow.yaml": "models: models.yaml\nllm_roles: {default: echo}\ncases: [{text: go}, {text: hold}]\nstimuli: [{say: '{{text}}'}]\n",
		"self.yaml": "mind: chat\nself: {profile: {name: keeper}}\n",
	} {
		l.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

// run runs a scenario as the command line would, beside the server.
func (l *testLab) run(path string) *runs.Run {
	l.t.Helper()
	scenario, err := l.Lab.Load(path)
	l.check(err)
	run, err := l.Lab.Run(l.t.Context(), scenario, harness.Options{})
	l.check(err)
	return run
}

func (l *testLab) request(method, path, body string) *http.Request {
	r, err := http.NewRequest(method, l.url+apiPrefix+path, strings.NewReader(body))
	l.check(err)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

// send holds the response to the status wanted, and both bodies to the OpenAPI document.
func (l *testLab) send(status int, r *http.Request) gjson.Result {
	l.t.Helper()
	response, err := http.DefaultClient.Do(r)
	l.check(err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	l.check(err)
	if response.StatusCode != status {
		l.t.Fatalf("%s %s: status %d, want %d: %s", r.Method, r.URL.Path, response.StatusCode, status, body)
	}
	if _, pattern := l.api.Handler(r); pattern != "/" && response.Header.Get("Content-Type") == "application/json" {
		operation := "openapi.json#/paths/" + strings.ReplaceAll(strings.Fields(pattern)[1], "/", "~1") + "/" + strings.ToLower(r.Method)
		outcome := "default"
		if status < 300 {
			outcome = fmt.Sprint(status)
			if sent, _ := r.GetBody(); r.ContentLength > 0 {
				l.validate(operation+"/requestBody", sent)
			}
		}
		l.validate(operation+"/responses/"+outcome, bytes.NewReader(body))
	}
	if _, pattern := l.api.Handler(r); status < 300 {
		l.answered[pattern] = true
	}
	return gjson.Result{Type: gjson.JSON, Raw: string(body)}
}

func (l *testLab) validate(place string, body io.Reader) {
	l.t.Helper()
	schema, err := l.schemas.Compile(place + "/content/application~1json/schema")
	l.check(err)
	value, err := jsonschema.UnmarshalJSON(body)
	l.check(err)
	l.check(schema.Validate(value))
}

func (l *testLab) get(status int, path string) gjson.Result {
	l.t.Helper()
	return l.send(status, l.request(http.MethodGet, path, ""))
}

func (l *testLab) post(status int, path, body string) gjson.Result {
	l.t.Helper()
	return l.send(status, l.request(http.MethodPost, path, body))
}

// want compares part of a response, named as package gjson does.
func (l *testLab) want(response gjson.Result, path, want string) {
	l.t.Helper()
	if got := response.Get(path).String(); got != want {
		l.t.Errorf("%s is %s, want %s, in %.600s", path, got, want, response.Raw)
	}
}

func (l *testLab) wantError(response gjson.Result, part string) {
	l.t.Helper()
	if got := response.Get("error").Str; !strings.Contains(got, part) {
		l.t.Errorf("the error is %q, want it to say %q", got, part)
	}
}

// await polls a run until part of it has a value, and returns the run's route.
func (l *testLab) await(run gjson.Result, path, want string) string {
	l.t.Helper()
	address := "/experiments/" + run.Get("id").Str
	for deadline := time.Now().Add(2 * time.Minute); run.Get(path).String() != want; run = l.get(200, address) {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			l.t.Fatalf("%s never became %s: %s", path, want, run.Raw)
		}
	}
	return address
}
