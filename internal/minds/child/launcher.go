package child

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// interruptGrace is how long an interrupted program in the foreground has to end by itself.
const interruptGrace = 10 * time.Second

// A Launcher decides what a program finds around it: its files, the variables
// that it inherits, and its route to the recorder.
type Launcher interface {
	// Prepare readies one start of a command in the working folder dir. The caller closes the Launch.
	Prepare(ctx context.Context, command []string, dir string) (*Launch, error)
}

// Launch is a program that is about to start. Its caller serves the recorder on
// Listener, adds the recorder's variables to Inherited, and starts it with those.
type Launch struct {
	// Listener accepts the program's connections. Its address is as the program sees it.
	Listener net.Listener

	cmd *exec.Cmd
	// files are inherited by the program.
	files []*os.File
}

// Direct launches a program as the user would, with all their files, variables and network.
type Direct struct{}

// Prepare finds the program and takes a free port.
func (Direct) Prepare(ctx context.Context, command []string, dir string) (*Launch, error) {
	cmd := exec.CommandContext(ctx, command[0])
	for _, argument := range command[1:] {
		cmd.Args = append(cmd.Args, strings.TrimPrefix(argument, namedFile))
	}
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	cmd.Dir = dir
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	return &Launch{Listener: listener, cmd: cmd}, nil
}

func listenOnLoopback() (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the recorder cannot listen on loopback: %w", err)
	}
	return listener, nil
}

// Inherited returns the variables that the launcher lets through.
func (l *Launch) Inherited() []string { return l.cmd.Environ() }

// RunInForeground runs the program on forklab's own streams and terminal, and
// asks it to end when Prepare's context does. The state is nil if it never started.
func (l *Launch) RunInForeground(environment []string) (*os.ProcessState, error) {
	l.cmd.Env = environment
	l.cmd.Stdin = os.Stdin
	l.cmd.Stdout = os.Stdout
	l.cmd.Stderr = os.Stderr
	l.cmd.Cancel = func() error { return l.cmd.Process.Signal(syscall.SIGTERM) }
	l.cmd.WaitDelay = interruptGrace
	err := l.cmd.Run()
	return l.cmd.ProcessState, err
}

// Close gives up the route to the recorder.
func (l *Launch) Close() {
	closeAll(l.files...)
	if l.Listener != nil {
		_ = l.Listener.Close()
	}
}
