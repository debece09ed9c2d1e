package child

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/minds"
)

// defaultTimeout is how long a program may stay silent.
const defaultTimeout = 5 * time.Minute

// Program is what a pool runs.
type Program struct {
	Command []string
	// Dir is the working folder.
	Dir string
	// Timeout is how long it may neither answer nor call a model.
	Timeout time.Duration
	Secrets Secrets
	// PassEnv names variables that reach it although they look like secrets.
	PassEnv []string
	// Launcher is Direct unless set.
	Launcher Launcher
	// Sandbox is nil for a program that runs as the user.
	Sandbox *Confinement
}

// Beside resolves a path that starts at the program's Dir.
func (p Program) Beside(path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(p.Dir, path))
	}
	return path
}

// LauncherFor returns what starts the program with some folders as its own.
func (p Program) LauncherFor(workspace, home string) Launcher {
	if p.Sandbox == nil {
		return cmp.Or[Launcher](p.Launcher, Direct{})
	}
	return &Sandbox{Confinement: *p.Sandbox, ScenarioDir: p.Dir, Workspace: workspace, Home: home, PassEnv: p.PassEnv}
}

// SourceDigest covers the command and the scripts that it names, so that an edited agent is a different build.
func (p Program) SourceDigest() string {
	var fields []string
	for _, argument := range p.Command {
		fields = append(fields, argument, string(readScript(filepath.Join(p.Dir, argument))))
	}
	return canon.Digest(fields...)
}

// readScript returns nothing for what is not a small file.
func readScript(path string) (script []byte) {
	const maxScript = 1 << 20
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxScript {
		script, _ = os.ReadFile(path)
	}
	return script
}

// Pool keeps idle processes of one program. It holds no more than were ever in use at once.
type Pool struct {
	Program

	mutex sync.Mutex
	idle  []*Process
	tools *toolbox.Box
	// missing spares a large batch from finding the same package absent once per fork.
	missing error
}

// Offer gives declared tools to the processes that start from now on.
func (pool *Pool) Offer(tools *toolbox.Box) {
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	pool.tools = tools
}

// Use passes an idle process, or a new one, to first. The caller gives any
// process that it gets back to Release, even with an error.
//
// A process may have died or printed after its last answer. That is no fault of
// its next user, who gets a new one instead.
func (pool *Pool) Use(fresh bool, first func(*Process) error) (*Process, error) {
	p, err := pool.take(fresh)
	if err != nil {
		return nil, err
	}
	reused := p.answered
	err = first(p)
	var failure *minds.Failure
	switch {
	case !errors.As(err, &failure):
	case failure.Type == NotInstalled:
		pool.mutex.Lock()
		defer pool.mutex.Unlock()
		pool.missing = err
	case reused && !p.calledModel && (failure.Type == crashed || failure.Type == ProtocolError):
		p.close()
		return pool.Use(true, first)
	}
	return p, err
}

func (pool *Pool) take(fresh bool) (*Process, error) {
	pool.mutex.Lock()
	if last := len(pool.idle) - 1; last >= 0 && !fresh {
		defer pool.mutex.Unlock()
		p := pool.idle[last]
		pool.idle = pool.idle[:last]
		// What it wrote while idle belongs to no fork.
		p.Stderr()
		return p, nil
	}
	missing := pool.missing
	pool.mutex.Unlock()
	if missing != nil {
		return nil, missing
	}
	return pool.start()
}

func (pool *Pool) start() (*Process, error) {
	return pool.launchWithPython(Once{Command: pool.Command, Dir: pool.Dir, Launcher: pool.Launcher})
}

// StartConfined starts a process for one fork alone, since its sandbox shows that fork's folder. Give it to Release.
func (pool *Pool) StartConfined(workspace string) (*Process, error) {
	return pool.launchWithPython(Once{Command: NameFiles(pool.Command, pool.Dir, ""), Dir: pool.Dir, Launcher: pool.LauncherFor(workspace, "")})
}

// launch calls ready, if set, before the program can reach the recorder.
func (pool *Pool) launch(once Once, ready func(*Process)) (*Process, error) {
	p := &Process{name: cmp.Or(once.Name, strings.Join(pool.Command, " ")), timeout: cmp.Or(pool.Timeout, defaultTimeout)}
	// A process outlives the fork that first needs it, so no fork's context may end it.
	launch, err := cmp.Or[Launcher](once.Launcher, Direct{}).Prepare(context.Background(), once.Command, once.Dir)
	if err != nil {
		return nil, startFailure(p, once, err)
	}
	p.launch = launch
	// The real names would tell a mind its variant.
	p.models = loopback.Serve(launch.Listener, "default")
	pool.mutex.Lock()
	p.models.Offer(pool.tools)
	pool.mutex.Unlock()
	environment, withheld := pool.environment(p.models, launch.Inherited())
	p.withheld = withheld
	var added []string
	if once.Furnish != nil {
		added, err = once.Furnish(p.models.URL, p.models.Key)
	}
	if ready != nil {
		ready(p)
	}
	if err == nil {
		err = p.start(append(environment, added...))
	}
	if err != nil {
		p.disconnect()
		return nil, startFailure(p, once, err)
	}
	return p, nil
}

func startFailure(p *Process, once Once, err error) error {
	_, dirErr := os.Stat(cmp.Or(once.Dir, "."))
	switch {
	case errors.As(err, new(*net.OpError)):
		// The machine is at fault, not the program.
		return err
	case dirErr != nil:
		return p.failure(NotInstalled, "runs in the scenario's folder, %s, which is gone; put it back", once.Dir)
	case errors.Is(err, exec.ErrNotFound):
		return p.failure(NotInstalled, "needs %s, which is not on PATH; install it, or activate the environment that has it", once.Command[0])
	case errors.Is(err, fs.ErrNotExist):
		return p.failure(NotInstalled, "needs %s, and that file or the interpreter on its first line does not exist; paths start at the scenario's folder", once.Command[0])
	}
	return p.failure(crashed, "could not start: %v; make it executable, or name its interpreter first", err)
}

// Release ends a process, or keeps it for the next user if it is sound and reuse is set.
func (pool *Pool) Release(p *Process, reuse bool) {
	if p.broken || !reuse {
		p.close()
		return
	}
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	pool.idle = append(pool.idle, p)
}

// Close ends the idle processes. The pool can be used again.
func (pool *Pool) Close() {
	pool.mutex.Lock()
	idle := pool.idle
	pool.idle, pool.missing = nil, nil
	pool.mutex.Unlock()
	var closing sync.WaitGroup
	for _, p := range idle {
		closing.Go(p.close)
	}
	closing.Wait()
}
