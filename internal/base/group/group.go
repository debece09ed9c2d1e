// Package group ties processes to the life of forklab.
package group

import (
	"os/exec"
	"sync"
	"syscall"
)

// A Group is a process group whose leader kills it when its input closes.
// The kernel closes that however forklab ends, SIGKILL included.
type Group struct {
	leader *exec.Cmd
	killed sync.Once
}

// Start starts an empty group. Kill must follow.
func Start() (*Group, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0")
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	return &Group{leader: leader}, leader.Start()
}

// Member returns the attributes that start a process in the group.
func (g *Group) Member() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
}

// Kill ends the members and all that they started.
func (g *Group) Kill() {
	g.killed.Do(func() {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
		_ = g.leader.Wait()
	})
}
