package present

import (
	"testing"

	"github.com/forklab/forklab/runs"
)

func TestOnlyAVariantThatBeatsEveryOtherIsBest(t *testing.T) {
	tested := func(a, b, verdict string) comparisonRow {
		return comparisonRow{A: a, B: b, Metric: "score", Verdict: verdict, PHolm: new(0.5)}
	}
	whole := scoreRow{Variant: "c", Planned: 10, Scored: 10, Mean: new(0.7)}
	patchy := func(mean, atMost float64) scoreRow {
		return scoreRow{Variant: "c", Planned: 10, Scored: 5, Errored: 5, Mean: &mean, AtMost: &atMost}
	}
	const best, highest = "Best by score: b (90.0%), which is better than each of the other 2.\n", "Highest score: b (90.0%). "
	for _, c := range []struct {
		third   scoreRow
		against comparisonRow
		want    string
	}{
		{whole, tested("b", "c", "worse"), best},
		{whole, tested("b", "c", inconclusive), highest + "Tied with it, in that the test does not find them worse: c. It is better than 1 other.\n"},
		{whole, tested("b", "c", ""), highest + "Not tested against it: c. It is better than 1 other.\n"},
		{whole, tested("a", "c", "worse"), highest + "Not tested against it: c. It is better than 1 other.\n"},
		{patchy(0, 0.5), tested("b", "c", "worse"), best},
		{patchy(0.8, 0.9), tested("b", "c", "worse"), highest + "It is better than 1 other. Not ranked, for unfinished forks: c (5/10 scored).\n"},
		{patchy(1, 1), tested("b", "c", "better"), highest + "It is better than 1 other. Not ranked, for unfinished forks: c (5/10 scored).\n"},
	} {
		rows := []scoreRow{{Variant: "a", Planned: 10, Scored: 10, Mean: new(0.2)}, {Variant: "b", Planned: 10, Scored: 10, Mean: new(0.9)}, c.third}
		s := &summary{run: &runs.Run{}, Scores: rows, PassRates: rows, Comparisons: []comparisonRow{tested("a", "b", "better"), c.against}}
		s.Ranking = s.rank()
		var d document
		s.describeRanking(&d)
		if got := plainText(d, false); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
