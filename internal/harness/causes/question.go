package causes

import "github.com/forklab/forklab/runs"

// Question asks what decides whether one case passes. Every field may be left out.
type Question struct {
	// Variant is by default the first that is not Against.
	Variant string
	// Case is by default the first that fails, or with Against the first whose outcomes differ.
	Case string
	// Against names a variant. The search is then among the settings that differ from it, not among stimuli.
	Against string
	// Calls is auto, live or recorded.
	Calls string
	Jobs  int
	// Trials decide each candidate by majority, and FreshTrials confirm what is found.
	Trials, FreshTrials     int
	MaxCandidates, MaxCalls int
	// Reuse and Offer are as for a run.
	Reuse *runs.Run
	Offer func(earlier *runs.Run, answers int)
	// Announce is called before anything runs.
	Announce func(Budget)
}
