package analysis

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/analysis/internal/reviewed"
	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

var full = flag.Bool("full", false, "draw 2,000 samples of EVOUNA, for the figures in docs/reviews.md")

// judged is a study in which people's verdicts are known too.
type judged struct {
	study
	person func(variant, c int) bool
}

func (j judged) review(id reviews.ID) reviews.Review {
	var c int
	_, _ = fmt.Sscan(id.Case, &c)
	variant := 0
	if id.Variant != j.variants[0] {
		variant = 1
	}
	return reviews.Review{ID: id, Passed: j.person(variant, c)}
}

// draw reviews the forks of a sample that keep accepts, by their place in it.
func (j judged) draw(t *testing.T, run *runs.Run, cases int, keep func(place int, id reviews.ID) bool) {
	t.Helper()
	sample, _, err := reviews.Draw(run, cases)
	check(t, err)
	var verdicts []reviews.Review
	for place, fork := range sample.Forks {
		if keep == nil || keep(place, fork.ID) {
			verdicts = append(verdicts, j.review(fork.ID))
		}
	}
	_, err = reviews.AddSheet(run, verdicts, false)
	check(t, err)
}

// choose reviews the first trial of the cases that keep accepts.
func (j judged) choose(t *testing.T, run *runs.Run, isPicked bool, keep func(c int) bool) {
	t.Helper()
	var verdicts []reviews.Review
	for c := range j.cases {
		for _, variant := range j.variants {
			if keep(c) {
				verdicts = append(verdicts, j.review(reviews.ID{Variant: variant, Case: fmt.Sprint(c), Trial: 1}))
			}
		}
	}
	_, err := reviews.AddSheet(run, verdicts, isPicked)
	check(t, err)
}

// harsh has a scorer that passes half of each variant. People agree on a, and pass three quarters of b.
var harsh = judged{
	study{variants: []string{"a", "b"}, cases: 400, trials: 1, fork: func(_, c, _ int) *rundata.Fork { return scored(bit(c%4 < 2)) }},
	func(variant, c int) bool { return c%4 < 2+variant },
}

func opened(t *testing.T, all ...*runs.Run) *DB {
	t.Helper()
	db, err := Open(t.Context(), all...)
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

func measured(t *testing.T, run *runs.Run) *reviewed.Result {
	t.Helper()
	results, err := rundata.OpenResults(run)
	check(t, err)
	defer results.Close()
	result, err := reviewed.Measure(run, results, pairsOf(run))
	check(t, err)
	return result
}

func TestReviewsCorrectScoresAndDifferences(t *testing.T) {
	t.Parallel()
	run, unreviewed := harsh.run(t), harsh.run(t)
	harsh.choose(t, run, false, func(c int) bool { return c < 80 })
	db := opened(t, unreviewed, run)
	want(t, db, "FROM review_agreement",
		row{"run": run.ID, "variant": "a", "metric": "score", "n": 80, "agreement": 1, "kappa": 1, "false_pass": 0, "false_fail": 0},
		row{"variant": "b", "n": 80, "agreement": 0.75, "kappa": 0.5, "false_pass": 0, "false_fail": 20})
	want(t, db, "SELECT *, lo < mean AND mean < hi AS holds FROM reviewed_scores",
		row{"variant": "a", "mean": 0.5, "scorer_mean": 0.5, "n": 80, "sampling": "own", "reason": nil, "holds": true},
		row{"variant": "b", "mean": 0.75, "scorer_mean": 0.5, "holds": true})
	want(t, db, "FROM reviewed_comparisons",
		row{"a": "a", "b": "b", "diff": 0.25, "scorer_diff": 0, "verdict": "better", "n": 80, "bias_gap": -0.25, "bias_p": 0, "agreement_gap": -0.25})
	want(t, db, "SELECT count(*) AS n, count(*) FILTER (sampled AND passed) AS passed FROM reviews", row{"n": 160, "passed": 100})
}

func TestReviewsOfARunThatStoppedEarlyGiveNoInterval(t *testing.T) {
	t.Parallel()
	run := harsh.run(t)
	harsh.choose(t, run, false, func(c int) bool { return c < 80 })
	run.Plan.Sequence = &runs.Sequence{Cases: 1000}
	db := opened(t, run)
	want(t, db, "FROM reviewed_scores WHERE variant = 'b'", row{"mean": 0.75, "lo": nil, "se": nil})
	want(t, db, "FROM reviewed_comparisons", row{"diff": 0.25, "lo": nil, "p_holm": nil, "verdict": "inconclusive", "bias_p": 0})
}

func TestOnlyARandomSampleCorrects(t *testing.T) {
	t.Parallel()
	failed := func(c int) bool { return c%4 >= 2 && c < 120 }
	some := func(c int) bool { return c >= 320 }
	for name, test := range map[string]struct {
		review func(*runs.Run)
		want   string
	}{
		"a drawn sample": {func(r *runs.Run) { harsh.draw(t, r, 50, nil) }, "drawn 50"},
		"its first half": {func(r *runs.Run) { harsh.draw(t, r, 50, func(i int, _ reviews.ID) bool { return i < 50 }) }, "drawn 25"},
		"one skipped":    {func(r *runs.Run) { harsh.draw(t, r, 400, func(i int, _ reviews.ID) bool { return i >= 2 }) }, "gaps 399"},
		"its failures alone": {func(r *runs.Run) {
			harsh.draw(t, r, 200, func(_ int, id reviews.ID) bool { return !harsh.review(id).Passed })
		}, "too unlike"},
		"failures alone":         {func(r *runs.Run) { harsh.choose(t, r, false, failed) }, "too unlike"},
		"declared picked":        {func(r *runs.Run) { harsh.choose(t, r, false, some); harsh.choose(t, r, true, some) }, "not chosen at random"},
		"a sample and failures":  {func(r *runs.Run) { harsh.draw(t, r, 50, nil); harsh.choose(t, r, false, failed) }, "drawn 50"},
		"one's own and failures": {func(r *runs.Run) { harsh.choose(t, r, false, some); harsh.choose(t, r, false, failed) }, "own 80"},
		"one's own with second looks": {func(r *runs.Run) {
			harsh.choose(t, r, false, some)
			harsh.choose(t, r, true, func(c int) bool { return some(c) && c%4 == 2 })
		}, "own 80"},
		"every fork": {func(r *runs.Run) { harsh.choose(t, r, true, func(int) bool { return true }) }, "all 400"},
		"one case":   {func(r *runs.Run) { harsh.draw(t, r, 1, nil) }, "fewer than two"},
		"forks that finished later": {func(r *runs.Run) {
			harsh.draw(t, r, 50, nil)
			path := filepath.Join(r.Dir, runformat.ReviewsFile)
			book, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, []byte(strings.Replace(string(book), `"among":800`, `"among":700`, 1)), 0o644))
		}, "drawn again"},
	} {
		run := harsh.run(t)
		test.review(run)
		result := measured(t, run)
		score := result.Scores[1]
		got := fmt.Sprint(score.Sample, " ", score.N, " ", score.Reason)
		isAbsent := orNull(score.Mean) == nil && orNull(result.Comparisons[0].Mean) == nil
		if !strings.Contains(got, test.want) || isAbsent != (score.Reason != "") || score.Size() == 0 {
			t.Errorf("%s: got %q and %+v, want %q", name, got, score, test.want)
		}
	}
}

func TestReviewsRespectTheDesign(t *testing.T) {
	t.Parallel()
	// Each cluster is all right or all wrong, so 100 reviews tell no more than four.
	clustered := judged{harsh.study, func(_, c int) bool { return c%4 < 2 }}
	clustered.cluster = func(c int) string { return fmt.Sprint(c % 4) }
	run := clustered.run(t)
	clustered.draw(t, run, 100, nil)
	if got := measured(t, run).Scores[0]; got.Degrees > 3 || got.Hi-got.Lo < 0.9 {
		t.Errorf("four clusters give %+v", got)
	}

	// The sample has one trial of each case, and the scorer has seen them all. A fork of b fails in each case.
	repeated := judged{study{variants: []string{"a", "b"}, cases: 20, trials: 4, metrics: []string{"even"}, fork: func(variant, c, trial int) *rundata.Fork {
		if variant == 1 && trial == 1 {
			return &rundata.Fork{Status: runs.Error}
		}
		f := scored(bit(c < 10), bit(c%2 == 0))
		f.Expectations[1].Name = "even"
		return f
	}}, func(_, c int) bool { return c%2 == 0 }}
	run = repeated.run(t)
	repeated.draw(t, run, 99, nil)
	db := opened(t, run)
	want(t, db, "FROM review_agreement WHERE variant = 'b'", row{"metric": "score", "n": 20, "false_fail": 5}, row{"metric": "even", "n": 20, "agreement": 1})
	want(t, db, "FROM reviewed_scores WHERE variant = 'b'", row{"mean": 0.5, "scorer_mean": 0.25, "n": 20, "df": 19}, row{"mean": 0.5, "scorer_mean": 0.5})

	// In a run of one case the trials are the sample, and without expectations the reviews stand alone.
	lone := judged{study{variants: []string{"a"}, cases: 1, trials: 30, fork: func(_, _, _ int) *rundata.Fork { return &rundata.Fork{Status: runs.Done} }}, func(_, _ int) bool { return true }}
	run = lone.run(t)
	lone.draw(t, run, 10, nil)
	db = opened(t, run)
	want(t, db, "FROM review_agreement")
	want(t, db, "FROM reviewed_scores", row{"mean": 1, "lo": 0.722, "hi": 1, "n": 10, "scorer_mean": nil})
}

// evouna has the answers of two systems, a scorer that looks for the right words in them, and the verdicts of EVOUNA's annotators.
func evouna(t *testing.T) judged {
	file, err := os.Open(testenv.Data(t, "evouna/nq.jsonl"))
	check(t, err)
	defer func() { _ = file.Close() }()
	variants := []string{"fid", "chatgpt"}
	var lexical, people [][2]bool
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := gjson.Parse(lines.Text())
		var found, right [2]bool
		for v, name := range variants {
			right[v] = line.Get("judge_" + name).Bool()
			for gold := range strings.SplitSeq(strings.ToLower(line.Get("golden_answer").Str), "/") {
				found[v] = found[v] || strings.Contains(strings.ToLower(line.Get("answer_"+name).Str), strings.TrimSpace(gold))
			}
		}
		lexical = append(lexical, found)
		people = append(people, right)
	}
	return judged{
		study{variants: variants, cases: len(people), trials: 1, fork: func(v, c, _ int) *rundata.Fork { return scored(bit(lexical[c][v])) }},
		func(v, c int) bool { return people[c][v] },
	}
}

func TestEvounaIsCorrectedToPeoplesRate(t *testing.T) {
	t.Parallel()
	j := evouna(t)
	run := j.run(t)
	j.draw(t, run, j.cases, nil)
	db := opened(t, run)
	want(t, db, "FROM review_agreement", row{"kappa": 0.755}, row{"kappa": 0.551})
	want(t, db, "FROM reviewed_comparisons", row{"diff": 0.064, "scorer_diff": 0.007, "verdict": "better", "bias_p": 0})

	samples := 100
	if *full {
		samples = 2000
	}
	truths := []float64{1042.0 / 1500, 1138.0 / 1500, 96.0 / 1500}
	for _, cases := range []int{100, 200} {
		var held, narrower, widths [3]float64
		var warned float64
		for sample := range samples {
			check(t, os.Remove(filepath.Join(run.Dir, runformat.ReviewsFile)))
			run.ID = fmt.Sprint("sample-", sample)
			j.draw(t, run, cases, nil)
			result := measured(t, run)
			warned += bit(min(result.Comparisons[0].Bias.P, result.Comparisons[0].Agreement.P) <= stats.Alpha) / float64(samples)
			corrected := []stats.Interval{result.Scores[0].Interval, result.Scores[1].Interval, result.Comparisons[0].Interval}
			for i, alone := range fromReviewsAlone(result.Reviews) {
				ratio := (corrected[i].Hi - corrected[i].Lo) / (alone.Hi - alone.Lo)
				held[i] += bit(corrected[i].Lo <= truths[i] && truths[i] <= corrected[i].Hi) / float64(samples)
				narrower[i] += bit(ratio < 1) / float64(samples)
				widths[i] += ratio / float64(samples)
			}
		}
		t.Logf("%d cases, for fid, chatgpt and their difference: intervals hold people's figure in %.3f, are narrower in %.3f, and as wide as %.2f", cases, held, narrower, widths)
		t.Logf("the scorer's error is found to differ in %.3f", warned)
		if min(held[0], held[1], held[2]) < 0.93 || max(widths[0], widths[1], widths[2]) >= 1 {
			t.Error("the intervals miss too often, or gain nothing from the scorer")
		}
	}
}

// fromReviewsAlone gives the intervals of two variants and of their difference, from reviews that come in pairs.
func fromReviewsAlone(all []reviewed.Review) []stats.Interval {
	passes, n := map[string]float64{}, float64(len(all)/2)
	differences := stats.Paired{Sample: stats.Sample{Binary: true, Units: n}, Wins: n, Step: 1}
	for i := 0; i < len(all); i += 2 {
		pair := map[string]float64{all[i].Variant: bit(all[i].Passed), all[i+1].Variant: bit(all[i+1].Passed)}
		passes["fid"] += pair["fid"]
		passes["chatgpt"] += pair["chatgpt"]
		differences.Add(pair["chatgpt"]-pair["fid"], 1)
	}
	return []stats.Interval{stats.Wilson(passes["fid"]/n, n), stats.Wilson(passes["chatgpt"]/n, n), differences.Compare().Interval}
}
