package rundata

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/forklab/forklab/internal/recorder/tape"
)

// Pending is a journal without a run. It holds live answers until they are stored
// elsewhere, as in a recording or a commit, so that a crash in between loses none.
// One process has it at a time.
type Pending struct {
	// Earlier is what a process before this one left.
	Earlier *Log

	path    string
	lock    *flock.Flock
	journal *journal
}

// ErrHeld says that another process has a Pending.
var ErrHeld = errors.New("another process is writing it")

// OpenPending opens the file at path, or starts it with an identity in its header.
// It waits for another process only until patience ends.
func OpenPending(patience context.Context, path string, identity map[string]string) (*Pending, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	p := &Pending{path: path}
	if err := p.acquire(patience); err != nil {
		return nil, err
	}
	if err := p.open(identity); err != nil {
		p.Earlier.Close()
		return nil, errors.Join(err, p.lock.Close())
	}
	return p, nil
}

// acquire makes sure that what it has locked is not a file which its last holder removed.
func (p *Pending) acquire(patience context.Context) error {
	for {
		p.lock = flock.New(p.path, flock.SetPermissions(0o644))
		locked, err := p.lock.TryLock()
		if err != nil {
			return err
		}
		if locked && p.locksItsPath() {
			return nil
		}
		_ = p.lock.Close()
		select {
		case <-patience.Done():
			return ErrHeld
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *Pending) locksItsPath() bool {
	locked, err := p.lock.Stat()
	named, namedErr := os.Stat(p.path)
	return err == nil && namedErr == nil && os.SameFile(locked, named)
}

func (p *Pending) open(identity map[string]string) (err error) {
	p.Earlier, err = p.Read()
	if err != nil {
		return err
	}
	size := p.Earlier.size
	if len(p.Earlier.Keys()) == 0 {
		size = 0
	}
	p.journal, err = openJournal(p.path, size, identity)
	return err
}

// Read opens all that the file holds by now.
func (p *Pending) Read() (*Log, error) { return openLog(p.path, pendingFormat, true) }

// AppendAnswer keeps a live answer, which has reached the file when it returns.
func (p *Pending) AppendAnswer(request tape.Request, answer tape.Answer) error {
	if !answer.Live {
		return nil
	}
	return p.journal.appendAnswer(request, answer)
}

// Restart drops the answers, and gives the file a new identity.
func (p *Pending) Restart(identity map[string]string) error {
	p.Earlier.Close()
	if err := cmp.Or(p.journal.close(), os.Truncate(p.path, 0)); err != nil {
		p.journal = nil
		return err
	}
	return p.open(identity)
}

// Close releases the file. It stays only if its answers are still wanted, and it has some. A nil Pending has none.
func (p *Pending) Close(wanted bool) {
	if p == nil {
		return
	}
	isEmpty := len(p.Earlier.Keys()) == 0 && (p.journal == nil || !p.journal.hasAnswers())
	if !wanted || isEmpty {
		_ = os.Remove(p.path)
	}
	if p.journal != nil {
		_ = p.journal.close()
	}
	p.Earlier.Close()
	_ = p.lock.Close()
}
