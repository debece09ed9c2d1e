package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func TestProcessesShareAStoreAndOneWinsAHead(t *testing.T) {
	t.Parallel()
	// Neither send gets its answer until both have read the head.
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	server := mockmodel.Say(func(r mockmodel.Request) string {
		bothAsked.Done()
		bothAsked.Wait()
		return r.LastText()
	})
	defer server.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "models.yaml"), fmt.Appendf(nil, "m: {base_url: %q, model: echo}", server.URL), 0o644); err != nil {
		t.Fatal(err)
	}
	together := func(lines ...string) []string {
		results := make([]string, len(lines))
		var running sync.WaitGroup
		for i, line := range lines {
			running.Go(func() {
				command := exec.Command("forklab", append(strings.Fields(line), "--store", "store")...)
				command.Dir = dir
				output, _ := command.CombinedOutput()
				results[i] = fmt.Sprint(command.ProcessState.ExitCode(), " ", string(output))
			})
		}
		running.Wait()
		slices.Sort(results)
		return results
	}

	const create = "mind create ada --models models.yaml"
	if got := together(create, create, "mind create bob"); got[1][0] != '0' || !strings.Contains(got[2], "already") {
		t.Fatalf("making a new store at once gave %q", got)
	}
	sends := together("mind send ada port", "mind send ada starboard")
	if sends[0][0] != '0' || !strings.HasPrefix(sends[1], "3 forklab: conflict: another commit came first") {
		t.Fatalf("the race gave %q", sends)
	}
	history := together("mind history ada")[0]
	if strings.Count(history, " say: ") != 1 || !strings.Contains(history, "say: "+sends[0][2:]) {
		t.Errorf("the winner said %q, and the history is %s", sends[0], history)
	}
}
