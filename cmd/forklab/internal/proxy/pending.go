package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// firstLine makes lines of a tape readable as a recording.
const firstLine = `{"format":"forklab.recording","version":1}` + "\n"

// pending holds live answers beside the recording until that is written, so a
// killed proxy loses none. Its lock keeps two proxies from writing one recording.
type pending struct {
	path string
	lock *flock.Flock
	// earlier is what a killed proxy left.
	earlier *rundata.Log

	mutex sync.Mutex
	file  *os.File
	tape  tape.Writer
	err   error
}

func openPending(recording string) (*pending, error) {
	p := &pending{path: recording + ".pending"}
	if err := os.MkdirAll(filepath.Dir(p.path), 0o755); err != nil {
		return nil, err
	}
	p.lock = flock.New(p.path, flock.SetPermissions(0o644))
	if locked, err := p.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", recording, err)
	} else if !locked {
		return nil, fmt.Errorf("another forklab proxy is writing %s; wait for it, or give each program its own recording", recording)
	}
	if err := p.resume(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pending) resume() (err error) {
	if p.file, err = os.OpenFile(p.path, os.O_RDWR|os.O_APPEND, 0); err != nil {
		return err
	}
	data, err := io.ReadAll(p.file)
	if err != nil {
		return err
	}
	// A line that a crash tore never happened.
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	if len(data) > 0 {
		if p.earlier, err = rundata.ParseRecording(p.path, data); err != nil {
			return err
		}
	}
	if err = p.file.Truncate(int64(len(data))); err == nil && len(data) == 0 {
		_, err = p.file.WriteString(firstLine)
	}
	return err
}

// AppendAnswer refuses all writes after a failed one, so a torn line can only be the last.
func (p *pending) AppendAnswer(request tape.Request, answer tape.Answer) error {
	if !answer.Live {
		return nil
	}
	split := request.Split()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var lines []byte
	if p.err == nil {
		lines, p.err = p.tape.Append(nil, split, answer)
	}
	if p.err == nil {
		_, p.err = p.file.Write(lines)
	}
	return p.err
}

func (p *pending) close() {
	if p == nil {
		return
	}
	if info, err := p.file.Stat(); err == nil && info.Size() == int64(len(firstLine)) {
		_ = os.Remove(p.path)
	}
	_ = errors.Join(p.file.Close(), p.lock.Unlock())
}

// save writes the recording: the old answers in their old order, then the new
// ones. It leaves the file alone if nothing would change.
func (p *pending) save(path string, old *rundata.Log, keep func(tape.Key) bool) (dropped int, err error) {
	fresh, err := rundata.OpenRecording(p.path)
	if err != nil {
		return 0, err
	}
	defer fresh.Close()
	var keys []tape.Key
	if old != nil {
		keys = old.Keys()
	}
	for _, key := range fresh.Keys() {
		if old == nil || !old.Has(key) {
			keys = append(keys, key)
		}
	}
	all := len(keys)
	keys = slices.DeleteFunc(keys, func(key tape.Key) bool { return !keep(key) })
	if dropped = all - len(keys); dropped > 0 || len(fresh.Keys()) > 0 {
		err = write(path, keys, fresh, old)
	}
	if err != nil {
		return 0, fmt.Errorf("%w; the new answers are kept in %s for the next run", err, p.path)
	}
	return dropped, os.Remove(p.path)
}

func write(path string, keys []tape.Key, fresh, old *rundata.Log) error {
	header := rundata.Header{Models: map[string][]string{}}
	var writer tape.Writer
	lines := []byte(firstLine)
	for _, key := range keys {
		from := fresh
		if !fresh.Has(key) {
			from = old
		}
		request, err := from.Split(key.Hash)
		answer, _, answerErr := from.Answer(key)
		if err = errors.Join(err, answerErr); err != nil {
			return err
		}
		if lines, err = writer.Append(lines, request, answer); err != nil {
			return err
		}
		if name, id := request.Model(); !slices.Contains(header.Models[name], id) {
			header.Models[name] = append(header.Models[name], id)
		}
	}
	ordered, err := rundata.ParseRecording("the new recording", lines)
	if err != nil {
		return err
	}
	return rundata.WriteRecording(path, header, ordered, nil)
}
