package rundata

import "cmp"

// Score returns the weighted mean of a fork's expectations, and whether all passed.
// The mean is nil where none has any weight, and both are where there are none.
func Score(expectations []Expectation) (score *float64, passed *bool) {
	if len(expectations) == 0 {
		return nil, nil
	}
	var total, weights float64
	all := true
	for _, e := range expectations {
		weight := *cmp.Or(e.Weight, new(1.0))
		total += weight * e.Score
		weights += weight
		all = all && e.Passed
	}
	if weights == 0 {
		return nil, &all
	}
	return new(total / weights), &all
}
