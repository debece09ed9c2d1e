package rundata

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/runs"
)

// A journal has no checksum until its run ends, so each line ends with that of its own
// start. It is one more key of the line's object, which the first release passes over.
const (
	sumKey   = "crc"
	sumStart = `,"` + sumKey + `":"`
	sumBytes = len(sumStart) + 2*crc32.Size + len(`"}`)
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendSum(out, start []byte) []byte {
	var sum [crc32.Size]byte
	binary.BigEndian.PutUint32(sum[:], crc32.Checksum(start, castagnoli))
	out = append(out, sumStart...)
	out = hex.AppendEncode(out, sum[:])
	return append(out, `"}`...)
}

// appendSummed appends lines that are each an object and a line break.
func appendSummed(out, lines []byte) []byte {
	for line := range bytes.Lines(lines) {
		start := line[:len(line)-len("}\n")]
		out = append(out, start...)
		out = appendSum(out, start)
		out = append(out, '\n')
	}
	return out
}

func hasRightSum(line []byte) bool {
	line = bytes.TrimRight(line, "\r\n")
	end := len(line) - sumBytes
	var room [sumBytes]byte
	return end > 0 && bytes.HasPrefix(line[end:], []byte(sumStart)) && bytes.Equal(line[end:], appendSum(room[:0], line[:end]))
}

// maxLineDepth is twice what encoding/json takes, so no line that was written is deeper.
const maxLineDepth = 20_000

// inspector tells whether a file's lines are as they were written.
type inspector struct {
	// bySums is set for a journal that no checksum vouches for.
	bySums bool
	// summed says that a line so far had a sum. Those of the first release have none.
	summed bool
}

func (i *inspector) passes(line []byte) bool {
	line = bytes.TrimPrefix(line, byteOrderMark)
	switch {
	case len(bytes.TrimSpace(line)) == 0:
		return true
	case i.bySums && hasRightSum(line):
		i.summed = true
		return true
	case i.summed, !tree.IsJSON(line, maxLineDepth):
		return false
	case i.bySums && gjson.GetBytes(line, sumKey).Exists():
		return false
	}
	return tape.FitsItsID(line)
}

// firstFault returns the index of the first of some lines that does not pass, or -1.
func (i *inspector) firstFault(lines []byte) int {
	index := 0
	for line := range bytes.Lines(lines) {
		if !i.passes(line) {
			return index
		}
		index++
	}
	return -1
}

// scoreAddsUp is the check that is left for a line without a sum.
func (f *Fork) scoreAddsUp() bool {
	const rounding = 1e-9
	score, passed := Score(f.Expectations)
	if f.Status != runs.Done || score == nil || passed == nil {
		return f.Score == nil && f.Passed == nil
	}
	return f.Score != nil && f.Passed != nil && math.Abs(*score-*f.Score) < rounding && *passed == *f.Passed
}

// forgetWildUsage makes unknown the counts and costs that the first release stored as a provider gave them.
func (f *Fork) forgetWildUsage() {
	for i := range f.Calls {
		if call := &f.Calls[i]; !call.IsCredible() || call.Cost != nil && *call.Cost < 0 {
			call.Usage = wire.Usage{}
			call.Cost = nil
		}
	}
}
