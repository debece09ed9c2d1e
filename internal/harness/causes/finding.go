package causes

import (
	"math"

	"github.com/forklab/forklab/internal/base/stats"
)

// The conclusions of a search.
const (
	// Confirmed causes held on fresh trials, and Unconfirmed ones could not be tried on any.
	Confirmed   = "confirmed"
	Unconfirmed = "unconfirmed"
	NoFlip      = "nothing_flips"
	TooNoisy    = "too_noisy"
	// Stopped is a search that ended early, with no cause found.
	Stopped = "stopped"
)

// Budget is the most that a search may use.
type Budget struct {
	// Factors are the stimuli or settings that can be changed.
	Factors     int `json:"factors"`
	Candidates  int `json:"candidates"`
	Trials      int `json:"trials"`
	FreshTrials int `json:"fresh_trials"`
	LiveCalls   int `json:"live_calls"`
}

// Cause is one stimulus or setting of a minimal set. Its figures are those of the whole set.
type Cause struct {
	Name string `json:"name"`
	// Text is what the stimulus says, or how the setting differs.
	Text string `json:"text"`
	// Set numbers the minimal sets from 1. Causes with the same number flip the outcome only together.
	Set int `json:"set"`
	// Effect is the pass rate with the set changed, less that without, over Trials paired trials.
	Effect float64 `json:"effect"`
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
	// P is McNemar's, times the number of sets.
	P      float64 `json:"p"`
	Trials int     `json:"trials"`
	// Passed and PassedChanged count the passes among those trials.
	Passed        int  `json:"passed"`
	PassedChanged int  `json:"passed_changed"`
	Confirmed     bool `json:"confirmed"`
}

// Finding is what a search came to.
type Finding struct {
	Scenario string `json:"scenario"`
	Variant  string `json:"variant"`
	Against  string `json:"against,omitempty"`
	Case     string `json:"case_id"`
	// Passed counts the passes among the Budget's trials of the case as it is.
	Passed     int    `json:"passed"`
	Conclusion string `json:"conclusion"`
	// Note says why the search or its confirmation fell short.
	Note   string  `json:"note,omitempty"`
	Causes []Cause `json:"causes"`
	// Rejected flipped the outcome in the search, but not reliably on fresh trials.
	Rejected []Cause `json:"rejected"`
	Budget   Budget  `json:"budget"`
	// Candidates were tried, and Failed counts those that ended in an error and so flipped nothing.
	Candidates int `json:"candidates"`
	Failed     int `json:"failed_candidates"`
	LiveCalls  int `json:"live_calls"`
	// Run has the variant beside each set, which is named `cause-N` there, and every answer that the search paid for.
	Run string `json:"run,omitempty"`
}

// Measure sets the figures from paired outcomes, as one of several sets. A nil
// outcome is a fork that did not finish, and its trial is left out.
func (c *Cause) Measure(original, changed []*bool, sets int) {
	pairs := stats.Paired{Sample: stats.Sample{Binary: true, Single: true}, Whole: true, Step: 1}
	for i := range original {
		if original[i] == nil || changed[i] == nil {
			continue
		}
		was, now := one(*original[i]), one(*changed[i])
		c.Trials, c.Passed, c.PassedChanged = c.Trials+1, c.Passed+was, c.PassedChanged+now
		pairs.Units++
		pairs.Wins += float64(max(now-was, 0))
		pairs.Losses += float64(max(was-now, 0))
		pairs.Add(float64(now-was), 1)
	}
	c.Lo, c.Hi, c.P = -1, 1, min(stats.SignTest(pairs.Wins, pairs.Losses)*float64(sets), 1)
	compared := pairs.Compare()
	if c.Trials > 0 {
		c.Effect = compared.Mean
	}
	if !math.IsNaN(compared.Lo) {
		c.Lo, c.Hi = compared.Lo, compared.Hi
	}
}

func one(ok bool) int {
	if ok {
		return 1
	}
	return 0
}
