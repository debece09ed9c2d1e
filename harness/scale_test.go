package harness_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
)

func script(steps int) string {
	var text strings.Builder
	text.WriteString("stimuli:\n")
	for step := 1; step <= steps; step++ {
		fmt.Fprintf(&text, "  - {id: s%d, say: This is message %[1]d of a long conversation.}\n", step)
	}
	return text.String()
}

func (s *study) sizeOf(path string) (bytes float64) {
	s.must(filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += float64(info.Size())
		}
		return err
	}))
	return bytes
}

func TestDiskGrowsInStepWithAConversation(t *testing.T) {
	sizes := func(turns int) [2]float64 {
		s := newStudy(t, countingServer())
		r := s.record(loneModel+script(turns), oneJob)
		return [2]float64{s.sizeOf(r.Dir), s.sizeOf(filepath.Join(s.dir, "s.recording.jsonl"))}
	}
	short, long := sizes(250), sizes(500)
	for i, what := range []string{"the run", "the recording"} {
		if growth := long[i] / short[i]; growth < 1.8 || growth > 2.1 {
			t.Errorf("twice the turns make %s %.2f times as large", what, growth)
		}
	}
}

func TestListingRunsReadsOnlyManifests(t *testing.T) {
	s := newStudy(t, countingServer())
	r := s.run(loneModel+script(1), oneJob)
	for name := range r.Checksums {
		s.must(os.Remove(filepath.Join(r.Dir, name)))
	}
	listed := 0
	for run, err := range s.Store.All() {
		s.must(err)
		listed += run.Totals.Done
	}
	s.want("forks listed", listed, 1)
}

func TestCounterfactualsStepTheirSharedPrefixOnce(t *testing.T) {
	const steps, counterfactuals = 200, 50
	s := newStudy(t, countingServer())
	var stepped atomic.Int64
	s.setProbe(func(context.Context, minds.Host, minds.Stimulus) string { return fmt.Sprint(stepped.Add(1)) })
	scenario, least := "mind: probe\n"+script(steps)+"variants:\n  whole: {}\n", steps
	for step := steps - counterfactuals + 1; step <= steps; step++ {
		scenario += fmt.Sprintf("  without-%d: {omit: [s%[1]d]}\n", step)
		least += steps - step
	}
	s.want("forks and steps", []int{s.run(scenario, harness.Options{}).Totals.Done, int(stepped.Load())}, []int{counterfactuals + 1, least})
}

func TestInputPastALimitIsRefused(t *testing.T) {
	s := newStudy(t, countingServer())
	huge := func(name string, size int64) string {
		path := s.write(name, "")
		s.must(os.Truncate(path, size))
		return path
	}
	huge("huge.csv", 1<<30+1)
	const values = "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]"
	matrix := strings.ReplaceAll("matrix: {models.m.params.a: X, models.m.params.b: X, models.m.params.c: X, models.m.params.d: X}", "X", values)
	for path, want := range map[string]string{
		huge("huge.yaml", 64<<20+1):                                                     "limit of 64 MiB",
		s.write("table.yaml", loneModel+script(1)+"cases: huge.csv"):                    "limit of 1024 MiB",
		s.write("matrix.yaml", loneModel+script(1)+matrix):                              "10000",
		s.write("forks.yaml", loneModel+script(1)+"trials: 100000\ncases: "+rows(1001)): "limit is 100000000",
	} {
		if _, err := s.Load(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %.200v, want %q", filepath.Base(path), err, want)
		}
	}
}

func rows(n int) string { return "[" + strings.Repeat("{a: b}, ", n) + "]" }

func TestAReplyWithoutEndFailsItsFork(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, _ mockmodel.Request) {
		mebibyte := []byte(strings.Repeat(" ", 1<<20))
		for range 1024 {
			if _, err := w.Write(mebibyte); err != nil {
				return
			}
		}
	}))
	fork := s.run("models: {m: {base_url: $URL, model: id}}\n"+script(1), oneJob).only()
	s.want("failure", []any{fork.Failure, strings.Contains(fork.Error, "limit of 64 MiB")}, []any{"invalid_output", true})
	s.wantUpstream(1)
}
