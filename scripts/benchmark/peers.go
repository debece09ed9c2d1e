package main

import (
	_ "embed"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/forklab/forklab/internal/testing/workload"
)

// refusedPatience is how long a peer gets, after its start-up, against the mock that refuses.
const refusedPatience = 25 * time.Second

//go:embed inspect_task.py
var inspectTask string

// peerFigures have the time of a run of one case subtracted, as the peer's start-up.
type peerFigures struct {
	name                  string
	calls                 int
	live, cached, refused timing
}

// peer prepares a study's folder, and returns the command that runs its cases.csv.
type peer func(s study, home string) []string

func promptfoo(s study, home string) []string {
	s.write("promptfooconfig.yaml", fmt.Sprintf(`prompts: ["{{question}}"]
providers:
  - {id: "openai:chat:a", config: {apiBaseUrl: %[1]q, apiKey: none}}
  - {id: "openai:chat:b", config: {apiBaseUrl: %[1]q, apiKey: none}}
defaultTest: {assert: [{type: contains, value: "{{answer}}"}]}
tests: file://cases.csv
`, s.url))
	s.env = append(s.env, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1")
	bin := filepath.Join(home, "node", "bin")
	return []string{filepath.Join(bin, "node"), filepath.Join(bin, "promptfoo"), "eval", "--no-table", "--no-progress-bar", "-j", strconv.Itoa(s.jobs)}
}

func inspect(s study, home string) []string {
	s.write("inspect_task.py", inspectTask)
	return []string{filepath.Join(home, "python", "bin", "python"), "inspect_task.py", s.url, strconv.Itoa(s.jobs)}
}

func (b *bench) measurePeers() (all []peerFigures) {
	if *peers == "" {
		return nil
	}
	interfaces, err := net.Interfaces()
	reachesOut := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	if b.fail(err); slices.ContainsFunc(interfaces, reachesOut) {
		b.fail(errors.New("the peers run only where there is no network but loopback; use scripts/benchmark.sh"))
	}
	if !skipped("promptfoo") {
		all = append(all, b.measurePeer("promptfoo", promptfoo))
	}
	if !skipped("Inspect") {
		all = append(all, b.measurePeer("Inspect", inspect))
	}
	return all
}

func (b *bench) measurePeer(name string, prepare peer) peerFigures {
	home, err := filepath.Abs(*peers)
	b.fail(err)
	start := func(mock *workload.Mock, cases, jobs int) (study, []string) {
		s := b.newStudy(mock, cases, jobs)
		return s, prepare(s, home)
	}
	// The first start reads the program from disk, and is not the one that counts.
	var startUp timing
	for range 2 {
		one, command := start(&workload.Mock{}, 1, *jobs)
		startUp = one.time(one.calls(), command...)
		one.close()
	}
	instant, command := start(&workload.Mock{}, max(*cases/10, 1), *jobs)
	defer instant.close()
	f := peerFigures{name: name, calls: instant.calls(), live: instant.time(instant.calls(), command...)}
	f.cached = instant.time(0, command...)

	refusing, command := start(&workload.Mock{Latency: slowLatency, RefuseEvery: refuseEvery}, slowCases, slowJobs)
	defer refusing.close()
	f.refused = refusing.timeWithin(refusedPatience+time.Duration(startUp.seconds*float64(time.Second)), refusing.calls(), command...)
	for _, t := range []*timing{&f.live, &f.cached, &f.refused} {
		if t.seconds -= startUp.seconds; t.seconds <= 0 {
			b.fail(fmt.Errorf("%s took no longer than its start-up, so it has no rate; use more cases", name))
		}
	}
	return f
}
