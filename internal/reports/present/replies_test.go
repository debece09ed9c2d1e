package present

import (
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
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
	if got := row.sentence(3); got != "They differ by more than noise (text distance 0.21, noise 0.21, excess 0.003, p = 0.016)." {
		t.Errorf("got %s", got)
	}
}

func TestTheJudgesAndTheUsersRepliesAreNotTheVariants(t *testing.T) {
	s := &summary{
		Usage:      []usageRow{{Variant: "a", Phase: rundata.Main, Truncated: 4}, {Variant: "b", Phase: rundata.Main, Truncated: 3}},
		bystanders: []bystanderRow{{"a", "user", 5, 3, 0, 0, new(1.0)}, {"b", "user", 5, 3, 0, 0, new(1.5)}, {"b", "judge", 2, 0, 0, 0, nil}},
	}
	var d document
	s.describeBystanders(&d)
	s.describeReplies(&d)
	const want = "The variants' tokens, cost and calls include the judge (2 calls in all, cost unknown) and the simulated user (10 calls in all, cost $2.50).\n" +
		"! Incomplete replies: a (1 truncated, 0 empty, 0 refused), the simulated user (6 truncated, 0 empty, 0 refused).\n"
	if got := plainText(d, false); got != want {
		t.Errorf("got %q", got)
	}
}

func TestRoundingKeepsADifferenceAndAVerdict(t *testing.T) {
	for _, c := range [][2]string{
		{pointsInterval(new(-0.00037), new(0.00037)), "-0.04 to +0.04"},
		{pointsInterval(new(-0.000018), new(0.0006)), "-0.002 to +0.1"},
		{points(new(-1e-17)), "0.0"},
		{pValue(new(0.0503)), "0.051"},
		{pValue(new(0.05)), "0.050"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestTrialsThatTheRunHasAreNotAskedFor(t *testing.T) {
	row := divergenceRow{Facet: "text", Distance: new(0.25), TrialsNeeded: new(2)}
	if got := row.sentence(2); got != "Too few trials finished on both sides to tell this from noise (text distance 0.25)." {
		t.Errorf("got %s", got)
	}
}

func TestSpendingIsALowerBoundWhileCallsAreUnaccountedFor(t *testing.T) {
	for _, c := range []struct {
		status string
		lost   bool
		want   string
	}{
		{runs.Done, false, "3 live calls, $2.00 spent.\n"},
		{runs.Done, true, "3 live calls, at least $2.00 spent.\n"},
		{runs.Running, false, "At least 3 live calls, at least $2.00 spent.\n"},
	} {
		s := &summary{Totals: runs.Totals{LiveCalls: 3, Spent: 2}, run: &runs.Run{Manifest: runs.Manifest{Status: c.status}}, lostAnswers: c.lost}
		var d document
		if s.describeRun(&d); plainText(d, false) != c.want {
			t.Errorf("got %q, want %q", plainText(d, false), c.want)
		}
	}
}
