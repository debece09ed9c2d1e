package rundata

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/runs"
)

const (
	journalFormat   = "forklab.journal"
	recordingFormat = "forklab.recording"
	logVersion      = 1
	// pendingFormat is a journal that may be headed as a recording, as the first release's proxy did.
	pendingFormat = "forklab.pending"

	maxLineBytes = 1 << 30
	// maxUnpackedBytes bounds a compressed recording, which is read into memory.
	maxUnpackedBytes = 8 << 30
)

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
}

// OpenRecording opens a recording, compressed if its name ends in .zst.
func OpenRecording(path string) (*Log, error) {
	if !strings.HasSuffix(path, ".zst") {
		return openLog(path, recordingFormat)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseRecording(path, data)
}

// ParseRecording is OpenRecording for the bytes of the file called name.
func ParseRecording(name string, data []byte) (*Log, error) {
	if strings.HasSuffix(name, ".zst") {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpackedBytes))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		if data, err = decoder.DecodeAll(data, nil); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); restore it, or delete it and record again", name, err)
		}
	}
	return indexLog(name, bytes.NewReader(data), recordingFormat)
}

// OpenJournal opens the run's journal as it stands.
func OpenJournal(r *runs.Run) (*Log, error) {
	if err := verify(r, journalFile); err != nil {
		return nil, err
	}
	log, err := openLog(filepath.Join(r.Dir, journalFile), journalFormat)
	if err == nil {
		log.Header.Identity = r.Identity
	}
	return log, err
}

func openLog(path, format string) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	log, err := indexLog(path, file, format)
	if err != nil {
		_ = file.Close()
	}
	return log, err
}

func scanLines(file io.ReaderAt, format string) *bufio.Scanner {
	scanner := bufio.NewScanner(io.NewSectionReader(file, 0, math.MaxInt64))
	scanner.Buffer(make([]byte, 1<<18), maxLineBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		}
		// A journal's last line may be torn by a crash, and then never happened.
		if atEOF && len(data) > 0 && format == recordingFormat {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return scanner
}

// firstInvalidLine returns the number of the first line after the header that is not JSON, or zero.
func firstInvalidLine(file io.ReaderAt, format string) int {
	scanner := scanLines(file, format)
	for number := 1; scanner.Scan(); number++ {
		if line := scanner.Bytes(); number > 1 && !gjson.ValidBytes(line) && len(bytes.TrimSpace(line)) > 0 {
			return number
		}
	}
	return 0
}

func indexLog(name string, file io.ReaderAt, format string) (*Log, error) {
	l := &Log{Reader: tape.NewReader(file), name: name, file: file, forks: map[ForkID]tape.Span{}}
	// Checking the lines takes as long as indexing them, so another core does that.
	invalid := make(chan int, 1)
	go func() { invalid <- firstInvalidLine(file, format) }()
	scanner, unknown := scanLines(file, format), 0
	for number := 1; unknown == 0 && scanner.Scan(); number++ {
		at := tape.Span{Offset: l.size, Length: len(scanner.Bytes())}
		l.size += int64(at.Length)
		if number == 1 {
			if err := l.readHeader(scanner.Bytes(), format); err != nil {
				return nil, err
			}
		} else if !l.index(scanner.Text(), at) {
			unknown = number
		}
	}
	if number := <-invalid; number+unknown > 0 {
		return nil, l.damaged(fmt.Sprintf("%s:%d", name, min(cmp.Or(number, unknown), cmp.Or(unknown, number))))
	}
	if err := scanner.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if l.size == 0 && format == recordingFormat {
		return nil, fmt.Errorf("%s is empty; delete it and record again", name)
	}
	return l, nil
}

func (l *Log) readHeader(line []byte, format string) error {
	err := json.Unmarshal(bytes.TrimPrefix(line, []byte("\uFEFF")), &l.Header)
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
		return fmt.Errorf("%s:1: this is not the start of a %s; restore the file, or move it away", l.name, strings.ReplaceAll(format, ".", " "))
	}
	return nil
}

func (l *Log) damaged(place string) error {
	mend := "restore it from a copy"
	if l.Header.Format == recordingFormat {
		mend = "restore it from git (after a merge conflict, take either side and record again)"
	}
	return errors.New(place + ": the file is damaged; " + mend)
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
	field := func(name string) gjson.Result { return gjson.Get(text, "fork."+name) }
	id := ForkID{strings.Clone(field("phase").Str), strings.Clone(field("variant").Str), strings.Clone(field("case").Str), int(field("trial").Num)}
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
