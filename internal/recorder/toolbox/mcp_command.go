package toolbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/forklab/forklab/internal/base/group"
	"github.com/forklab/forklab/internal/recorder/provider"
)

// exitGrace is how long a server has to end once its input is closed.
const exitGrace = time.Second

// keyLike is the name of a credential, which a server gets only through `env`: what it inherits is not blanked in its results.
var keyLike = regexp.MustCompile(`(?i)(API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD)$`)

// A server is the process of a `command`.
type server struct {
	group  *group.Group
	stderr tail
}

func (b *Box) startMCP(ctx context.Context, spec *Spec) (connection, []string, error) {
	added, secrets, err := provider.ExpandAll(spec.Env, spec.envFiles)
	if err != nil {
		return nil, nil, err
	}
	environment := b.inherited()
	for name, value := range added {
		environment = append(environment, name+"="+value)
	}
	c, err := start(ctx, spec.Command, b.dir, environment, "")
	if err != nil && ctx.Err() == nil {
		// Some older servers end when they are asked whether they speak the stateless version.
		c, err = start(ctx, spec.Command, b.dir, environment, lastWithSessions)
	}
	if err != nil {
		return nil, secrets, err
	}
	return c, secrets, nil
}

func (b *Box) inherited() []string {
	withheld := slices.Concat(b.withheld, b.specs.Variables())
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return keyLike.MatchString(name) || slices.Contains(withheld, name)
	})
}

func start(ctx context.Context, command []string, dir string, environment []string, version string) (*mcpClient, error) {
	// The group also holds what a launcher such as npx starts.
	members, err := group.Start()
	if err != nil {
		return nil, err
	}
	c := &mcpClient{server: &server{group: members}}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = environment
	cmd.Stderr = &c.server.stderr
	cmd.WaitDelay = exitGrace
	cmd.SysProcAttr = members.Member()
	c.tap.transport = &mcp.CommandTransport{Command: cmd, TerminateDuration: exitGrace}
	if err := c.connect(ctx, version); err != nil {
		c.close()
		return nil, c.server.explained(err)
	}
	return c, nil
}

func (s *server) explained(err error) error {
	if s == nil || s.stderr.String() == "" {
		return err
	}
	return fmt.Errorf("%w; its last words were %q", err, &s.stderr)
}

// tail keeps the end of what a server writes to standard error.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(more []byte) (int, error) {
	const kept = 600
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, more...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(more), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.TrimSpace(string(t.text))
}
