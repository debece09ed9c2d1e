package mockbatch

import (
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/internal/testing/vendors"
)

func TestOfficialSDKsAcceptTheMock(t *testing.T) {
	python := testenv.Python(t, "openai", "anthropic", "google.genai")
	server := httptest.NewServer(&Server{Model: &vendors.Server{}, Polls: 1})
	defer server.Close()
	output, err := exec.Command(python, "testdata/official.py", server.URL, vendors.Key).CombinedOutput()
	const each = " listed 3, running, ended, {'bad': 'failed', 'good': 'm: You are welcome.'}\n"
	if want := "openai" + each + "anthropic" + each + "gemini" + each; err != nil || string(output) != want {
		t.Errorf("%v\n%s", err, output)
	}
}
