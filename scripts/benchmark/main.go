// Command benchmark measures forklab as a whole process beside a bare client,
// promptfoo and Inspect, and prints the tables of docs/performance.md.
// scripts/benchmark.sh builds it and runs it in a network namespace.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/testing/workload"
)

var (
	forklab = flag.String("forklab", "forklab", "the `program` to measure")
	peers   = flag.String("peers", "", "the `folder` that scripts/install-peers.sh filled; without it the peers are left out")
	cases   = flag.Int("cases", 10_000, "the number of cases, of which the peers take a tenth")
	rounds  = flag.Int("rounds", 5, "how often to take each of the short timings, of which the median counts")
	skip    = flag.String("skip", "", "the `parts` to leave out, with commas between: agents, scale, million, promptfoo, Inspect")
	bareURL = flag.String("bare", "", "be the bare client of this `URL`, and do nothing else")
	agent   = flag.String("agent", "", "be an agent with this `task`, and do nothing else")
	jobs    = flag.Int("jobs", 32, "calls in flight against the instant mock")
)

func main() {
	log.SetFlags(log.Ltime)
	if flag.Parse(); *bareURL != "" {
		if err := workload.Bare(*bareURL, *cases, *jobs); err != nil {
			log.Fatal(err)
		}
		return
	}
	if *agent != "" {
		if err := workload.Agent(http.DefaultClient, os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_KEY"), *agent); err != nil {
			log.Fatal(err)
		}
		return
	}
	dir, err := os.MkdirTemp("", "forklab-benchmark-")
	if err != nil {
		log.Fatal(err)
	}
	loadBefore := loadAverage()
	b := &bench{dir: dir}
	own, others := b.measureForklab(), b.measurePeers()
	scale := b.measureScale()
	if _ = os.RemoveAll(dir); b.err != nil {
		log.Fatal(b.err)
	}
	printTables(own, others)
	printScale(scale)
	fmt.Printf("\n%d cores, %s; load average %s before and %s after.\n", runtime.NumCPU(), runtime.Version(), loadBefore, loadAverage())
}

func skipped(part string) bool { return slices.Contains(strings.Split(*skip, ","), part) }

func loadAverage() string {
	data, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(data), " ")
	return lastMinute
}
