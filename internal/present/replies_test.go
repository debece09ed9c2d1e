package present

import (
	"testing"

	"github.com/forklab/forklab/internal/rundata"
)

func TestRepliesThatAreMissingAreCountedApart(t *testing.T) {
	s := &summary{
		Usage:  []usageRow{{Variant: "a", Phase: rundata.Main, Truncated: 1, Empty: 2, Refused: 3}, {Variant: "b", Phase: rundata.Main}, {Variant: "c", Phase: rundata.Main}},
		Silent: []silentRow{{Variant: "a", Empty: 2}, {Variant: "b", Empty: 4, Unsettled: 1}},
	}
	var d document
	s.describeReplies(&d)
	const want = "! The mind did not settle within its limit: b (1 step).\n" +
		"! Incomplete replies: a (1 truncated, 2 empty, 3 refused), b (0 truncated, 4 empty, 0 refused).\n"
	if got := plainText(d, false); got != want {
		t.Errorf("got %q", got)
	}
}

func TestRoundingLeavesAnIntervalOpen(t *testing.T) {
	if got := interval(new(0.99996), new(1.0)) + " " + interval(new(0.0), new(0.00004)); got != "99.9–100.0% 0.0–0.1%" {
		t.Errorf("got %s", got)
	}
}

func TestAGapThatRoundingHidesIsSpelledOut(t *testing.T) {
	row := divergenceRow{Facet: "text", Distance: new(0.2131), Noise: new(0.21), Excess: new(0.0031), P: new(0.016), PHolm: new(0.016)}
	if got := row.sentence(); got != "They differ by more than noise (text distance 0.21, noise 0.21, excess 0.003, p = 0.016)." {
		t.Errorf("got %s", got)
	}
}
