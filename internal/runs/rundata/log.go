package rundata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/runs"
)

const (
	journalFormat   = "forklab.journal"
	recordingFormat = "forklab.recording"
	logVersion      = 2
	// pendingFormat is a journal that may be headed as a recording, as the first release's proxy did.
	pendingFormat = "forklab.pending"
)

var byteOrderMark = []byte("\uFEFF")

// Header is the first line of a journal or a recording.
type Header struct {
	Format   string `json:"format"`
	Version  int    `json:"version"`
	Scenario string `json:"scenario,omitempty"`
	// Models gives the provider's ids behind each of the scenario's model names.
	Models   map[string][]string `json:"models,omitempty"`
	Identity map[string]string   `json:"identity,omitempty"`
	// Probes are as a Fork's, in a recording that has no forks.
	Probes []string `json:"probes,omitempty"`
	// Sequence says where each variant stopped, if it was recorded until it was decided.
	Sequence *runs.Sequence `json:"sequence,omitempty"`
}

// Log is an open journal or recording. It keeps only an index in memory, and
// many goroutines may use it.
type Log struct {
	*tape.Reader
	Header Header

	name     string
	file     io.ReaderAt
	forks    map[ForkID]tape.Span
	variants []string
	probes   probeIndex
	// size is where the last whole line ends.
	size int64
	// runDir is the folder of a run's journal.
	runDir string
	// unvouched says that neither a checksum nor the lines' sums cover all of a run's journal.
	unvouched bool
}

// OpenRecording opens a recording, compressed if its name ends in .zst.
func OpenRecording(path string) (*Log, error) {
	if !strings.HasSuffix(path, ".zst") {
		return openLog(path, recordingFormat, false)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return openPacked(path, file)
}

// ParseRecording is OpenRecording for the bytes of the file called name.
func ParseRecording(name string, data []byte) (*Log, error) {
	if strings.HasSuffix(name, ".zst") {
		return openPacked(name, bytes.NewReader(data))
	}
	return indexLog(name, bytes.NewReader(data), recordingFormat, false)
}

// OpenJournal opens the run's journal as it stands.
func OpenJournal(r *runs.Run) (*Log, error) {
	if err := verify(r, journalFile); err != nil {
		return nil, err
	}
	log, err := openLog(JournalPath(r), journalFormat, r.Checksums[journalFile] == "")
	if isDamage(err) {
		return nil, fmt.Errorf("%w, %s", err, salvageMend(r))
	}
	if err != nil {
		return nil, err
	}
	log.Header.Identity = r.Identity
	log.Header.Sequence = r.Plan.Sequence
	log.runDir = r.Dir
	return log, nil
}

func openLog(path, format string, bySums bool) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return indexFile(path, file, format, bySums)
}

func indexFile(name string, file *os.File, format string, bySums bool) (*Log, error) {
	log, err := indexLog(name, file, format, bySums)
	if err != nil {
		_ = file.Close()
	}
	return log, err
}

func emptyLog(name string, file io.ReaderAt) *Log {
	return &Log{Reader: tape.NewReader(file), name: name, file: file, forks: map[ForkID]tape.Span{}}
}

func indexLog(name string, file io.ReaderAt, format string, bySums bool) (*Log, error) {
	l := emptyLog(name, file)
	source := blocks{file: file}
	check := inspector{bySums: bySums}
	for number := 1; ; {
		block, err := source.next()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; restore the file, or move it away", name, number, err)
		}
		// A journal's last line may be torn by a crash, and then never happened.
		if len(block) == 0 || format != recordingFormat && block[len(block)-1] != '\n' {
			break
		}
		if number == 1 {
			header, _, _ := bytes.Cut(block, []byte("\n"))
			if err := l.readHeader(header, format); err != nil {
				return nil, err
			}
			l.unvouched = bySums && !hasRightSum(header)
		}
		if fault := l.indexBlock(block, &check); fault >= 0 {
			return nil, l.damaged(fmt.Sprintf("%s:%d", name, number+fault))
		}
		number += bytes.Count(block, []byte("\n"))
	}
	if l.size == 0 && format == recordingFormat {
		return nil, fmt.Errorf("%s is empty; delete it and record again", name)
	}
	return l, nil
}

// indexBlock returns the index of the first of its lines that is damaged, or -1.
func (l *Log) indexBlock(block []byte, check *inspector) int {
	// Checking the lines takes as long as indexing them, so another core does that.
	found := make(chan int, 1)
	go func() { found <- check.firstFault(block) }()
	unknown := -1
	index := 0
	// The index clones what it keeps, and a copy would double the memory that a long line takes.
	for line := range strings.Lines(unsafe.String(unsafe.SliceData(block), len(block))) {
		if l.size > 0 && !l.index(line, tape.Span{Offset: l.size, Length: len(line)}) {
			unknown = index
			break
		}
		l.size += int64(len(line))
		index++
	}
	if fault := <-found; fault >= 0 && (unknown < 0 || fault < unknown) {
		return fault
	}
	return unknown
}

// damage is the refusal of a file that is not as it was written.
type damage struct{ error }

func isDamage(err error) bool { return errors.As(err, new(damage)) }

func salvageMend(r *runs.Run) string {
	return "or start again with `--reuse " + r.ID + "`, which takes every intact answer"
}

func (l *Log) readHeader(line []byte, format string) error {
	err := json.Unmarshal(bytes.TrimPrefix(line, byteOrderMark), &l.Header)
	if format == pendingFormat && l.Header.Format == recordingFormat {
		l.Header.Format = journalFormat
	}
	if format == pendingFormat {
		format = journalFormat
	}
	switch {
	case l.Header.Format == format && l.Header.Version > logVersion:
		return &runs.TooNewError{Path: l.name, Version: l.Header.Version, Known: logVersion}
	case err != nil || l.Header.Format != format:
		return damage{fmt.Errorf("%s:1: this is not the start of a %s; restore the file, or move it away", l.name, strings.ReplaceAll(format, ".", " "))}
	}
	return nil
}

func (l *Log) damaged(place string) error {
	mend := "restore it from a copy"
	if l.Header.Format == recordingFormat {
		mend = "restore it from git (after a merge conflict, take either side and record again)"
	}
	return damage{errors.New(place + ": the file is damaged, or was edited; " + mend)}
}

func (l *Log) index(text string, at tape.Span) bool {
	if strings.TrimSpace(text) == "" {
		return true
	}
	line := gjson.Parse(text)
	kind, _, _ := strings.Cut(strings.TrimLeft(line.Raw, `{ "`), `"`)
	if kind != "fork" {
		return l.Index(kind, line, at)
	}
	field := func(path string) string { return strings.Clone(gjson.Get(text, path).Str) }
	id := ForkID{field("fork.phase"), field("fork.variant"), field("fork.case"), int(gjson.Get(text, "fork.trial").Num)}
	// A later line replaces an earlier one, as when a resumed fork ends.
	l.forks[id] = at
	if id.Phase != Warmup && !slices.Contains(l.variants, id.Variant) {
		l.variants = append(l.variants, id.Variant)
	}
	return true
}

// Forks lists the forks in the order of the file.
func (l *Log) Forks() []ForkID { return tape.InFileOrder(l.forks) }

// Variants lists those that have a fork.
func (l *Log) Variants() []string { return l.variants }

// Fork returns a fork's entry, or nil if it has none.
func (l *Log) Fork(id ForkID) (*Fork, error) {
	at, ok := l.forks[id]
	if !ok {
		return nil, nil
	}
	data, err := at.Read(l.file)
	if err != nil {
		return nil, err
	}
	var line forkLine
	if err := json.Unmarshal(data, &line); err != nil || line.Fork == nil || line.Fork.ForkID != id {
		return nil, l.damaged(l.name)
	}
	if l.unvouched && !hasRightSum(data) && !line.Fork.scoreAddsUp() {
		return nil, l.damaged(fmt.Sprintf("%s (the score of variant %s, case %s, trial %d)", l.name, id.Variant, id.Case, id.Trial))
	}
	line.Fork.forgetWildUsage()
	return line.Fork, nil
}

// Records reports whether a recording's entry for a fork is, byte for byte, the
// one that the fork would get. That is quicker to see than to read the entry.
func (l *Log) Records(fork *Fork) bool {
	at, ok := l.forks[fork.ForkID]
	if !ok || l.Header.Format != recordingFormat {
		return false
	}
	line := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(line)
	line.Reset()
	if newEncoder(line).Encode(forkLine{fork.slim()}) != nil || line.Len() != at.Length {
		return false
	}
	entry, err := at.Read(l.file)
	return err == nil && bytes.Equal(entry, line.Bytes())
}

// Close closes the file. A nil Log has none.
func (l *Log) Close() {
	if l == nil {
		return
	}
	if file, ok := l.file.(io.Closer); ok {
		_ = file.Close()
	}
}
