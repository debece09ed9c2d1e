package doorway

import (
	"strings"
	"syscall"
)

// init imports so little that it runs before the start-up work of other packages, which a sandbox would pay for each time.
func init() {
	if _, isInside := syscall.Getenv(Variable); !isInside {
		return
	}
	err := open()
	if err == nil {
		err = becomeProgram()
	}
	_, _ = syscall.Write(syscall.Stderr, []byte("forklab: the program cannot be started in its sandbox: "+err.Error()+"\n"))
	syscall.Exit(CannotStart)
}

// open listens on the sandbox's own loopback, and hands the socket to the forklab outside.
func open() error {
	listener, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := syscall.Bind(listener, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: Port}); err != nil {
		return err
	}
	if err := syscall.Listen(listener, syscall.SOMAXCONN); err != nil {
		return err
	}
	if err := syscall.Sendmsg(Descriptor, []byte{0}, syscall.UnixRights(listener), nil, 0); err != nil {
		return err
	}
	return syscall.Close(Descriptor)
}

func becomeProgram() error {
	arguments, err := ownArguments()
	if err != nil {
		return err
	}
	if err := syscall.Unsetenv(Variable); err != nil {
		return err
	}
	return syscall.Exec(arguments[1], arguments[1:], syscall.Environ())
}

// ownArguments does without package os, which is initialised later.
func ownArguments() ([]string, error) {
	file, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var all []byte
	chunk := make([]byte, 1<<16)
	for {
		n, err := syscall.Read(file, chunk)
		if n <= 0 {
			return strings.Split(strings.TrimSuffix(string(all), "\x00"), "\x00"), err
		}
		all = append(all, chunk[:n]...)
	}
}
