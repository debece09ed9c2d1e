// Package blame searches for the call at which a failed fork was lost. It runs nothing itself.
package blame

import (
	"math"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/runs"
)

// Question names a failed fork. What it leaves out fits the first that failed.
type Question struct {
	Variant, Case string
	Trial         int
	Jobs          int
	// MaxCalls replaces the budget of live calls.
	MaxCalls int
	// Reuse is an earlier search's run. Offer, if set, is told of one whose answers are about to be paid for again.
	Reuse *runs.Run
	Offer func(earlier *runs.Run, answers int)
	// Announce, if set, is told the budget before anything is spent.
	Announce func(Budget)
	// BudgetOnly returns the finding with its budget, and searches nothing.
	BudgetOnly bool
	// Started, if set, is told the id of the search's run, and Progress the live calls so far.
	Started  func(id string)
	Progress func(runs.Totals)
}

// Budget is the most that a search may use.
type Budget struct {
	Trials      int `json:"trials"`
	FreshTrials int `json:"fresh_trials"`
	LiveCalls   int `json:"live_calls"`
}

// Why no call is to blame.
const (
	FailsFromStart = "fails_from_start"
	Spread         = "spread"
	// Noisy is a fall that fresh trials could neither confirm nor rule out, or a failure that does not repeat.
	Noisy = "too_noisy"
)

// Tally counts the trials of a branch at one call.
type Tally struct {
	Passed int `json:"passed"`
	Trials int `json:"trials"`
}

func (t Tally) rate() float64 { return float64(t.Passed) / float64(t.Trials) }

func (t Tally) interval() stats.Interval { return stats.Wilson(t.rate(), float64(t.Trials)) }

// Point is the chance of passing when a call is the first live one.
type Point struct {
	Call int `json:"call"`
	Tally
	Lo float64 `json:"lo"`
	Hi float64 `json:"hi"`
}

// Fall is measured on fresh trials alone, at a call and at the next.
type Fall struct {
	Call   int   `json:"call"`
	Before Tally `json:"before"`
	After  Tally `json:"after"`
	// Effect is the difference of the two rates, with Newcombe's 95% interval.
	Effect float64 `json:"effect"`
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
}

func newFall(call int, before, after Tally) Fall {
	fall := Fall{Call: call, Before: before, After: after, Lo: -1, Hi: 1}
	if before.Trials == 0 || after.Trials == 0 {
		return fall
	}
	a, b := before.interval(), after.interval()
	fall.Effect = before.rate() - after.rate()
	fall.Lo = fall.Effect - math.Hypot(before.rate()-a.Lo, b.Hi-after.rate())
	fall.Hi = fall.Effect + math.Hypot(a.Hi-before.rate(), after.rate()-b.Lo)
	return fall
}

// Finding is what a search came to.
type Finding struct {
	Scenario string `json:"scenario"`
	Variant  string `json:"variant"`
	Case     string `json:"case_id"`
	Trial    int    `json:"trial"`
	// Calls counts the failed fork's.
	Calls int `json:"calls"`
	// Conclusion is one of those of the package causes. Reason says why it blames no call, and Note why it stopped.
	Conclusion string `json:"conclusion"`
	Reason     string `json:"reason,omitempty"`
	Note       string `json:"note,omitempty"`
	// Call is nil unless one is blamed.
	Call *int `json:"call"`
	// Fall is the last one that was tried on fresh trials.
	Fall  *Fall   `json:"fall,omitempty"`
	Curve []Point `json:"curve"`
	// Lost is the fork's answer to the Call, and Saved one that went on to pass.
	Lost  string `json:"lost,omitempty"`
	Saved string `json:"saved,omitempty"`

	Budget Budget `json:"budget"`
	// Errors counts the trials that ended in one, and so count for nothing.
	Errors    int `json:"errors"`
	LiveCalls int `json:"live_calls"`
	// Spent is in dollars, for those of the calls that have a price.
	Spent float64 `json:"spent,omitempty"`
	// Run has the fork beside the fresh trials, and every answer that the search paid for.
	Run string `json:"run,omitempty"`
	// SourceRun has the failed fork.
	SourceRun string `json:"source_run,omitempty"`
}
