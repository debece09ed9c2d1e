package child

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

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
	p := &Process{name: strings.Join(pool.Command, " "), timeout: cmp.Or(pool.Timeout, defaultTimeout)}
	// A process outlives the fork that first needs it, so no fork's context may end it.
	launch, err := cmp.Or[Launcher](pool.Launcher, Direct{}).Prepare(context.Background(), pool.Command, pool.Dir)
	if err != nil {
		return nil, pool.startFailure(p, err)
	}
	p.launch = launch
	// The real names would tell a mind its variant.
	p.models = loopback.Serve(launch.Listener, "default")
	pool.mutex.Lock()
	p.models.Offer(pool.tools)
	pool.mutex.Unlock()
	environment, withheld := pool.environment(p.models, launch.Inherited())
	p.withheld = withheld
	if err := p.start(environment); err != nil {
		p.disconnect()
		return nil, pool.startFailure(p, err)
	}
	return p, nil
}

func (pool *Pool) startFailure(p *Process, err error) error {
	_, dirErr := os.Stat(cmp.Or(pool.Dir, "."))
	switch {
	case errors.As(err, new(*net.OpError)):
		// The machine is at fault, not the program.
		return err
	case dirErr != nil:
		return p.failure(NotInstalled, "runs in the scenario's folder, %s, which is gone; put it back", pool.Dir)
	case errors.Is(err, exec.ErrNotFound):
		return p.failure(NotInstalled, "needs %s, which is not on PATH; install it, or activate the environment that has it", pool.Command[0])
	case errors.Is(err, fs.ErrNotExist):
		return p.failure(NotInstalled, "needs %s, and that file or the interpreter on its first line does not exist; paths start at the scenario's folder", pool.Command[0])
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
