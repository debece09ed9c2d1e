package process_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const (
	puppetMind = "mind: {command: $PUPPET}\n"
	loneModel  = "models: {m: {base_url: $URL, model: id, retries: 0}}\n"
)

// study is a folder with a store. Its files call the puppet's command $PUPPET, and the mock $URL.
type study struct {
	*testing.T
	lab    harness.Lab
	dir    string
	server *mockmodel.Server
}

func newStudy(t *testing.T, server *mockmodel.Server) *study {
	if server == nil {
		server = mockmodel.Say(mockmodel.Request.LastText)
	}
	t.Cleanup(server.Close)
	dir := t.TempDir()
	return &study{t, harness.Lab{Store: runs.Store{Dir: filepath.Join(dir, "store")}}, dir, server}
}

func (s *study) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *study) write(name, text string) string {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	text = strings.NewReplacer("$PUPPET", "["+strconv.Quote(self)+", as-agent]", "$URL", strconv.Quote(s.server.URL+"/v1")).Replace(text)
	path := filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (s *study) load(scenario string) *scenarios.Scenario {
	s.Helper()
	loaded, err := s.lab.Load(s.write("s.yaml", scenario))
	s.must(err)
	return loaded
}

// result is a run with its forks by "variant/case", or "phase:variant/case" before the main phase.
type result struct {
	*runs.Run
	forks map[string]*rundata.Fork
}

func (r result) only() *rundata.Fork { return r.forks["default/default"] }

func (s *study) collect(run *runs.Run, err error) result {
	s.Helper()
	s.must(err)
	journal, err := rundata.OpenJournal(run)
	s.must(err)
	defer journal.Close()
	r := result{run, map[string]*rundata.Fork{}}
	for _, id := range journal.Forks() {
		r.forks[strings.TrimPrefix(id.Phase+":", "main:")+id.Variant+"/"+id.Case], err = journal.Fork(id)
		s.must(err)
	}
	return r
}

// run has one job, so that each fork gets the process of the one before.
func (s *study) run(scenario string) result {
	s.Helper()
	return s.collect(s.lab.Run(s.Context(), s.load(scenario), harness.Options{Jobs: 1}))
}

func (s *study) want(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (s *study) wantFailure(fork *rundata.Fork, status, failure, message string) {
	s.Helper()
	if fork.Status != status || fork.Failure != failure || !strings.Contains(fork.Error, message) || fork.Score != nil {
		s.Errorf("%s: got %s, %s, %q; want %s, %s, %q and no score", fork.Case, fork.Status, fork.Failure, fork.Error, status, failure, message)
	}
}

func lastReply(fork *rundata.Fork) string { return fork.Steps[len(fork.Steps)-1].Reply }
