package rundata

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

var phases = []string{Warmup, Setup, Main}

// WriteRecording replaces the recording at path with the forks of a journal. A
// fork that the journal lacks, or that failed there, keeps its entry in old,
// which may be nil. The answers of a failed fork are kept, since they were paid for.
func WriteRecording(path string, header Header, journal, old *Log) error {
	return replaceFile(path, journal.runDir, func(file io.Writer) error { return encodeRecording(file, path, header, journal, old) })
}

func encodeRecording(file io.Writer, path string, header Header, journal, old *Log) error {
	buffered := bufio.NewWriterSize(file, 1<<16)
	w := &recordingWriter{out: buffered, logs: []*Log{journal}, written: map[tape.Key]bool{}}
	if old != nil {
		w.logs = append(w.logs, old)
	}
	finish := func() error { return nil }
	if strings.HasSuffix(path, ".zst") {
		packer, err := zstd.NewWriter(buffered)
		if err != nil {
			return err
		}
		w.out, finish = packer, packer.Close
	}
	if err := cmp.Or(w.write(header), finish(), buffered.Flush()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

type recordingWriter struct {
	out io.Writer
	// logs are searched in order, the journal first.
	logs    []*Log
	tape    tape.Writer
	written map[tape.Key]bool
	line    []byte
}

func (w *recordingWriter) write(header Header) error {
	header.Format, header.Version = recordingFormat, logVersion
	encoder := newEncoder(w.out)
	if err := encoder.Encode(header); err != nil {
		return err
	}
	for _, id := range w.forkOrder() {
		fork, err := w.recordable(id)
		if err != nil {
			return err
		}
		if fork == nil {
			continue
		}
		for _, call := range fork.Calls {
			if err := w.writeAnswer(fork.Key(call)); err != nil {
				return err
			}
		}
		if err := encoder.Encode(forkLine{fork}); err != nil {
			return err
		}
	}
	loose := slices.DeleteFunc(w.logs[0].Keys(), func(key tape.Key) bool { return w.written[key] })
	// The forks that stay from an old recording need what its tools offered.
	for _, old := range w.logs[1:] {
		loose = append(loose, slices.DeleteFunc(old.Keys(), func(key tape.Key) bool { return key.Scope != tape.ListingScope })...)
	}
	slices.SortStableFunc(loose, func(a, b tape.Key) int { return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(a.Trial, b.Trial)) })
	for _, key := range loose {
		if err := w.writeAnswer(key); err != nil {
			return err
		}
	}
	return nil
}

// forkOrder depends on names alone, so reordering a table or the variants changes no line.
func (w *recordingWriter) forkOrder() (ids []ForkID) {
	for _, log := range w.logs {
		ids = append(ids, log.Forks()...)
	}
	slices.SortFunc(ids, func(a, b ForkID) int {
		return cmp.Or(
			cmp.Compare(slices.Index(phases, a.Phase), slices.Index(phases, b.Phase)),
			cmp.Compare(a.Case, b.Case), cmp.Compare(a.Trial, b.Trial), cmp.Compare(a.Variant, b.Variant),
		)
	})
	return slices.Compact(ids)
}

func (w *recordingWriter) recordable(id ForkID) (*Fork, error) {
	for _, log := range w.logs {
		fork, err := log.Fork(id)
		if err != nil {
			return nil, err
		}
		if fork != nil && fork.Repeatable() {
			return fork.slim(), nil
		}
	}
	return nil, nil
}

// Repeatable reports whether a replay should end as the fork did: it finished,
// or a provider rejected a request in its last step.
func (f *Fork) Repeatable() bool {
	return f.Status == runs.Done || f.Status == runs.Error && slices.ContainsFunc(f.Calls, f.endsInRejection) && !slices.ContainsFunc(f.Calls, f.neverAnswered)
}

func (f *Fork) endsInRejection(c Call) bool {
	return c.Outcome == "rejected" && c.Step == f.Calls[len(f.Calls)-1].Step
}

func (f *Fork) neverAnswered(c Call) bool {
	return c.N == 0 && !slices.ContainsFunc(f.Calls, func(retry Call) bool { return retry.Hash == c.Hash && retry.N > 0 })
}

func (w *recordingWriter) writeAnswer(key tape.Key) error {
	i := slices.IndexFunc(w.logs, func(log *Log) bool { return log.Has(key) })
	if i < 0 || w.written[key] {
		return nil
	}
	w.written[key] = true
	answer, _, err := w.logs[i].Answer(key)
	if err != nil || answer.IsPlaceholder() {
		return err
	}
	request, err := w.logs[i].Split(key.Hash)
	if err != nil {
		return fmt.Errorf("%s: %w", w.logs[i].name, err)
	}
	answer.Live = false
	answer.Shared = false
	if w.line, err = w.tape.Append(w.line[:0], request, answer); err != nil {
		return fmt.Errorf("%s: %w", w.logs[i].name, err)
	}
	_, err = w.out.Write(w.line)
	return err
}

// slim keeps what labels and comparisons need, and nothing that varies between
// two recordings of the same answers.
func (f *Fork) slim() *Fork {
	slim := &Fork{ForkID: f.ForkID, Status: f.Status, Failure: f.Failure, Cluster: f.Cluster, Independent: f.Independent, Score: f.Score, Passed: f.Passed, Probes: f.Probes}
	slim.Results = f.Results
	slim.FileDigests = f.DigestsOfFiles()
	for _, step := range f.Steps {
		if step.Digest == "" {
			continue
		}
		kept := Step{Step: step.Step, StimulusID: step.StimulusID, Reply: step.Reply, Digest: step.Digest, Events: make([]Event, 0, len(step.Events))}
		for _, e := range step.Events {
			kept.Events = append(kept.Events, Event{Event: minds.Event{Type: e.Type, Component: e.Component}, Digest: e.Digest, Shape: e.Shape})
		}
		slim.Steps = append(slim.Steps, kept)
	}
	for _, c := range f.Calls {
		if c.N > 0 {
			slim.Calls = append(slim.Calls, Call{Step: c.Step, Scope: c.Scope, Role: c.Role, Model: c.Model, Hash: c.Hash, N: c.N, Number: c.Number, Owned: c.Owned, Outcome: c.Outcome, Cost: c.Cost})
		}
	}
	for _, e := range f.Expectations {
		e.Reason = ""
		slim.Expectations = append(slim.Expectations, e)
	}
	return slim
}
