package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/forklab/forklab/internal/testing/workload"
)

const agentForks, agentCalls = 32, 32 * workload.AgentCalls

// agentFigures are for forks of an agent on a model of one API. All but crowded run one fork at a time.
type agentFigures struct {
	api                        string
	bare, live, check, crowded timing
}

func (b *bench) measureAgents(api string) agentFigures {
	s := b.newSite(&workload.Mock{ForAgents: true})
	defer s.close()
	self, err := os.Executable()
	s.fail(err)
	s.write("agent.yaml", workload.AgentStudy(s.server.URL, api, []string{self, "-agent"}, agentForks))
	s.time(agentCalls, *forklab, "record", "agent.yaml")
	const alone = `for task in $(seq "$2"); do OPENAI_BASE_URL=$1 "$0" -agent "Task $task" || exit; done`
	run := func(jobs int) timing {
		return s.time(agentCalls, *forklab, "run", "agent.yaml", "--calls", "live", "--jobs", strconv.Itoa(jobs))
	}
	var bare, live, check []timing
	for range max(*rounds, 1) {
		bare = append(bare, s.time(agentCalls, "sh", "-c", alone, self, s.url, strconv.Itoa(agentForks)))
		live = append(live, run(1))
		check = append(check, s.time(0, *forklab, "check", "agent.yaml", "--jobs", "1"))
	}
	return agentFigures{api, median(bare), median(live), median(check), run(agentForks)}
}

func printAgents(all []agentFigures) {
	if all == nil {
		return
	}
	perCall := func(seconds float64) string { return fmt.Sprintf("%.2f ms", 1000*seconds/agentCalls) }
	fmt.Println()
	row("The agent's model", "A call alone", "Added live", "Added by `check`", "Live time over that alone", "Memory for each call in flight")
	row("---", "---:", "---:", "---:", "---:", "---:")
	for _, f := range all {
		row(f.api, perCall(f.bare.seconds), perCall(f.live.seconds-f.bare.seconds), perCall(f.check.seconds-f.bare.seconds),
			fmt.Sprintf("%.1f", f.live.seconds/f.bare.seconds), fmt.Sprintf("%.1f MiB", (f.crowded.peakMiB-f.live.peakMiB)/(agentForks-1)))
	}
}
