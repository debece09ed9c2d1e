package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/forklab/forklab/internal/testing/workload"
)

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func rate(calls int, t timing) float64 { return float64(calls) / t.seconds }

func (t timing) String() string {
	if t.cutOff {
		return fmt.Sprintf("over %.0f s", t.seconds)
	}
	return fmt.Sprintf("%.2f s", t.seconds)
}

func printTables(own ownFigures, others []peerFigures) {
	calls, f := *cases*len(workload.Models), fmt.Sprintf
	row("Program", "Calls", "Live calls/s", "Replayed calls/s", "Peak memory", "Every tenth refused")
	row("---", "---:", "---:", "---:", "---:", "---:")
	row("bare Go client", f("%d", calls), f("%.0f", rate(calls, own.bare)), "", f("%.0f MiB", own.bare.peakMiB), "")
	peak := max(own.live.peakMiB, own.check.peakMiB)
	row("forklab", f("%d", calls), f("%.0f", rate(calls, own.live)), f("%.0f", rate(calls, own.check)), f("%.0f MiB", peak), own.refused.String())
	peerLive, peerCached, peerRefused := 0.0, 0.0, timing{seconds: math.Inf(1)}
	for _, p := range others {
		live, cached := rate(p.calls, p.live), rate(p.calls, p.cached)
		row(p.name, f("%d", p.calls), f("%.0f", live), f("%.0f", cached), f("%.0f MiB", max(p.live.peakMiB, p.cached.peakMiB)), p.refused.String())
		if peerLive, peerCached = max(peerLive, live), max(peerCached, cached); p.refused.seconds < peerRefused.seconds {
			peerRefused = p.refused
		}
	}

	printAgents(own.agents)

	fmt.Println()
	row("Measure", "Result", "Target", "Met")
	row("---", "---:", "---:", "---")
	verdict := map[bool]string{true: "yes", false: "**no**"}
	atLeast := func(measure, format string, value, target float64) {
		row(measure, f(format, value), "≥ "+f(format, target), verdict[value >= target])
	}
	atMost := func(measure, format string, value, target float64) {
		row(measure, f(format, value), "≤ "+f(format, target), verdict[value <= target])
	}
	atLeast("Live rate over the bare client's", "%.2f", own.bare.seconds/own.live.seconds, 0.5)
	atLeast("`check` rate over the bare client's live rate", "%.2f", own.bare.seconds/own.check.seconds, 1)
	if others != nil {
		atLeast("Live rate over the faster peer's", "%.0f", rate(calls, own.live)/peerLive, 50)
		atLeast("`check` rate over the faster peer's from its cache", "%.0f", rate(calls, own.check)/peerCached, 100)
		row("Time with every tenth request refused", own.refused.String(), "less than the peers'", verdict[own.refused.seconds < peerRefused.seconds])
	}
	atMost("Time at 100 ms a call over the bare client's", "%.2f", own.slow.seconds/own.slowBare.seconds, 1.05)
	atMost("Peak memory", "%.0f MiB", peak, 181)
	if skipped("scale") {
		return
	}
	atMost("Peak memory at ten times the cases", "%.0f MiB", own.tenfold.peakMiB, 400)
	atMost("Growth of time at ten times the cases", "%.1f", own.tenfold.seconds/own.live.seconds, 12)
	atMost("Growth of a run's disk at ten times the turns", "%.1f", own.longTalk.runBytes/own.shortTalk.runBytes, 12)
	atMost("Growth of a recording at ten times the turns", "%.1f", own.longTalk.recordingBytes/own.shortTalk.recordingBytes, 12)
	atMost("Growth of `check`'s time at ten times the turns", "%.1f", own.longTalk.check.seconds/own.shortTalk.check.seconds, 15)
	// The measurement itself fails on any other number of calls.
	row(f("Calls for a %d-step script and %d counterfactuals", scriptSteps, counterfactuals), f("%d, not %d", own.paid, own.unshared), "the prefix once", verdict[true])
}
