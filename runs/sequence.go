package runs

// Sequence is how far a run has got that stops once its comparisons are decided.
type Sequence struct {
	// Margin is the difference in score, from 0 to 1, within which variants are equivalent.
	Margin float64 `json:"margin,omitempty"`
	// Cases counts all that there were to take.
	Cases int `json:"cases"`
	// Variants are in the plan's order, so the first is the baseline.
	Variants []Standing `json:"variants"`
}

// Standing is one variant's part of a Sequence.
type Standing struct {
	Variant string `json:"variant"`
	// Released counts its forks: the first so many of each case × each trial, in the order of the run's cases.
	Released int `json:"released"`
	// Last is the place in the random order at which they end. It is empty if they are all.
	Last string `json:"last,omitempty"`
	// Lo and Hi bound its score less the baseline's, as of the last whole round.
	Lo *float64 `json:"lo,omitempty"`
	Hi *float64 `json:"hi,omitempty"`
	// Verdict is better, worse or equivalent, and empty until it is decided.
	Verdict string `json:"verdict,omitempty"`
}
