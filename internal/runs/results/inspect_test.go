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
	`{"id":1,"epoch":1,"output":{"completion":"red"},"metadata":{"Level":3},"scores":{"match":{"value":"C"},"rubric":{"value":{"tone":"P"}}}}`,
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
		got := []any{s.Name, s.Trials, s.Metrics, s.Cases[0].Columns["level"], first[0].Scores, first[1].Scores, *first[1].Reply, second[0].Error, second[1].Error}
		want := []any{
			"colours", 2, []string{"match", "rubric/tone"}, "3", []Score{{"match", 1}, {"rubric/tone", 0.5}}, []Score{{"match", 0}, {"rubric/tone", 0.25}},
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
		"no scored":        "{" + inspectHeader + "}",
	} {
		if _, err := Load([]string{save(t, "log.json", []byte(text))}, ""); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want an error with %q", err, message)
		}
	}
}
