package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// TestScriptsOfTraffic has a mock of Anthropic's API that writes to both caches, and ends for the reason that it is told.
func TestScriptsOfTraffic(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("testdata", "reports", "traffic.txtar")},
		Setup: func(env *testscript.Env) error {
			server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
				const usage = `{"input_tokens":1000,"output_tokens":100,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_5m_input_tokens":1000,"ephemeral_1h_input_tokens":2000}}`
				fmt.Fprintf(w, `{"content":[{"type":"text","text":"Yes."}],"stop_reason":%s,"usage":%s}`, r.Body.Get("model").Raw, usage)
			})
			env.Defer(server.Close)
			env.Setenv("MOCK_URL", server.URL)
			env.Setenv("RELEASED", must(filepath.Abs("testdata/released")))
			return nil
		},
	})
}
