package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

func TestARecordSurvivesSignalsAndSoDoesItsResume(t *testing.T) {
	t.Parallel()
	const calls, jobs = 120, 4
	signals := map[int]os.Signal{20: os.Kill, 45: os.Kill, 70: os.Interrupt, 95: os.Kill}
	var mutex sync.Mutex
	var running *exec.Cmd
	server := mockmodel.Say(func(r mockmodel.Request) string {
		if signal := signals[r.Number]; signal != nil {
			mutex.Lock()
			defer mutex.Unlock()
			_ = running.Process.Signal(signal)
		}
		return r.LastText()
	})
	defer server.Close()
	dir := t.TempDir()
	scenario := fmt.Sprintf("models: {m: {base_url: %q, model: id}}\nstimuli: [{say: a}, {say: b}, {say: c}]\ntrials: %d", server.URL, calls/3)
	if err := os.WriteFile(filepath.Join(dir, "s.yaml"), []byte(scenario), 0o644); err != nil {
		t.Fatal(err)
	}
	forklab := func(args ...string) error {
		command := exec.Command("forklab", append(args, "--store", "store", "--jobs", fmt.Sprint(jobs))...)
		command.Dir = dir
		mutex.Lock()
		running = command
		err := command.Start()
		mutex.Unlock()
		if err != nil {
			t.Fatal(err)
		}
		return command.Wait()
	}

	breaks := 0
	for err := forklab("record", "s.yaml"); err != nil; err = forklab("resume") {
		if breaks++; breaks > len(signals) {
			t.Fatalf("resume does not finish: %v", err)
		}
	}
	run, err := runs.Store{Dir: filepath.Join(dir, "store")}.Find("")
	if err != nil {
		t.Fatal(err)
	}
	// Only the calls in flight at a signal are made again.
	if made := len(server.Requests()); breaks == 0 || run.Totals.Done != calls/3 || run.Totals.LiveCalls != calls || made > calls+breaks*jobs {
		t.Errorf("after %d breaks and %d requests the totals are %+v", breaks, made, run.Totals)
	}
	if err := forklab("check", "s.yaml"); err != nil {
		t.Errorf("the recording does not replay: %v", err)
	}
}
