package child

import (
	"context"
	"strings"
	"testing"
)

// bare lets a program inherit nothing, and remembers the route that it gave.
type bare struct{ address string }

func (b *bare) Prepare(ctx context.Context, command []string, dir string) (*Launch, error) {
	launch, err := Direct{}.Prepare(ctx, command, dir)
	if err != nil {
		return nil, err
	}
	launch.cmd.Env = []string{"LISTED=yes"}
	b.address = launch.Listener.Addr().String()
	return launch, nil
}

func TestAPooledProgramGetsItsVariablesAndRouteFromTheLauncher(t *testing.T) {
	t.Setenv("UNLISTED", "yes")
	launcher := &bare{}
	const script = `read -r line; echo "{\"id\":1,\"result\":\"$LISTED,$UNLISTED,$OPENAI_BASE_URL\"}"`
	pool := &Pool{Program: Program{Command: []string{"sh", "-c", script}, Launcher: launcher}}
	var answer []byte
	p, err := pool.Use(false, func(p *Process) (err error) {
		answer, err = p.Call(t.Context(), Request{Method: "look"})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	pool.Release(p, false)
	if want := "yes,,http://" + launcher.address + "/v1"; strings.Trim(string(answer), `"`) != want {
		t.Errorf("the program saw %s, want %s", answer, want)
	}
}
