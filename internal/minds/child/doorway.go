package child

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/forklab/forklab/internal/minds/child/doorway"
)

// innerListener accepts connections on a sandbox's loopback, once the doorway has sent the socket out.
type innerListener struct {
	link *net.UnixConn
	// inside is the other end of link, for the sandbox to inherit.
	inside *os.File
	socket func() (net.Listener, error)
}

func newInnerListener() (*innerListener, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	outside := os.NewFile(uintptr(pair[0]), "doorway")
	defer closeAll(outside)
	l := &innerListener{inside: os.NewFile(uintptr(pair[1]), "doorway")}
	link, err := net.FileConn(outside)
	if err != nil {
		closeAll(l.inside)
		return nil, err
	}
	l.link = link.(*net.UnixConn)
	l.socket = sync.OnceValues(l.receive)
	return l, nil
}

func (l *innerListener) receive() (net.Listener, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := l.link.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(net.ErrClosed, err)
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "recorder")
	defer closeAll(file)
	return net.FileListener(file)
}

func (l *innerListener) Accept() (net.Conn, error) {
	socket, err := l.socket()
	if err != nil {
		return nil, err
	}
	return socket.Accept()
}

func (l *innerListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: doorway.Port}
}

func (l *innerListener) Close() error {
	closeAll(l.inside)
	_ = l.link.Close()
	if socket, err := l.socket(); err == nil {
		return socket.Close()
	}
	return nil
}
