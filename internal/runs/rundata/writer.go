package rundata

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/runs"
)

// Writer adds to one run, and keeps every other process from doing so. Many
// goroutines may use it. End it with Finish.
type Writer struct {
	runs.Run
	lock    *flock.Flock
	journal *journal
	ledger  *os.File

	mutex  sync.Mutex
	tables *tableSet
}

// Create starts a run. files are the other inputs that it needs to stand alone.
func Create(s runs.Store, m runs.Manifest, cases []Case, files map[string][]byte) (*Writer, error) {
	return CreateFrom(s, m, caseSlice(cases), files)
}

// CreateFrom is Create for cases that are held in another form. They must not change until the run has ended.
func CreateFrom(s runs.Store, m runs.Manifest, cases CaseList, files map[string][]byte) (*Writer, error) {
	m.Format, m.Version, m.Status, m.Started = runformat.Name, runformat.Version, runs.Running, time.Now().UTC()
	m.ID = strings.Replace(m.Started.Format("20060102-150405.000"), ".", "-", 1) + strings.ToLower(rand.Text()[:3])
	countPlan(&m, cases.Len())
	w := &Writer{Run: runs.Run{Dir: filepath.Join(s.Dir, runformat.RunsDir, m.ID), Manifest: m}}
	if err := os.MkdirAll(w.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := w.acquire(); err != nil {
		return nil, err
	}
	// The store ignores itself, so that nobody commits it by accident.
	_ = os.WriteFile(filepath.Join(s.Dir, runformat.RunsDir, ".gitignore"), []byte("*\n"), 0o644)
	err := writeCases(w.Dir, cases)
	for name, data := range files {
		err = cmp.Or(err, w.WriteFile(name, data))
	}
	if err == nil {
		w.Checksums, err = checksumAll(w.Dir, nil)
	}
	if err == nil {
		w.markRunning()
		err = w.start(cases, 0)
	}
	if err != nil {
		w.release()
		_ = os.RemoveAll(w.Dir)
		return nil, err
	}
	return w, nil
}

// Reopen goes on with a run under a scenario that may have other limits, and
// returns its journal so far for the caller to close. Of the forks there, those
// that keep accepts stay, and the rest count as not run.
func Reopen(r *runs.Run, scenario json.RawMessage, keep func(*Fork) bool) (*Writer, *Log, error) {
	w := &Writer{Run: runs.Run{Dir: r.Dir}}
	if err := w.acquire(); err != nil {
		return nil, nil, err
	}
	log, err := w.reopen(scenario, keep)
	if err != nil {
		log.Close()
		w.release()
		return nil, nil, err
	}
	return w, log, nil
}

func (w *Writer) reopen(scenario json.RawMessage, keep func(*Fork) bool) (log *Log, err error) {
	if w.Manifest, err = readManifest(w.Dir); err != nil {
		return nil, err
	}
	cases, err := Cases(&w.Run)
	if err != nil {
		return nil, err
	}
	if log, err = OpenJournal(&w.Run); err != nil {
		return nil, err
	}
	w.markRunning()
	w.Scenario, w.Reproducibility, w.Previous = scenario, "", ""
	if err := w.start(caseSlice(cases), log.size); err != nil {
		return log, err
	}
	return log, w.tables.addFrom(log, keep)
}

func (w *Writer) markRunning() {
	w.Version = runformat.Version
	w.Status = runs.Running
	w.StopReason = ""
	w.StopKind = ""
	w.Checksums = maps.Clone(w.Checksums)
	maps.DeleteFunc(w.Checksums, func(name, _ string) bool { return !isInput(name) })
	w.Finished = time.Time{}
}

func (w *Writer) acquire() error {
	w.lock = flock.New(filepath.Join(w.Dir, runformat.LockFile))
	// A reader holds the lock for an instant to see whether the run is alive.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	locked, err := w.lock.TryLockContext(ctx, 10*time.Millisecond)
	if !locked && ctx.Err() != nil {
		return fmt.Errorf("another process is writing the run %s; wait for it, or stop it", filepath.Base(w.Dir))
	}
	return err
}

func (w *Writer) start(cases CaseList, journalSize int64) (err error) {
	if w.journal, err = openJournal(filepath.Join(w.Dir, journalFile), journalSize, nil); err != nil {
		return err
	}
	if w.tables, err = newTableSet(w.Dir, w.Manifest, cases); err != nil {
		return err
	}
	return writeManifest(w.Dir, w.Manifest)
}

func (w *Writer) release() {
	if w.journal != nil {
		_ = w.journal.close()
	}
	if w.tables != nil {
		w.tables.discard()
	}
	_ = w.ledger.Close()
	_ = w.lock.Close()
}

// Amend changes a run's manifest at once, so that a kill cannot undo it. Call it before any fork is added.
func Amend(w *Writer, change func(*runs.Manifest)) error {
	change(&w.Manifest)
	return writeManifest(w.Dir, w.Manifest)
}

// WriteFile adds a file to the run's folder.
func (w *Writer) WriteFile(name string, data []byte) error {
	path := filepath.Join(w.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(w.Dir))
}

// AppendAnswer journals an answer. A live one has reached the file when it returns.
func (w *Writer) AppendAnswer(request tape.Request, answer tape.Answer) error {
	return w.journal.appendAnswer(request, answer)
}

// KeepUnanswered journals a request that got no answer, so that it can be read.
func KeepUnanswered(w *Writer, request tape.Request) error { return w.journal.appendRequest(request) }

// AppendFork journals a fork that has ended.
func (w *Writer) AppendFork(fork *Fork) error {
	if err := w.journal.appendFork(fork); err != nil {
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.tables.add(fork)
}

// Progress returns the totals so far.
func (w *Writer) Progress() runs.Totals {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	totals := w.tables.totals
	totals.Sequence = w.tables.plan.Sequence
	return totals
}

// Finish writes the tables and the manifest, and releases the run. Planned
// forks that never started count as stopped. conclude may add to the manifest
// once its status and totals are known.
func (w *Writer) Finish(stopReason string, conclude func(*runs.Manifest)) (*runs.Run, error) {
	defer w.release()
	if err := w.journal.drain(); err != nil {
		return nil, err
	}
	knownSums := w.journal.knownSums()
	// The journal goes to disk while the tables are finished.
	var closing errgroup.Group
	closing.Go(w.journal.close)
	w.journal = nil
	if err := cmp.Or(w.seal(stopReason, knownSums, conclude), closing.Wait()); err != nil {
		return nil, err
	}
	return &runs.Run{Dir: w.Dir, Manifest: w.Manifest}, writeManifest(w.Dir, w.Manifest)
}

func (w *Writer) seal(stopReason string, knownSums map[string]string, conclude func(*runs.Manifest)) (err error) {
	if err := w.tables.addUnstarted(stopReason); err != nil {
		return err
	}
	w.Status, w.Totals, w.Finished = runs.Done, w.tables.totals, time.Now().UTC()
	if w.Totals.Stopped > 0 {
		w.Status, w.StopReason = runs.Stopped, stopReason
	}
	conclude(&w.Manifest)
	if err := w.tables.commit(w.Manifest); err != nil {
		return err
	}
	w.Checksums, err = checksumAll(w.Dir, knownSums)
	return err
}
