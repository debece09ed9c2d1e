package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/forklab/forklab/internal/testing/workload"
)

const (
	shortTalk, longTalk          = 200, 2000
	scriptSteps, counterfactuals = 200, 50
)

type ownFigures struct {
	bare, live, check, tenfold timing
	slowBare, slow, refused    timing
	shortTalk, longTalk        talk
	agents                     []agentFigures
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
	f.refused = refusing.live()
	if !skipped("agents") {
		f.agents = []agentFigures{b.measureAgents("openai"), b.measureAgents("anthropic")}
	}
	if skipped("scale") {
		return f
	}

	large := b.newStudy(&workload.Mock{}, 10**cases, *jobs)
	f.tenfold = large.live()
	large.close()

	f.shortTalk = b.conversation(shortTalk)
	f.longTalk = b.conversation(longTalk)
	f.paid, f.unshared = b.counterfactuals()
	return f
}

// talk is what one conversation takes.
type talk struct {
	runBytes, recordingBytes float64
	check                    timing
}

func (b *bench) conversation(turns int) talk {
	s := b.newSite(&workload.Mock{})
	defer s.close()
	s.write("talk.yaml", workload.Talk(s.url, turns))
	s.time(turns, *forklab, "record", "talk.yaml")
	t := talk{runBytes: s.size(".forklab"), recordingBytes: s.size("talk.recording.jsonl")}
	t.check = medianOf(func() timing { return s.time(0, *forklab, "check", "talk.yaml") })
	return t
}

// counterfactuals each omit one of the script's last steps. The run must pay for
// the whole script once, and for each of them only what follows its gap.
func (b *bench) counterfactuals() (paid, unshared int) {
	s := b.newSite(&workload.Mock{})
	defer s.close()
	scenario, least := workload.Talk(s.url, scriptSteps)+"variants:\n  whole: {}\n", scriptSteps
	for step := scriptSteps - counterfactuals + 1; step <= scriptSteps; step++ {
		scenario += fmt.Sprintf("  without-%d: {omit: [s%[1]d]}\n", step)
		least += scriptSteps - step
	}
	s.write("gaps.yaml", scenario)
	s.time(least, *forklab, "run", "gaps.yaml")
	return int(s.Answered.Load()), scriptSteps + counterfactuals*(scriptSteps-1)
}
