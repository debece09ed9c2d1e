package child

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// keptStderr is how much of the end of standard error is kept between two takes.
const keptStderr = 64 << 10

// stderrLog reads a program's standard error as it comes, so that the program never blocks on it.
type stderrLog struct {
	pipe *os.File
	raw  syscall.RawConn
	kill func()

	mutex   sync.Mutex
	chunk   [1 << 15]byte
	tail    []byte
	written int
	flooded bool
}

func watchStderr(pipe *os.File, kill func()) *stderrLog {
	raw, _ := pipe.SyscallConn()
	s := &stderrLog{pipe: pipe, raw: raw, kill: kill}
	go func() { _ = raw.Read(s.drain) }()
	return s
}

// drain reads what the pipe holds now, and reports whether no more is wanted from it.
func (s *stderrLog) drain(fd uintptr) (done bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for !s.flooded {
		n, err := syscall.Read(int(fd), s.chunk[:])
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return !errors.Is(err, syscall.EAGAIN)
		}
		s.keep(s.chunk[:n])
	}
	return true
}

// add takes text that the program wrote elsewhere.
func (s *stderrLog) add(text []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.keep(text)
}

func (s *stderrLog) keep(text []byte) {
	s.tail = append(s.tail, text...)
	if len(s.tail) > 2*keptStderr {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-keptStderr:]...)
	}
	s.written += len(text)
	if s.written > maxOutput {
		s.flooded = true
		s.kill()
	}
}

// catchUp makes sure that what was written before an answer is not put down to the next fork.
func (s *stderrLog) catchUp() { _ = s.raw.Control(func(fd uintptr) { s.drain(fd) }) }

func (s *stderrLog) peek() (text string, flooded bool) {
	s.catchUp()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return string(s.tail), s.flooded
}

func (s *stderrLog) take() string {
	s.catchUp()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	kept := s.tail[max(len(s.tail)-keptStderr, 0):]
	text := strings.ToValidUTF8(string(kept), "\uFFFD")
	if cut := s.written - len(kept); cut > 0 {
		text = fmt.Sprintf("[%d bytes left out]\n%s", cut, text)
	}
	s.tail, s.written = s.tail[:0], 0
	return text
}
