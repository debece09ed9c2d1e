// Package child starts users' programs, each through a Launcher. To those in a
// Pool it speaks JSON-RPC 2.0, one message a line, and it leaves none of them running.
package child

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/forklab/forklab/internal/base/group"
	"github.com/forklab/forklab/internal/recorder/loopback"
)

// grace is how long a process gets to exit by itself, and its pipes to run dry.
const grace = 2 * time.Second

// Process is one running program. One goroutine uses it at a time.
type Process struct {
	name    string
	timeout time.Duration
	// withheld names the variables that it did not inherit.
	withheld []string
	// lent is the path of its copy of the Python package, if it has one.
	lent string
	// printsWhileLoading says that what precedes its first answer is no breach of the protocol.
	printsWhileLoading bool

	launch *Launch
	stdin  *os.File
	stdout *os.File
	lines  *bufio.Reader
	stderr *stderrLog
	models *loopback.Server

	// kill ends the program and all that it started. exited is closed once the
	// program has ended, and ending then says how.
	kill   func()
	exited chan struct{}
	ending *os.ProcessState

	requests int
	answered bool
	// calledModel says that the last request led to a model call.
	calledModel bool
	// broken says that the program can take no more requests.
	broken bool
}

func (p *Process) start(environment []string) error {
	cmd := p.launch.cmd
	cmd.Env = environment
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	defer closeAll(inRead, outWrite, errWrite)
	guard, guardErr := group.Start()
	if guardErr == nil {
		p.kill = guard.Kill
	}
	err := errors.Join(inErr, outErr, errErr, guardErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inRead, outWrite, errWrite
		cmd.SysProcAttr = guard.Member()
		err = cmd.Start()
	}
	if err != nil {
		if closeAll(inWrite, outRead, errRead); guardErr == nil {
			p.kill()
		}
		return err
	}

	killGroup := p.kill
	p.kill = func() {
		killGroup()
		// The program may have moved to a group of its own.
		_ = cmd.Process.Kill()
	}
	p.stdin, p.stdout, p.lines, p.exited = inWrite, outRead, bufio.NewReaderSize(outRead, 1<<16), make(chan struct{})
	p.stderr = watchStderr(errRead, p.kill)
	go func() {
		_ = cmd.Wait()
		p.ending = cmd.ProcessState
		killGroup()
		// A daemon that left the group may still hold the pipe open.
		_ = outRead.SetReadDeadline(time.Now().Add(grace))
		close(p.exited)
	}()
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// Stderr returns what the program has written there since the last time of asking.
func (p *Process) Stderr() string { return p.stderr.take() }

// Kill ends the program and all that it started, with no chance to save anything.
func (p *Process) Kill() {
	p.broken = true
	p.kill()
	<-p.exited
}

// exitsSoon waits a little for the program to end by itself.
func (p *Process) exitsSoon() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// close lets the program see the end of its input before it is killed.
func (p *Process) close() {
	_ = p.stdin.Close()
	p.exitsSoon()
	p.Kill()
	closeAll(p.stdout, p.stderr.pipe)
	p.disconnect()
}

func (p *Process) disconnect() {
	p.models.Close()
	p.launch.Close()
	_ = os.Remove(p.lent)
}

func (p *Process) describeEnding() string {
	if status, ok := p.ending.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("was ended by signal %d (%s)", int(status.Signal()), status.Signal())
	}
	return fmt.Sprintf("exited with code %d", p.ending.ExitCode())
}
