package blame

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/runs"
)

func TestAFindingOfVersion1Opens(t *testing.T) {
	f, err := Load(&runs.Run{Dir: "testdata/v1"})
	if err != nil {
		t.Fatal(err)
	}
	if *f.Call != 14 || f.Fall.Before != (Tally{10, 10}) || len(f.Curve) != 25 || !strings.Contains(f.Lost, "cliff") || f.SourceRun == "" {
		t.Errorf("got %+v", f)
	}
}

func TestAFindingThatCannotBeReadIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"format":"forklab.blame","version":2,"call":"later"}`: "upgrade forklab",
		`{"format":"forklab.blame","vers`:                       "is damaged",
		`{}`:                                                    "is damaged",
	} {
		run := &runs.Run{Dir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(run.Dir, findingFile), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(run); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
