package rundata

import (
	"bytes"
	"fmt"
	"os"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/runs"
)

// Salvage opens a run's journal for its answers, passing over damaged lines, whose
// numbers it returns. An answer stands by itself, but its request may be lost.
func Salvage(r *runs.Run) (log *Log, skipped []int, err error) {
	log, refusal := OpenJournal(r)
	if refusal == nil || !isDamage(refusal) {
		return log, nil, refusal
	}
	file, err := os.Open(JournalPath(r))
	if err != nil {
		return nil, nil, err
	}
	log = emptyLog(file.Name(), file)
	log.Header = Header{Format: journalFormat, Identity: r.Identity}
	skipped, summed, err := log.indexIntact()
	if err == nil && len(skipped) == 0 && !summed {
		// The file has changed, and no line shows where.
		err = refusal
	}
	if err != nil {
		log.Close()
		return nil, nil, err
	}
	return log, skipped, nil
}

func (l *Log) indexIntact() (skipped []int, summed bool, err error) {
	source := blocks{file: l.file}
	for number := 1; ; {
		block, err := source.next()
		if err != nil {
			return nil, false, fmt.Errorf("%s:%d: %w", l.name, number, err)
		}
		if len(block) == 0 {
			return skipped, summed, nil
		}
		for line := range bytes.Lines(block) {
			summed = summed || hasRightSum(line)
			if !l.indexPieces(line, number == 1) && bytes.HasSuffix(line, []byte("\n")) {
				skipped = append(skipped, number)
			}
			number++
		}
	}
}

// indexPieces reports whether a line is whole. Zeros may have taken only the break between two that are.
func (l *Log) indexPieces(line []byte, isHeader bool) (isWhole bool) {
	isWhole = bytes.IndexByte(line, 0) < 0
	for len(line) > 0 {
		piece, rest, _ := bytes.Cut(line, []byte{0})
		check := inspector{bySums: true}
		if !check.passes(piece) || !l.index(string(piece), tape.Span{Offset: l.size, Length: len(piece)}) && !isHeader {
			isWhole = false
		}
		rest = bytes.TrimLeft(rest, "\x00")
		l.size += int64(len(line) - len(rest))
		line = rest
	}
	return isWhole
}
