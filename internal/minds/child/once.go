package child

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/minds"
)

// longestRun ends a program that goes on calling models for ever.
const longestRun = 2 * time.Hour

// keptOfFlood is enough to see what a program wrote too much of.
const keptOfFlood = 4 << 10

// Once is one start of a program that speaks no protocol.
type Once struct {
	Command []string
	Dir     string
	// Bounded, if set, is a folder that it may add only so much to.
	Bounded string
	// Input is all that it can read from standard input.
	Input string
	// Name stands for the program in messages.
	Name string
	// Launcher is Direct unless set.
	Launcher Launcher
	// Host and MaskedDir are as a Request's Host and Dir.
	Host      minds.Host
	MaskedDir string
	// Furnish, if set, is told where the program will find the recorder, and returns more variables for it.
	Furnish func(url, key string) ([]string, error)
}

// Ending is how a program ended.
type Ending struct {
	Stdout, Stderr string
	// Failure is nil if it exited with 0.
	Failure error
	// How says briefly what became of it.
	How string
}

// RunOnce runs a program to its end, with the pool's secrets withheld and its tools on
// offer. Its error is what kept the program from running, or a call from being answered.
func (pool *Pool) RunOnce(ctx context.Context, once Once) (ending Ending, err error) {
	if once.Bounded == "" {
		return pool.runOnce(ctx, once)
	}
	isOvergrown := folder.WhileBounded(ctx, once.Bounded, func(ctx context.Context) { ending, err = pool.runOnce(ctx, once) })
	if isOvergrown {
		ending.Failure = folder.ErrOvergrown
		ending.How = "was stopped: " + ending.Failure.Error()
	}
	return ending, err
}

func (pool *Pool) runOnce(ctx context.Context, once Once) (Ending, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var session *session
	once.Name = filepath.Base(once.Command[0])
	p, err := pool.launch(once, func(p *Process) {
		session = attach(ctx, cancel, p.models, Request{Host: once.Host, Dir: once.MaskedDir})
	})
	if err != nil {
		return Ending{}, err
	}
	defer p.close()
	go func() {
		// The program need not read it.
		_, _ = io.WriteString(p.stdin, once.Input)
		closeAll(p.stdin)
	}()
	defer time.AfterFunc(longestRun, func() { cancel(p.failure(hung, "ran past the limit of %s", longestRun)) }).Stop()
	go p.watchForHang(ctx, cancel, session, p.failure(hung, "neither ended nor called a model for %s; raise the `timeout` if it needs longer", p.timeout))
	spare := context.AfterFunc(ctx, p.kill)

	stdout, _ := io.ReadAll(io.LimitReader(p.lines, maxOutput+1))
	if len(stdout) > maxOutput {
		cancel(p.failure(flooded, "wrote more than %d MiB to standard output", maxOutput>>20))
		stdout = stdout[:keptOfFlood]
	}
	<-p.exited
	ending := Ending{Stdout: strings.ToValidUTF8(string(p.models.Steady(stdout)), "\uFFFD"), Failure: p.exitFailure(string(stdout))}
	ending.How = p.describeEnding()
	if !spare() {
		ending.Failure = context.Cause(ctx)
		ending.How = "was stopped: " + ending.Failure.Error()
	}
	if ending.Failure != nil {
		cancel(nil)
	}
	ending.Stderr = p.Stderr()
	if once.Host == nil {
		return ending, nil
	}
	_, err = session.end()
	return ending, err
}

func (p *Process) exitFailure(stdout string) error {
	stderr, flood := p.stderr.peek()
	switch status, _ := p.ending.Sys().(syscall.WaitStatus); {
	case flood:
		return p.failure(flooded, "wrote more than %d MiB to standard error; log less", maxOutput>>20)
	case status.Exited() && status.ExitStatus() == 0:
		return nil
	case strings.HasPrefix(stderr, "bwrap: ") || strings.HasPrefix(stderr, "forklab: the program cannot be started"):
		return p.failure(NotInstalled, "did not start: %s; add what it needs to sandbox.read", lastWords(stderr))
	}
	return p.withWithheld(p.failure(crashed, "%s: %s", p.describeEnding(), lastWords(cmp.Or(strings.TrimSpace(stderr), stdout))))
}
