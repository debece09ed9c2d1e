package process_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

type fault struct{ order, failure, message string }

// runFaults puts each order in a column of its own case, with a sound case after each.
func (s *study) runFaults(scenario, column, sound string, faults []fault) {
	s.Helper()
	var cases []object
	for i, f := range faults {
		cases = append(cases, object{"id": fmt.Sprint(i), column: f.order}, object{"id": fmt.Sprint("sound", i), column: sound})
	}
	table, err := json.Marshal(cases)
	s.must(err)
	s.write("cases.json", string(table))
	r := s.run(scenario + "\ncases: cases.json")
	for i, f := range faults {
		s.wantFailure(r.forks[fmt.Sprint("default/", i)], runs.Error, f.failure, f.message)
	}
	s.want("forks done", r.Totals.Done, len(faults))
}

func failingModel() *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.LastText() == "outage" || r.LastText() == "blip" && r.Number == 1 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		mockmodel.Reply(w, r, r.LastText())
	})
}

func TestAFaultFailsItsOwnForkByName(t *testing.T) {
	newStudy(t, failingModel()).runFaults(puppetMind+loneModel+`stimuli: [{say: "{{order}}"}, {restart: true}]`, "order", "pid", []fault{
		{"crash Traceback|KeyError: 'x'", "crashed", "exited with code 7 before it answered `step`: KeyError: 'x'"},
		{"crash TypeError: no|    at main|Node.js v20", "crashed", ": TypeError: no"},
		{"print debugging", "protocol_error", `wrote "debugging" to standard output`},
		{`print {"level": "info"}`, "protocol_error", "print to standard error instead"},
		{`print {"id": 99, "result": {}}`, "protocol_error", "with the id 99"},
		{`print {"id": 2, "result": {"measures": {"a": NaN}}}`, "protocol_error", "NaN or Infinity"},
		{`print {"id": 2, "error": {"code": 1, "message": "no such tool"}}`, "raised", "no such tool"},
		{"flood out", "flooded", "64 MiB to standard output"},
		{"flood err", "flooded", "64 MiB to standard error"},
		{`result "text"`, "protocol_error", "it is a JSON string, and must be an object"},
		{`result {"replay": "a"}`, "protocol_error", `unknown field "replay"`},
		{`result {"reply": 4}`, "protocol_error", "reply is a JSON number, and must be text"},
		{`result {}`, "protocol_error", "no `reply`"},
		{`result {"reply": "", "events": [{}]}`, "protocol_error", "no `type`"},
		{`result {"reply": "", "state": [{"text": "a"}]}`, "protocol_error", "`kind` or `key`"},
		{"ask outage", "backend_failed", "500"},
		{"keyless hello", "protocol_error", "throwaway key"},
	})
}

func TestARetriedCallIsNoFailure(t *testing.T) {
	s := newStudy(t, failingModel())
	fork := s.run(puppetMind + loneModel + "stimuli: [{say: retry blip}]").only()
	s.want("ending", fork.Status+" "+lastReply(fork), "done blip")
}

func TestAHangIsEnded(t *testing.T) {
	s := newStudy(t, nil)
	s.wantFailure(s.run("mind: {command: $PUPPET, timeout: 100ms}\nstimuli: [{say: hang}]").only(), runs.Error, "hung", "nor called a model for 100ms")
	s.wantFailure(s.run(puppetMind+"limits: {duration: 100ms}\nstimuli: [{say: hang}]").only(), runs.Error, "timeout", "limits.duration")
}

func TestAProcessThatDiesBetweenForksFailsNeither(t *testing.T) {
	s := newStudy(t, nil)
	s.want("done", s.run(puppetMind+"cases: [{id: a}, {id: b}]\nstimuli: [{say: keep doom}]").Totals.Done, 2)
}

func TestAMissingProgramOrPackageStopsForksWithTheMend(t *testing.T) {
	s := newStudy(t, nil)
	stopped := func(command, message string) {
		t.Helper()
		s.wantFailure(s.run("mind: {command: "+command+"}\nstimuli: [{say: hello}]").only(), runs.Stopped, "not_installed", message)
	}
	stopped("[no-such-interpreter, agent.py]", "needs no-such-interpreter, which is not on PATH")
	stopped("[./agent]", "needs ./agent")
	testenv.Python(t)
	stopped("[python3, -c, import no_such.thing]", `needs the Python module "no_such"`)
	testenv.Program(t, "node")
	s.write("agent.mjs", `import "no-such-thing";`)
	stopped("[node, agent.mjs]", `needs the Node package "no-such-thing"`)
}

func runUntilKilled() {
	lab := harness.Lab{Store: runs.Store{Dir: "store"}}
	if scenario, err := lab.Load("s.yaml"); err == nil {
		_, _ = lab.Run(context.Background(), scenario, harness.Options{})
	}
}

func (s *study) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("never happened: " + what)
		}
	}
}

// spawned waits for the puppet to name itself and its child.
func (s *study) spawned() (pids []string) {
	s.eventually("the puppet spawns", func() bool {
		data, _ := os.ReadFile(filepath.Join(s.dir, "pids"))
		pids = strings.Fields(string(data))
		return len(pids) == 2
	})
	return pids
}

func (s *study) wantGone(pids []string) {
	for _, pid := range pids {
		s.eventually("the process "+pid+" ends", func() bool {
			// A zombie has ended too, though a container may have nobody to collect it.
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
				return strings.Contains(string(stat), ") Z ")
			}
			return exec.Command("/bin/sh", "-c", "kill -0 "+pid).Run() != nil
		})
	}
}

func TestNoChildOutlivesTheRun(t *testing.T) {
	for name, last := range map[string]string{"finished": "pid", "crashed": "crash"} {
		t.Run(name, func(t *testing.T) {
			s := newStudy(t, nil)
			s.run(puppetMind + "stimuli: [{say: spawn}, {say: " + last + "}]")
			s.wantGone(s.spawned())
		})
	}
	t.Run("killed", func(t *testing.T) {
		s := newStudy(t, nil)
		s.write("s.yaml", puppetMind+"stimuli: [{say: spawn}, {say: hang}]")
		self, err := os.Executable()
		s.must(err)
		forklab := exec.CommandContext(t.Context(), self, "as-forklab")
		forklab.Dir, forklab.Env = s.dir, append(os.Environ(), "TMPDIR="+s.dir)
		s.must(forklab.Start())
		pids := s.spawned()
		s.must(forklab.Process.Kill())
		_ = forklab.Wait()
		s.wantGone(pids)
	})
}
