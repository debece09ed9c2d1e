package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/forklab/forklab/internal/testing/workload"
)

const (
	// The slow mock takes slowCases for each of the two models.
	slowCases, slowJobs, slowLatency = 1000, 64, 100 * time.Millisecond
	refuseEvery                      = 10
	patience                         = 5 * time.Minute
)

// bench runs commands until one of them goes wrong.
type bench struct {
	dir string
	err error
}

// site is a folder to work in, with a mock of its own.
type site struct {
	*bench
	*workload.Mock
	server   *httptest.Server
	dir, url string
	env      []string
}

func (b *bench) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *bench) newSite(mock *workload.Mock) *site {
	dir, err := os.MkdirTemp(b.dir, "")
	b.fail(err)
	server := httptest.NewServer(mock)
	return &site{bench: b, Mock: mock, server: server, dir: dir, url: server.URL + "/v1", env: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}}
}

func (s *site) close() {
	s.server.Close()
	_ = os.RemoveAll(s.dir)
}

func (s *site) write(name, text string) {
	s.fail(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644))
}

// timing is what one process took.
type timing struct {
	seconds, peakMiB float64
	// cutOff says that the process was ended before it had finished.
	cutOff bool
}

// time runs a command that must succeed and must make the mock answer so many calls.
func (s *site) time(calls int, command ...string) timing {
	t := s.timeWithin(patience, calls, command...)
	if t.cutOff {
		s.fail(fmt.Errorf("%v did not finish within %s", command, patience))
	}
	return t
}

func (s *site) timeWithin(limit time.Duration, calls int, command ...string) timing {
	if s.err != nil {
		return timing{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Dir, process.Env, process.WaitDelay = s.dir, s.env, time.Second
	s.Answered.Store(0)
	started := time.Now()
	output, err := process.CombinedOutput()
	t := timing{seconds: time.Since(started).Seconds(), cutOff: ctx.Err() != nil}
	switch answered := int(s.Answered.Load()); {
	case t.cutOff:
	case err != nil:
		s.fail(fmt.Errorf("%v: %w\n%s", command, err, output[max(len(output)-2000, 0):]))
	case answered != calls:
		s.fail(fmt.Errorf("%v: the mock answered %d calls, and not %d", command, answered, calls))
	default:
		t.peakMiB = float64(process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	log.Printf("%6.2f s %4.0f MiB %6d calls  %s %v", t.seconds, t.peakMiB, s.Answered.Load(), filepath.Base(command[0]), command[1:])
	return t
}

// median has the median time and the highest peak.
func median(all []timing) timing {
	slices.SortFunc(all, func(a, b timing) int { return cmp.Compare(a.seconds, b.seconds) })
	middle := all[len(all)/2]
	for _, t := range all {
		middle.peakMiB = max(middle.peakMiB, t.peakMiB)
	}
	return middle
}

func medianOf(once func() timing) timing {
	var all []timing
	for range max(*rounds, 1) {
		all = append(all, once())
	}
	return median(all)
}

// size adds up the files at or under a path.
func (s *site) size(name string) (bytes float64) {
	s.fail(filepath.Walk(filepath.Join(s.dir, name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += float64(info.Size())
		}
		return err
	}))
	return bytes
}
