package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockbatch"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

var batchForks = flag.Int("batch-forks", 200, "forks to send through a batch API between kills, as scripts/kill.sh does")

func TestKillsCostABatchNothing(t *testing.T) {
	for api, path := range map[string]string{"openai": "/v1", "anthropic": ""} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			kills := []string{
				mockbatch.Sending, mockbatch.Sent, mockbatch.Listing, mockbatch.Polling, mockbatch.Fetching,
				mockbatch.Sent, mockbatch.Fetching, mockbatch.Sending, mockbatch.Sent, mockbatch.Polling,
			}
			var mutex sync.Mutex
			var running *exec.Cmd
			billed := map[string]int{}
			provider := &mockbatch.Server{
				Model: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					billed[string(body)]++
					mockmodel.Reply(w, mockmodel.Request{Path: r.URL.Path, Body: gjson.ParseBytes(body)}, "ok")
				}),
				At: func(moment string) int {
					mutex.Lock()
					defer mutex.Unlock()
					if len(kills) == 0 || moment != kills[0] {
						return 0
					}
					kills = kills[1:]
					_ = running.Process.Kill()
					return http.StatusBadGateway
				},
			}
			server := httptest.NewServer(provider)
			defer server.Close()
			dir := t.TempDir()
			scenario := fmt.Sprintf("models: {m: {api: %s, base_url: %q, model: id, batch: true}}\n"+
				"stimuli: [{say: 'a {{trial}}'}, {say: b}, {say: c}]\ntrials: %d", api, server.URL+path, *batchForks)
			if err := os.WriteFile(filepath.Join(dir, "s.yaml"), []byte(scenario), 0o644); err != nil {
				t.Fatal(err)
			}
			killed := 0
			for args := []string{"record", "s.yaml"}; ; args = []string{"resume"} {
				command := exec.Command("forklab", append(args, "--store", "store")...)
				command.Dir = dir
				mutex.Lock()
				running = command
				err := command.Start()
				mutex.Unlock()
				if err != nil {
					t.Fatal(err)
				}
				if err = command.Wait(); err == nil {
					break
				}
				if command.ProcessState.Exited() {
					t.Fatalf("after %d kills: %v", killed, err)
				}
				killed++
			}
			forks := *batchForks
			if sizes := provider.Sizes(); killed != 10 || len(billed) != 3*forks || !slices.Equal(sizes, []int{forks, forks, forks}) {
				t.Errorf("%d kills, %d different requests, in batches of %v", killed, len(billed), sizes)
			}
			if run := must(runs.Store{Dir: filepath.Join(dir, "store")}.Find("")); run.Totals.Done != forks || run.Totals.LiveCalls != 3*forks {
				t.Errorf("the totals are %+v", run.Totals)
			}
		})
	}
}
