package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/forklab/forklab/internal/testing/workload"
	"github.com/forklab/forklab/scenarios"
)

const (
	millionCases         = 500_000
	vastCases, vastCalls = 1000, 5
	stoppedForks         = 2_000_000
	exitUnfinished       = 3
)

type scaleFigures struct {
	// stopped is the whole of a run that meets its cap, and interrupted the time from Ctrl-C on.
	stopped, interrupted timing
	stoppedBytes         float64
	million, report      timing
}

func (b *bench) measureScale() (f scaleFigures) {
	if skipped("scale") {
		return f
	}
	capped := b.newStudy(&workload.Mock{}, vastCases, *jobs)
	defer capped.close()
	scenario, err := os.ReadFile(filepath.Join(capped.dir, "study.yaml"))
	b.fail(err)
	capped.write("study.yaml", fmt.Sprintf("%slimits: {calls: %d}\n", scenario, vastCalls))
	f.stopped = capped.stop(stoppedForks, false)
	f.stoppedBytes = capped.size(".forklab")
	if answered := capped.Answered.Load(); answered != vastCalls {
		b.fail(fmt.Errorf("under a cap of %d calls, the mock answered %d", vastCalls, answered))
	}

	largest := b.newStudy(&workload.Mock{Latency: slowLatency}, vastCases, *jobs)
	defer largest.close()
	f.interrupted = largest.stop(scenarios.MaxForks, true)
	if skipped("million") {
		return f
	}

	million := b.newStudy(&workload.Mock{}, millionCases, *jobs)
	defer million.close()
	const limit = time.Hour
	f.million = million.timeWithin(limit, million.calls(), *forklab, "run", "study.yaml", "--jobs", strconv.Itoa(*jobs))
	f.report = million.timeWithin(limit, 0, *forklab, "report")
	if f.million.cutOff || f.report.cutOff {
		b.fail(fmt.Errorf("a million forks did not finish within %s", limit))
	}
	return f
}

// stop runs a plan that will not finish, and counts only if the report has all of it in its denominator.
func (s study) stop(forks int, interrupt bool) timing {
	if s.err != nil {
		return timing{}
	}
	var output bytes.Buffer
	process := exec.Command(*forklab, "run", "study.yaml", "--jobs", strconv.Itoa(s.jobs), "--trials", strconv.Itoa(forks/s.calls()))
	process.Dir = s.dir
	process.Env = s.env
	process.Stdout = &output
	process.Stderr = &output
	started := time.Now()
	if err := process.Start(); err != nil {
		s.fail(err)
		return timing{}
	}
	watchdog := time.AfterFunc(patience, func() { _ = process.Process.Kill() })
	defer watchdog.Stop()
	if interrupt {
		for s.Answered.Load() < int64(10*s.jobs) && time.Since(started) < time.Minute {
			time.Sleep(10 * time.Millisecond)
		}
		started = time.Now()
		s.fail(process.Process.Signal(os.Interrupt))
	}
	err := process.Wait()
	t := timing{seconds: time.Since(started).Seconds(), peakMiB: float64(process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	if process.ProcessState.ExitCode() != exitUnfinished || !bytes.Contains(output.Bytes(), fmt.Appendf(nil, " of %d forks finished", forks)) {
		s.fail(fmt.Errorf("a plan of %d forks did not end as a stopped run: %w\n%s", forks, err, &output))
	}
	log.Printf("%6.2f s %4.0f MiB %6d calls  a stopped plan of %d forks", t.seconds, t.peakMiB, s.Answered.Load(), forks)
	return t
}

func printScale(f scaleFigures) {
	if skipped("scale") {
		return
	}
	fmt.Println()
	row("Measure", "Result", "Target", "Met")
	row("---", "---:", "---:", "---")
	atMost := func(measure, format string, value, target float64) {
		row(measure, fmt.Sprintf(format, value), "≤ "+fmt.Sprintf(format, target), map[bool]string{true: "yes", false: "**no**"}[value <= target])
	}
	atMost("Time of two million planned forks, stopped after 5 calls", "%.1f s", f.stopped.seconds, 2)
	atMost("Its peak memory", "%.0f MiB", f.stopped.peakMiB, 200)
	row("Its folder", fmt.Sprintf("%.2f MB", f.stoppedBytes/1e6), "", "")
	atMost("Time from Ctrl-C to the end of the report, with 100 million planned forks", "%.1f s", f.interrupted.seconds, 2)
	if skipped("million") {
		return
	}
	atMost("Peak memory of `run` at a million forks, with its report", "%.0f MiB", f.million.peakMiB, 300)
	atMost("Peak memory of `report` at a million forks", "%.0f MiB", f.report.peakMiB, 300)
}
