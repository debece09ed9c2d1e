package results

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// These have the fields that are read from a log of Inspect 0.3, in which sample 2 errs once and is missing once.
const inspectHeader = `"version":2,"eval":{"task":"colours","model":"lab/m","dataset":{"sample_ids":[1,2]},"config":{"epochs":2}}`

var inspectSamples = []string{
	`{"id":1,"epoch":1,"target":"red","output":{"completion":"red"},"metadata":{"Level":3},"scores":{"match":{"value":"C"},"rubric":{"value":{"tone":"P"}}}}`,
	`{"id":1,"epoch":2,"output":{"completion":"blue"},"metadata":{"Level":3},"scores":{"match":{"value":"I"},"rubric":{"value":{"tone":0.25}}}}`,
	`{"id":2,"epoch":1,"scores":{},"error":{"message":"timed out"}}`,
}

func save(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func inspectJSON() string {
	return "{" + inspectHeader + `,"samples":[` + strings.Join(inspectSamples, ",") + "]}"
}

func inspectArchive(method uint16) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	add := func(name, text string) {
		entry, _ := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		fmt.Fprint(entry, text)
	}
	for i, sample := range inspectSamples {
		add(fmt.Sprintf("samples/%d_epoch_%d.json", i/2+1, i%2+1), sample)
	}
	add("header.json", "{"+inspectHeader+"}")
	_ = w.Close()
	return data.Bytes()
}

func TestInspectLogsReadAlikeInEachForm(t *testing.T) {
	for name, data := range map[string][]byte{"log.json": []byte(inspectJSON()), "zstd.eval": inspectArchive(zstd.ZipMethodWinZip), "deflate.eval": inspectArchive(zip.Deflate)} {
		s, err := Load([]string{save(t, name, data)}, "")
		if err != nil {
			t.Fatal(err)
		}
		first, second := s.Cells[Cell{"lab/m", "1"}], s.Cells[Cell{"lab/m", "2"}]
		got := []any{s.Name, s.Trials, s.Metrics, s.Cases[0].Columns, first[0].Scores, first[1].Scores, *first[1].Reply, second[0].Error, second[1].Error}
		want := []any{
			"colours", 2, []string{"match", "rubric/tone"}, map[string]string{"level": "3", "target": "red"}, []Score{{"match", 1}, {"rubric/tone", 0.5}}, []Score{{"match", 0}, {"rubric/tone", 0.25}},
			"blue", "timed out", "the sample is not in the log",
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTwoLogsOfOneModelAreTwoVariants(t *testing.T) {
	s, err := Load([]string{save(t, "old.json", []byte(inspectJSON())), save(t, "new.json", []byte(inspectJSON()))}, "match")
	if err != nil || !reflect.DeepEqual(s.Variants, []string{"old", "new"}) || s.Metrics != nil {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestLogsThatWouldBeMisreadAreRefused(t *testing.T) {
	for message, text := range map[string]string{
		"--scorer":         strings.Replace(inspectJSON(), "0.25", "7", 1),
		"format version 3": strings.Replace(inspectJSON(), `"version":2`, `"version":3`, 1),
		"cut short":        inspectJSON()[:strings.Index(inspectJSON(), `,{"id":2`)],
		"limit of 500":     strings.Replace(inspectJSON(), "0.25", strings.Repeat("[", 1<<20), 1),
		"value 1e999":      strings.Replace(inspectJSON(), "0.25", "Infinity", 1),
		"no scored":        "{" + inspectHeader + "}",
	} {
		if _, err := Load([]string{save(t, "log.json", []byte(text))}, ""); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want an error with %q", err, message)
		}
	}
}

// logOf is a log of one epoch by the scorers a and b, with a sample for each text.
func logOf(samples ...string) string {
	for i, sample := range samples {
		samples[i] = fmt.Sprintf(`{"id":%d,"epoch":1,"metadata":{"x":NaN},%s}`, i+1, sample)
	}
	return `{"version":2,"eval":{"task":"t","model":"m","scorers":[{"name":"a"},{"name":"b"}]},"samples":[` + strings.Join(samples, ",") + "]}"
}

// outcomes gives each trial's score or error, case by case.
func outcomes(t *testing.T, variant, scorer string, paths ...string) (got []string) {
	t.Helper()
	s, err := Load(paths, scorer)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range s.Cases {
		for _, row := range s.Cells[Cell{variant, c.ID}] {
			if fork := importedFork(row, true); fork.Error != "" {
				got = append(got, fork.Error)
			} else {
				got = append(got, fmt.Sprint(*fork.Score, " ", *fork.Passed))
			}
		}
	}
	return got
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestASampleCountsOnlyWithAllItsScores(t *testing.T) {
	const both = `"scores":{"a":{"value":"C"},"b":{"value":{"k":1}}}`
	path := save(t, "log.json", []byte(logOf(
		both+`,"error":null,"invalidation":null`,
		both+`,"error":{"message":"the solver raised"}`,
		both+`,"invalidation":{"reason":"bad target"}`,
		`"scores":{"a":{"value":"C"}}`,
		`"scores":{"a":{"value":"C"}},"error":{"message":""}`,
		`"scores":{"b":{"value":NaN,"history":[]},"a":{"value":"I"}}`,
		`"scores":{"a":{"value":NaN,"answer":"NaN"},"b":{"value":{"k":null}}}`,
	)))
	const invalidated = "the sample was invalidated: bad target"
	wantEqual(t, outcomes(t, "m", "", path), []string{
		"1 true", "1 true", invalidated, "the scorer b/k gave no score", "the sample ended in an error", "the scorer b/k gave no score", "the scorer a gave no score",
	})
	wantEqual(t, outcomes(t, "m", "a", path), []string{"1 true", "1 true", invalidated, "1 true", "1 true", "0 false", "the scorer a gave no score"})
}

func TestAScorerThatAlwaysRaisesLeavesNoPass(t *testing.T) {
	path := save(t, "log.json", []byte(logOf(`"scores":{"a":{"value":"C"}},"error":{"message":"b raised"}`)))
	wantEqual(t, outcomes(t, "m", "", path), []string{"b raised"})
}

func TestLogsWithOtherScorersAreNotCompared(t *testing.T) {
	one := save(t, "one.json", []byte(logOf(`"scores":{"a":{"value":"C"}}`)))
	two := save(t, "two.json", []byte(logOf(`"scores":{"a":{"value":"C"},"b":{"value":"I"}}`)))
	if _, err := Load([]string{one, two}, ""); !strings.Contains(fmt.Sprint(err), "choose one that both have") {
		t.Errorf("got %v", err)
	}
	wantEqual(t, outcomes(t, "two", "a", one, two), []string{"1 true"})
}

func TestAnArchiveIsRefusedByWhatItUnpacksTo(t *testing.T) {
	for size, want := range map[uint64]string{9 << 30: "limit of 256 MiB", 200 << 20: "limit of 1024 MiB"} {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		for i := range 6 {
			_, _ = w.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("samples/%d.json", i), UncompressedSize64: size})
		}
		_ = w.Close()
		if _, err := Load([]string{save(t, "log.eval", data.Bytes())}, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
