package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func TestWildTokenCountsBeatNeitherTheCapNorTheReport(t *testing.T) {
	t.Parallel()
	counts := []string{"-1000000", "9223372036854775807", "1e308"}
	y := &yard{T: t, dir: t.TempDir(), server: mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%s,"completion_tokens":%[1]s}}`, counts[r.Number%len(counts)])
	})}
	defer y.server.Close()
	y.lay(victim{})
	// Each call could cost a dollar.
	const scenario = `models: {m: {base_url: "${OPENAI_BASE_URL}", model: id, params: {max_tokens: 1000}, price: {input: 0, output: 1000}}}
limits: {cost: 4.5}
trials: 20
stimuli: [{say: hi}]`
	if err := os.WriteFile(filepath.Join(y.dir, "wild.yaml"), []byte(scenario), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"record wild.yaml", "resume"} {
		code, stdout, stderr := y.forklab(line+" --format json", 0)
		if made := len(y.server.Requests()); code != 3 || made != 4 || !gjson.Valid(stdout) || strings.Contains(stdout, ": -") {
			t.Fatalf("`%s` exits with %d after %d calls:\n%s%s", line, code, made, stdout, stderr)
		}
	}
	if _, stdout, stderr := y.forklab(`query --format csv "SELECT count(*), count(input_tokens), count(cost) FROM calls WHERE outcome = 'ok'"`, 0); !strings.HasSuffix(stdout, "\n4,0,0\n") {
		t.Errorf("the counts are not unknown:\n%s%s", stdout, stderr)
	}
}
