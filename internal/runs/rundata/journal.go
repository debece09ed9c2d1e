package rundata

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/periodic"
	"github.com/forklab/forklab/internal/recorder/tape"
)

const (
	// syncEvery bounds what a power cut can lose. A killed process loses no live answer.
	syncEvery = time.Second
	// flushAt is how much may wait in memory of what can be made again for nothing.
	flushAt = 256 << 10
)

// journal appends lines to a run's journal, or a Pending. After one failed write it refuses
// all others, so a torn line can only be the last.
type journal struct {
	file        *os.File
	stopSyncing func()

	// writing guards the file, spare and sum. Lines that come during one write share the next.
	writing sync.Mutex
	spare   []byte
	// sum, if set, covers the whole file, which then need not be read again for its checksum.
	sum hash.Hash

	mutex sync.Mutex
	tape  tape.Writer
	// lines is room for those of one answer, before they get their sums.
	lines   []byte
	pending []byte
	answers int
	err     error
}

// openJournal appends after the first size bytes of the file.
func openJournal(path string, size int64, identity map[string]string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file}
	if size == 0 {
		j.sum = sha256.New()
		j.pending = appendSummed(nil, []byte(jsonText(Header{Format: journalFormat, Version: logVersion, Identity: identity})+"\n"))
	}
	if err := cmp.Or(file.Truncate(size), j.drain()); err != nil {
		_ = file.Close()
		return nil, err
	}
	j.stopSyncing = periodic.Every(syncEvery, func() { _ = j.sync() })
	return j, nil
}

func (j *journal) sync() error { return j.fail(cmp.Or(j.drain(), j.file.Sync())) }

// fail notes an error, if there is one, and returns the first so far.
func (j *journal) fail(err error) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.err = cmp.Or(j.err, err)
	return j.err
}

// drain returns once all lines so far have reached the file.
func (j *journal) drain() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mutex.Lock()
	lines, err := j.pending, j.err
	j.pending = j.spare[:0]
	j.mutex.Unlock()
	j.spare = lines
	if err != nil || len(lines) == 0 {
		return err
	}
	if _, err := j.file.Write(lines); err != nil {
		return j.fail(fmt.Errorf("the journal cannot be written: %w", err))
	}
	if j.sum != nil {
		j.sum.Write(lines)
	}
	return nil
}

// add appends the lines that encode gives, which runs under the lock.
func (j *journal) add(isUrgent bool, encode func() ([]byte, error)) error {
	waiting, err := j.enqueue(encode)
	if err == nil && (isUrgent || waiting >= flushAt) {
		return j.drain()
	}
	return err
}

func (j *journal) enqueue(encode func() ([]byte, error)) (waiting int, err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	lines, err := encode()
	j.pending = appendSummed(j.pending, lines)
	return len(j.pending), cmp.Or(err, j.err)
}

func (j *journal) appendAnswer(request tape.Request, answer tape.Answer) error {
	split := request.Split()
	return j.add(answer.Live, func() (_ []byte, err error) {
		j.lines, err = j.tape.Append(j.lines[:0], split, answer)
		if err == nil {
			j.answers++
		}
		return j.lines, err
	})
}

func (j *journal) appendRequest(request tape.Request) error {
	split := request.Split()
	return j.add(false, func() (_ []byte, err error) {
		j.lines, err = j.tape.AppendRequest(j.lines[:0], split)
		return j.lines, err
	})
}

func (j *journal) hasAnswers() bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.answers > 0
}

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (j *journal) appendFork(fork *Fork) error {
	line := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(line)
	line.Reset()
	encoder := newEncoder(line)
	if err := encoder.Encode(forkLine{fork}); err != nil {
		return err
	}
	return j.add(false, func() ([]byte, error) { return line.Bytes(), nil })
}

// knownSums has the checksum of a drained journal, unless it went on from an earlier one.
func (j *journal) knownSums() map[string]string {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.sum == nil {
		return nil
	}
	return map[string]string{journalFile: hex.EncodeToString(j.sum.Sum(nil))}
}

func (j *journal) close() error {
	j.stopSyncing()
	return cmp.Or(j.sync(), j.file.Close())
}
