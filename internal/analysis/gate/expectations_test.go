package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
)

// scriptFrom reads steps between bars, with a letter for the digest of each expectation.
func scriptFrom(text string) *script {
	fork := &rundata.Fork{}
	for i, digests := range strings.Split(text, "|") {
		fork.Steps = append(fork.Steps, rundata.Step{Step: i + 1, StimulusID: fmt.Sprint("step-", i+1), Digest: "ran"})
		for _, digest := range digests {
			fork.Expectations = append(fork.Expectations, rundata.Expectation{Step: i + 1, Kind: "word", Digest: string(digest)})
		}
	}
	return scriptOf(fork)
}

func TestExpectationsFindTheirCounterparts(t *testing.T) {
	for now, want := range map[string][]string{
		"a|cb":   nil,
		"|a|bc":  nil,
		"xa|bc":  {Added},
		"a|b":    {Removed},
		"a|bx":   {Changed},
		"ab|c":   {Moved},
		"b|ac":   {Moved, Moved},
		"x|a|bc": {Added},
	} {
		var got []string
		for _, p := range pairExpectations(scriptFrom("a|bc"), scriptFrom(now)) {
			if p.how != "" {
				got = append(got, p.how)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("a|bc to %s: got %v, want %v", now, got, want)
		}
	}
}
