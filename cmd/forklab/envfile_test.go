package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// TestScriptsOfEnvFiles has a mock that quotes each key whole, and then names it by its last letters.
func TestScriptsOfEnvFiles(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("testdata", "keys", "env_file.txtar")},
		Setup: func(env *testscript.Env) error {
			server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
				key := r.Header.Get("Authorization")
				mockmodel.Reply(w, r, key+" ends in "+key[max(len(key)-4, 0):])
			})
			env.Defer(server.Close)
			env.Setenv("MOCK_URL", server.URL+"/v1")
			saved := "\ufeff# as an editor on Windows saves it\r\n# or an old one on a Mac\rexport LAB_KEY=\"a-long-secret-of-west\"\r\nLAB_URL=" + server.URL + "/v1\r\n"
			return os.WriteFile(filepath.Join(env.WorkDir, "west", ".env"), []byte(saved), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
