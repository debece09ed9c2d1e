package rundata

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/runs"
)

// Warmup returns the warm-up's entry, or nil if there is none.
func (l *Log) Warmup() (*Fork, error) {
	for id := range l.forks {
		if id.Phase == Warmup {
			return l.Fork(id)
		}
	}
	return nil, nil
}

// Absorb adds the answers and forks of another run's journal, but for its warm-up's fork.
func (w *Writer) Absorb(log *Log) error {
	if err := w.absorbAnswers(log, true); err != nil {
		return err
	}
	for _, id := range log.Forks() {
		fork, err := log.Fork(id)
		if err == nil && id.Phase != Warmup {
			err = cmp.Or(w.absorbUnanswered(log, fork), w.AppendFork(fork))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) absorbUnanswered(log *Log, fork *Fork) error {
	for _, call := range fork.Calls {
		if call.N > 0 || !log.HasRequest(call.Hash) {
			continue
		}
		request, err := log.Request(call.Hash)
		if err == nil {
			err = KeepUnanswered(w, request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CopyAnswers adds the answers of another journal, as ones that the run did not pay for.
func CopyAnswers(w *Writer, log *Log) error { return w.absorbAnswers(log, false) }

func (w *Writer) absorbAnswers(log *Log, asPaid bool) error {
	for _, key := range log.Keys() {
		answer, _, err := log.Answer(key)
		if err != nil {
			return err
		}
		request, err := log.Request(key.Hash)
		if err != nil {
			return fmt.Errorf("%s: %w", log.name, err)
		}
		answer.Live = answer.Live && asPaid
		answer.Shared = answer.Shared && asPaid
		if err := w.AppendAnswer(request, answer); err != nil {
			return err
		}
	}
	return nil
}

// AttachmentNames lists the run's files other than its manifest, cases, journal, budget, reviews and tables.
func AttachmentNames(r *runs.Run) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		own := slices.Contains([]string{runformat.ManifestFile, casesFile, journalFile, ledgerFile, runformat.LockFile, runformat.ReviewsFile}, name) || path.Ext(name) == tableExtension
		if err == nil && !own && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// Attachments reads the files that AttachmentNames lists.
func Attachments(r *runs.Run) (map[string][]byte, error) {
	names, err := AttachmentNames(r)
	files := map[string][]byte{}
	for _, name := range names {
		var readErr error
		files[name], readErr = ReadFile(r, name)
		err = cmp.Or(err, readErr)
	}
	return files, err
}

// JournalPath is where the run's journal grows.
func JournalPath(r *runs.Run) string { return filepath.Join(r.Dir, journalFile) }

// ParseJournal is OpenJournal for the bytes of a journal from another machine.
func ParseJournal(name string, data []byte) (*Log, error) {
	return indexLog(name, bytes.NewReader(data), journalFormat, true)
}

// Leave releases a new run without ending it, as if it had been interrupted
// after writing the given journal, which may be empty.
func (w *Writer) Leave(journal []byte) (*runs.Run, error) {
	w.release()
	if len(journal) > 0 {
		if err := w.WriteFile(journalFile, journal); err != nil {
			return nil, err
		}
	}
	return runs.Open(w.Dir)
}

// Restart empties a run's journal, for results from elsewhere to take its place.
func Restart(r *runs.Run) (*Writer, error) {
	cases, err := Cases(r)
	if err != nil {
		return nil, err
	}
	w := &Writer{Run: *r}
	if err := w.acquire(); err != nil {
		return nil, err
	}
	w.markRunning()
	// The manifest goes first, so that no checksum is left to contradict the journal.
	if err := cmp.Or(writeManifest(w.Dir, w.Manifest), w.start(caseSlice(cases), 0)); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// Used returns what the run has used of its caps, calls in flight included, and
// false if it has no cap or has made no live call.
func Used(r *runs.Run) (calls int, cost float64, known bool) {
	calls, cost, err := (&Writer{Run: runs.Run{Dir: r.Dir}}).Used()
	return calls, cost, err == nil && (calls > 0 || cost > 0)
}
