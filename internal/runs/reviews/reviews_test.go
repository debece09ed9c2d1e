package reviews

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/internal/runs/results"
	"github.com/forklab/forklab/runs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t *testing.T, header string, rows [][]string) string {
	t.Helper()
	var text strings.Builder
	check(t, csv.NewWriter(&text).WriteAll(slices.Concat([][]string{strings.Fields(header)}, rows)))
	path := filepath.Join(t.TempDir(), "table.csv")
	check(t, os.WriteFile(path, []byte(text.String()), 0o644))
	return path
}

// runOf has the variants a and b. The first trial of b fails if there are more.
func runOf(t *testing.T, trials int, cases ...string) *runs.Run {
	t.Helper()
	var rows [][]string
	for _, id := range cases {
		for trial := 1; trial <= trials; trial++ {
			score := "1"
			if trial == 1 && trials > 1 {
				score = ""
			}
			rows = append(rows, []string{"a", id, fmt.Sprint(trial), "0"}, []string{"b", id, fmt.Sprint(trial), score})
		}
	}
	run, err := results.Import(runs.Store{Dir: t.TempDir()}, []string{saved(t, "variant case_id trial score", rows)}, "", "")
	check(t, err)
	return run
}

func numbered(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("q", i))
	}
	return ids
}

func read(t *testing.T, run *runs.Run, header string, rows ...[]string) ([]Review, error) {
	t.Helper()
	sheet, err := ReadSheet(saved(t, header, rows))
	if err != nil {
		return nil, err
	}
	found, _, err := sheet.Reviews(run)
	return found, err
}

func TestASampleIsRandomPairedAndGrows(t *testing.T) {
	const cases, drawn, samples = 20, 5, 1000
	run := runOf(t, 3, numbered(cases)...)
	forks, err := forksOf(run)
	check(t, err)
	forks = slices.DeleteFunc(forks, func(f fork) bool { return !f.isDone })
	random := rand.New(rand.NewPCG(21, 2))
	times := map[string]int{}
	for i := range samples {
		run.ID = fmt.Sprint(i)
		small := draw(run, forks, drawn).Forks
		random.Shuffle(len(forks), func(a, b int) { forks[a], forks[b] = forks[b], forks[a] })
		if large := draw(run, forks, drawn+1).Forks; !slices.Equal(small, large[:2*drawn]) {
			t.Fatalf("%v does not begin with %v", large, small)
		}
		for pair := range slices.Chunk(small, 2) {
			x, y := pair[0], pair[1]
			if x.Case != y.Case || x.Variant == y.Variant || x.Trial != y.Trial && min(x.Trial, y.Trial) > 1 {
				t.Fatalf("%v is no pair", pair)
			}
			times[x.Case]++
			times["first "+x.Variant]++
			times[fmt.Sprint(x.Variant, x.Trial)]++
			times[fmt.Sprint(y.Variant, y.Trial)]++
		}
	}
	shares := map[string]float64{"first a": 0.5, "a1": 1.0 / 3, "a3": 1.0 / 3, "b1": 0, "b2": 0.5}
	for _, id := range numbered(cases) {
		shares[id] = 1.0 / cases
	}
	for name, share := range shares {
		if got, want := float64(times[name]), share*samples*drawn; got < 0.8*want || got > 1.2*want {
			t.Errorf("%s was drawn %v times, want about %.0f", name, got, want)
		}
	}
}

func TestIDsThatASpreadsheetRewroteFindTheirForks(t *testing.T) {
	rewritten := map[string]string{
		"007": "7", "1.50": "1,5", "3-4": "04-Mar", "MARCH1": "1-Mar", "1e5": "1.00E+05", "12:30": "12:30:00 PM", "true": "TRUE",
		"12345678901234567": "1.23457E+16", "12345678901234568": "1.23457E+16", "=1+1": "'=1+1", "-x": "#NAME?", "1.10": "1.1", "1.1": "1.1",
	}
	var ids []string
	for id := range rewritten {
		ids = append(ids, id)
	}
	run := runOf(t, 1, ids...)
	sample, _, err := Draw(run, len(ids))
	check(t, err)
	var rows [][]string
	var want []Review
	for i, f := range sample.Forks {
		rows = append(rows, []string{f.Variant, rewritten[f.Case], "1.0", []string{"Yes", "FALSCH", "1,0", "0"}[i%4], f.Key})
		want = append(want, Review{f.ID, i%2 == 0})
	}
	got, err := read(t, run, "Variant CASE_ID trial passed fork", rows...)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}

	// Without the column `fork`, only what lost nothing is found.
	got, err = read(t, run, "variant case_id passed", []string{"a", "7", "y"})
	if err != nil || got[0].Case != "007" {
		t.Errorf("7 gives %v, %v", got, err)
	}
	for cell, want := range map[string]string{"04-Mar": "has no case", "1.100": "could be"} {
		if got, err := read(t, run, "variant case_id passed", []string{"a", cell, "y"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, %v, want %q", cell, got, err, want)
		}
	}
}

func TestAVerdictNeverLandsOnAnotherFork(t *testing.T) {
	run := runOf(t, 2, "1", "2")
	sample, _, err := Draw(run, 2)
	check(t, err)
	first, last := sample.Forks[0], sample.Forks[3]
	for want, rows := range map[string][][]string{
		"only some columns were sorted": {{first.Variant, last.Case, fmt.Sprint(first.Trial), "yes", first.Key}},
		"did something else":            {{"a", "1", "1", "yes", "fork-0123"}},
		"opposite verdicts":             {{"a", "1", "1", "yes", ""}, {"a", "1", "1", "no", ""}},
		"has no trial":                  {{"a", "1", "", "yes", ""}},
		`the trial is "0"`:              {{"a", "1", "0", "yes", ""}},
		`has no variant "c"`:            {{"c", "1", "1", "yes", ""}},
		"lacks its variant":             {{"", "1", "1", "yes", ""}},
		"`passed` is \"0.5\"":           {{"a", "1", "1", "0.5", ""}},
		"no row has a verdict":          {{"a", "1", "1", "", ""}},
	} {
		if got, err := read(t, run, "variant case_id trial passed fork", rows...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, %v, want %q", rows, got, err, want)
		}
	}
}

func TestReviewersAtOnceLoseNoVerdict(t *testing.T) {
	ids := numbered(12)
	run := runOf(t, 1, ids...)
	var reviewers sync.WaitGroup
	for _, id := range ids {
		reviewers.Go(func() {
			if err := Add(run, Review{ID{"a", id, 1}, true}); err != nil {
				t.Error(err)
			}
		})
	}
	reviewers.Wait()
	book, err := Read(run)
	check(t, err)
	if len(book.ByFork()) != len(ids) {
		t.Errorf("kept only %v", book.Reviews)
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	kept, err := os.ReadFile("testdata/v1.reviews.json")
	check(t, err)
	run := &runs.Run{Dir: t.TempDir()}
	put := func(text string) { check(t, os.WriteFile(pathOf(run), []byte(text), 0o644)) }
	put(string(kept))
	book, err := Read(run)
	check(t, err)
	got := fmt.Sprintln(book.Sample.Cases, book.Sample.Among, len(book.Sample.Forks), book.Sample.Forks[0].Key, book.Reviews[2].ID, book.Reviews[0].Passed, book.Reviews[1].Passed, book.Imports)
	if want := "1 4 2 fork-20b35f446c8310fe b, case q2, trial 1 true false [{[a, case q1, trial 1 b, case q1, trial 1] false} {[b, case q2, trial 1] true}]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	put(strings.Replace(string(kept), `"version":1`, `"version":2`, 1))
	if err := Withdraw(run, ID{}); !errors.As(err, new(*runs.TooNewError)) {
		t.Errorf("a newer file gives %v", err)
	}
	put(string(kept[:len(kept)/2]))
	if err := Add(run, Review{}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("half a file gives %v", err)
	}
}
