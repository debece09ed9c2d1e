package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/testing/workload"
)

const (
	shortTalk, longTalk          = 100, 1000
	scriptSteps, counterfactuals = 200, 50
)

type ownFigures struct {
	bare, live, check, tenfold timing
	slowBare, slow, refused    timing
	// runGrowth and recordingGrowth are the disk of the long conversation over that of the short one.
	runGrowth, recordingGrowth float64
	// paid is the calls that the counterfactuals took, and unshared what they would take one by one.
	paid, unshared int
}

// study is a site with the standard workload.
type study struct {
	*site
	cases, jobs int
}

func (b *bench) newStudy(mock *workload.Mock, cases, jobs int) study {
	s := study{b.newSite(mock), cases, jobs}
	_, err := workload.WriteStudy(s.dir, s.url, cases)
	b.fail(err)
	return s
}

func (s study) calls() int { return s.cases * len(workload.Models) }

func (s study) bare() timing {
	self, err := os.Executable()
	s.fail(err)
	return s.time(s.calls(), self, "-bare", s.url, "-cases", strconv.Itoa(s.cases), "-jobs", strconv.Itoa(s.jobs))
}

func (s study) forklab(calls int, args ...string) timing {
	return s.time(calls, append(append([]string{*forklab}, args...), "study.yaml", "--jobs", strconv.Itoa(s.jobs))...)
}

func (s study) live() timing {
	return s.forklab(s.calls(), "run", "--calls", "live", "--min-pass", "1")
}

func (b *bench) measureForklab() (f ownFigures) {
	instant := b.newStudy(&workload.Mock{}, *cases, *jobs)
	defer instant.close()
	instant.forklab(instant.calls(), "record")
	// The three take turns, so that a change in the machine's load falls on all alike.
	var bare, live, check []timing
	for range max(*rounds, 1) {
		bare, live, check = append(bare, instant.bare()), append(live, instant.live()), append(check, instant.forklab(0, "check"))
	}
	f.bare, f.live, f.check = median(bare), median(live), median(check)

	slow := b.newStudy(&workload.Mock{Latency: slowLatency}, slowCases, slowJobs)
	defer slow.close()
	bare, live = nil, nil
	for range max(*rounds, 1) {
		bare, live = append(bare, slow.bare()), append(live, slow.live())
	}
	f.slowBare, f.slow = median(bare), median(live)
	refusing := b.newStudy(&workload.Mock{Latency: slowLatency, RefuseEvery: refuseEvery}, slowCases, slowJobs)
	defer refusing.close()
	if f.refused = refusing.live(); skipped("scale") {
		return f
	}

	large := b.newStudy(&workload.Mock{}, 10**cases, *jobs)
	f.tenfold = large.live()
	large.close()

	shortRun, shortRecording := b.conversation(shortTalk)
	longRun, longRecording := b.conversation(longTalk)
	f.runGrowth, f.recordingGrowth = longRun/shortRun, longRecording/shortRecording
	f.paid, f.unshared = b.counterfactuals()
	return f
}

func (s *site) script(steps int) string {
	var script strings.Builder
	fmt.Fprintf(&script, "models: {m: {base_url: %q, model: m}}\nstimuli:\n", s.url)
	for step := 1; step <= steps; step++ {
		fmt.Fprintf(&script, "  - {id: s%d, say: %q}\n", step, workload.Question(step))
	}
	return script.String()
}

func (b *bench) conversation(turns int) (runBytes, recordingBytes float64) {
	s := b.newSite(&workload.Mock{})
	defer s.close()
	s.write("talk.yaml", s.script(turns))
	s.time(turns, *forklab, "record", "talk.yaml")
	return s.size(".forklab"), s.size("talk.recording.jsonl")
}

// counterfactuals each omit one of the script's last steps. The run must pay for
// the whole script once, and for each of them only what follows its gap.
func (b *bench) counterfactuals() (paid, unshared int) {
	s := b.newSite(&workload.Mock{})
	defer s.close()
	scenario, least := s.script(scriptSteps)+"variants:\n  whole: {}\n", scriptSteps
	for step := scriptSteps - counterfactuals + 1; step <= scriptSteps; step++ {
		scenario += fmt.Sprintf("  without-%d: {omit: [s%[1]d]}\n", step)
		least += scriptSteps - step
	}
	s.write("gaps.yaml", scenario)
	s.time(least, *forklab, "run", "gaps.yaml")
	return int(s.Answered.Load()), scriptSteps + counterfactuals*(scriptSteps-1)
}
