package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestServeSharesItsStoreWithTheCommandLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	forklab := func(args ...string) *exec.Cmd {
		command := exec.Command("forklab", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "FORKLAB_TOKEN=", "FORKLAB_STORE=store")
		return command
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if help, _ := forklab("serve", "--help").Output(); !strings.Contains(string(help), `"127.0.0.1:7878"`) {
		t.Errorf("the default address is not loopback:\n%s", help)
	}
	server := forklab("serve", "--listen", "127.0.0.1:0")
	output, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	defer func() { _ = server.Process.Kill() }()
	link, err := bufio.NewReader(output).ReadString('\n')
	check(err)
	address, token, _ := strings.Cut(strings.TrimSpace(link), "#token=")
	post := func(token, route, body, want string) {
		t.Helper()
		request, err := http.NewRequest(http.MethodPost, address+"api/v1/"+route, strings.NewReader(body))
		check(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		check(err)
		defer func() { _ = response.Body.Close() }()
		if answer, _ := io.ReadAll(response.Body); !strings.Contains(response.Status+string(answer), want) {
			t.Errorf("%s: %s %s, want %s", route, response.Status, answer, want)
		}
	}
	check(forklab("init").Run())
	check(forklab("run", "recall.yaml", "--calls", "recorded", "--limit", "1", "--trials", "1").Run())
	post("", "query", `{"sql": "FROM forks"}`, "401")
	post(token, "query", `{"sql": "SELECT count(*) AS forks FROM forks"}`, `{"forks":2}`)
	post(token, "minds", `{"name": "ada"}`, "201")
	check(forklab("mind", "send", "ada", "The dome is closed.").Run())
	post(token, "minds/ada/stimuli", `{"text": "Is the dome closed?"}`, `"seq":2`)

	check(server.Process.Signal(os.Interrupt))
	check(server.Wait())
}
