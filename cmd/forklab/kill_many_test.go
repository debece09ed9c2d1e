package main

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

var killCount = flag.Int("kills", 12, "kill commands this many times in all, as scripts/kill.sh does")

const killJobs = 3

// victim is a command to kill, and how its user would go on.
type victim struct {
	prepare []string
	start   string
	// again follows a kill that has left a run behind. Without it, the command is repeated.
	again string
	// inFlight is the most calls that it makes at once.
	inFlight int
	// result must be that of a command which was left alone.
	result func(y *yard, stdout string) string
}

var victims = map[string]victim{
	"run":    {start: "run a.yaml b.yaml --jobs 3 --min-pass 0.9", again: "resume", inFlight: killJobs, result: (*yard).totals},
	"record": {start: "record a.yaml --jobs 3", again: "resume", inFlight: killJobs, result: (*yard).recording},
	"merge": {
		prepare: []string{"run long.yaml --shard 1/2 --store one", "run long.yaml --shard 2/2 --store two"},
		start:   "merge one/runs/* two/runs/* --min-pass 0.9", again: "resume", result: (*yard).totals,
	},
	"why": {
		start: "why b.yaml --jobs 3 --trials 1 --confirm 6 --format json", again: "why b.yaml --jobs 3 --trials 1 --confirm 6 --format json --reuse latest", inFlight: killJobs,
		result: func(_ *yard, stdout string) string { return gjson.Get(stdout, "[conclusion,causes]").Raw },
	},
	"proxy": {start: "proxy --recording calls.jsonl -- asking-program a b c d e f g h", inFlight: 1, result: (*yard).proxied},
	"mind send": {
		prepare: []string{"mind create m --models models.yaml"}, start: "mind send m Hello --key k", inFlight: 1,
		result: func(y *yard, stdout string) string {
			return fmt.Sprint(stdout, must(harness.Lab{Store: y.store()}.Stored().Verify("m")))
		},
	},
}

var yardFiles = map[string]string{
	"models.yaml": `m: {base_url: "${OPENAI_BASE_URL}", model: id, params: {max_tokens: 9}, price: {input: 1, output: 2}}`,
	"a.yaml":      "models: models.yaml\ntrials: 9\nstimuli: [{say: 'a {{trial}}'}, {say: more, expect: [{contains: more}]}]",
	"b.yaml":      "models: models.yaml\ntrials: 6\nstimuli: [{say: 'b {{trial}}'}, {say: poison}, {say: well, expect: [{not_contains: poison}]}]",
	"long.yaml":   "models: models.yaml\ntrials: 30\ncases: [{id: x}, {id: y}]\nstimuli: [{say: '{{id}} {{trial}}', expect: [{contains: x}]}]",
}

// yard is a folder to run commands in, with a model that answers with all that it was sent.
type yard struct {
	*testing.T
	dir    string
	server *mockmodel.Server
}

func newYard(t *testing.T) *yard {
	server := mockmodel.Say(func(r mockmodel.Request) string {
		time.Sleep(3 * time.Millisecond)
		return r.Body.Get(`messages.#(role=="user")#.content`).Raw
	})
	return &yard{T: t, dir: t.TempDir(), server: server}
}

func (y *yard) store() runs.Store { return runs.Store{Dir: filepath.Join(y.dir, ".forklab")} }

// forklab kills the command after a time, unless that is zero. The exit code is then -1.
func (y *yard) forklab(line string, killAfter time.Duration) (code int, stdout, stderr string) {
	command := exec.Command("sh", "-c", "exec forklab "+line)
	command.Dir = y.dir
	command.Env = append(os.Environ(), "OPENAI_BASE_URL="+y.server.URL+"/v1", "OPENAI_API_KEY=none", "FORKLAB_STORE=.forklab", "TMPDIR="+filepath.Join(y.dir, "tmp"))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var out, errOut bytes.Buffer
	command.Stdout = &out
	command.Stderr = &errOut
	if err := command.Start(); err != nil {
		y.Fatal(err)
	}
	if killAfter > 0 {
		defer time.AfterFunc(killAfter, func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }).Stop()
	}
	_ = command.Wait()
	return command.ProcessState.ExitCode(), out.String(), errOut.String()
}

func (y *yard) totals(string) (all string) {
	for run, err := range y.store().All() {
		if err != nil {
			y.Fatal(err)
		}
		totals := run.Totals
		totals.Spent = 0
		all += fmt.Sprintf("%s %s $%.9f %+v\n", run.Name, run.Status, run.Totals.Spent, totals)
	}
	return all
}

func (y *yard) recording(string) string {
	code, _, _ := y.forklab("check a.yaml --store tmp/check", 0)
	return fmt.Sprint(y.totals(""), code, y.files())
}

func (y *yard) proxied(stdout string) string {
	return fmt.Sprint(stdout, strings.Count(string(must(os.ReadFile(filepath.Join(y.dir, "calls.jsonl")))), `{"answer"`), y.files())
}

func (y *yard) files() (names []string) {
	for _, entry := range must(os.ReadDir(y.dir)) {
		names = append(names, entry.Name())
	}
	return names
}

// ordeal is what came of one command with its kills.
type ordeal struct {
	result   string
	took     time.Duration
	killed   []string
	repeated int
}

// endure runs a command to its end, killing it at each of some times in turn.
func (y *yard) endure(v victim, times []time.Duration) (o ordeal) {
	// asked has the attempt in which each request was last made, and lost how many of each attempt's were made again.
	asked := map[string]int{}
	lost := map[int]int{}
	seen := len(y.server.Requests())
	for attempt, after := range append(times, 0) {
		line := v.start
		if _, err := y.store().Find(""); err == nil && v.again != "" {
			line = v.again
		}
		started := time.Now()
		code, stdout, stderr := y.forklab(line, after)
		o.took = time.Since(started)
		for _, request := range y.server.Requests()[seen:] {
			if earlier, isRepeat := asked[request.Body.Raw]; isRepeat {
				lost[earlier]++
				o.repeated++
			}
			asked[request.Body.Raw] = attempt
			seen++
		}
		if code == -1 {
			o.killed = append(o.killed, strings.Fields(line)[0])
			continue
		}
		if code > 1 {
			y.Fatalf("after kills at %v, `%s` exits with %d: %s", times[:attempt], line, code, stderr)
		}
		o.result = fmt.Sprintf("exit %d, %d requests, %s", code, len(asked), v.result(y, stdout))
		break
	}
	// A request on its way at a kill may reach the server during the next attempt, so the bound is on the sum so far.
	sum := 0
	for attempt := range len(o.killed) + 1 {
		sum += lost[attempt]
		if sum > v.inFlight*min(attempt+1, len(o.killed)) {
			y.Errorf("after kills at %v, calls were repeated that were not in flight: %v", times, lost)
		}
	}
	return o
}

func TestKillsLoseNothingButTheCallsInFlight(t *testing.T) {
	t.Parallel()
	names := slices.Sorted(maps.Keys(victims))
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			v := victims[name]
			y := newYard(t)
			defer y.server.Close()
			y.lay(v)
			template := y.dir
			round := func(times []time.Duration) ordeal {
				y.dir = filepath.Join(t.TempDir(), "yard")
				defer func() { _ = os.RemoveAll(y.dir) }()
				if err := os.CopyFS(y.dir, os.DirFS(template)); err != nil {
					t.Fatal(err)
				}
				return y.endure(v, times)
			}
			unbroken := round(nil)
			span := unbroken.took
			random := rand.New(rand.NewPCG(uint64(i), 0))
			killed := map[string]int{}
			repeated := 0
			for left := (*killCount + i) / len(names); left > 0; {
				times := make([]time.Duration, min(left, 6))
				for k := range times {
					times[k] = 1 + time.Duration(random.Float64()*float64(span))
				}
				o := round(times)
				if o.result != unbroken.result {
					t.Errorf("killed at %v:\n%s\nleft alone:\n%s", times, o.result, unbroken.result)
				}
				if len(o.killed) == 0 {
					span = o.took
				}
				for _, command := range o.killed {
					killed[command]++
				}
				left -= len(o.killed)
				repeated += o.repeated
			}
			t.Logf("kills: %v; calls repeated: %d; each round came to: %.200q", killed, repeated, unbroken.result)
		})
	}
}

func (y *yard) lay(v victim) {
	if err := os.Mkdir(filepath.Join(y.dir, "tmp"), 0o755); err != nil {
		y.Fatal(err)
	}
	for name, text := range yardFiles {
		if err := os.WriteFile(filepath.Join(y.dir, name), []byte(text), 0o644); err != nil {
			y.Fatal(err)
		}
	}
	for _, line := range v.prepare {
		if code, _, stderr := y.forklab(line, 0); code != 0 {
			y.Fatalf("`%s` exits with %d: %s", line, code, stderr)
		}
	}
}
