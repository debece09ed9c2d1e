package harness_test

import (
	"fmt"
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

// study is a folder with a store, and a mock server that its files call $URL.
type study struct {
	*testing.T
	harness.Lab
	dir    string
	server *mockmodel.Server
}

const loneModel = "models: {m: {base_url: $URL, model: id, retries: 0}}\n"

func newStudy(t *testing.T, server *mockmodel.Server) *study {
	t.Cleanup(server.Close)
	dir := t.TempDir()
	return &study{T: t, Lab: harness.Lab{Store: runs.Store{Dir: filepath.Join(dir, "store")}}, dir: dir, server: server}
}

// countingServer gives every request a different answer.
func countingServer() *mockmodel.Server {
	return mockmodel.Say(func(r mockmodel.Request) string { return strconv.Itoa(r.Number) })
}

func (s *study) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "$URL", strconv.Quote(s.server.URL+"/v1"))), 0o644); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s *study) load(scenario string) *scenarios.Scenario {
	s.Helper()
	loaded, err := s.Load(s.write("s.yaml", scenario))
	if err != nil {
		s.Fatal(err)
	}
	return loaded
}

// result is a run with its forks by "variant/case/trial".
type result struct {
	*runs.Run
	forks map[string]*rundata.Fork
}

func (s *study) collect(run *runs.Run, err error) result {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		s.Fatal(err)
	}
	defer journal.Close()
	r := result{run, map[string]*rundata.Fork{}}
	for _, id := range journal.Forks() {
		name := fmt.Sprintf("%s/%s/%d", id.Variant, id.Case, id.Trial)
		if id.Phase != rundata.Main {
			name = id.Phase
		}
		if r.forks[name], err = journal.Fork(id); err != nil {
			s.Fatal(err)
		}
	}
	return r
}

func (s *study) run(scenario string, options harness.Options) result {
	s.Helper()
	return s.collect(s.Lab.Run(s.Context(), s.load(scenario), options))
}

func (s *study) record(scenario string, options harness.Options) result {
	s.Helper()
	return s.collect(s.Record(s.Context(), s.load(scenario), options))
}

func (s *study) check(scenario string) result {
	s.Helper()
	return s.collect(s.Check(s.Context(), s.load(scenario), harness.Options{}))
}

func (s *study) want(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (s *study) wantUpstream(n int) {
	s.Helper()
	s.want("requests upstream", len(s.server.Requests()), n)
}

func (r result) only() *rundata.Fork { return r.forks["default/default/1"] }

func stepsOf(fork *rundata.Fork, field func(rundata.Step) string) string {
	var values []string
	for _, step := range fork.Steps {
		values = append(values, field(step))
	}
	return strings.Join(values, "|")
}

func repliesOf(fork *rundata.Fork) string {
	return stepsOf(fork, func(s rundata.Step) string { return s.Reply })
}

func labelsOf(fork *rundata.Fork) string {
	return stepsOf(fork, func(s rundata.Step) string { return s.Label })
}
