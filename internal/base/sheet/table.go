package sheet

import (
	"fmt"
	"os"

	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

// table is one reading of a file, with what it has used of its limits.
type table struct {
	Source
	add func(*tree.Node)
	// isPacked says that the file may hold far more than its size.
	isPacked bool

	// The rest serve binary formats. limit bounds both the cells and the reader's buffers.
	size, limit, spent int64
	// row is the number of the row being read, which has so many values and bytes so far.
	row, values, rowBytes int
}

func (t *table) problem(line int, mend, format string, args ...any) problem.Problem {
	return problem.Problem{File: t.Path, Line: line, What: fmt.Sprintf(format, args...), Mend: mend}
}

func (t *table) checkRows(rows int64) error {
	if t.isPacked && rows > maxPackedRows {
		return t.problem(0, "split it, or save it as plain .jsonl or .csv", "the table has more rows than the limit of %d for a packed file", maxPackedRows)
	}
	return nil
}

func (t *table) rowTooLong(line int) error {
	return t.problem(line, "shorten it, or save the table as plain .jsonl or .csv", "this row is longer than the limit of %d MiB for a packed file", maxPackedRow>>20)
}

// readBinary turns panics into refusals. Arrow's readers panic on damaged
// files, and a panic is the only way for an allocator to stop them.
func (t *table) readBinary(file *os.File, read func(*table, *os.File) error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case problem.Problem:
			err = cause
		default:
			err = textfile.Damaged(t.Path, cause)
		}
		if t.spent > t.limit {
			err = textfile.TooLargeUnpacked(t.Path, t.limit)
		}
	}()
	return read(t, file)
}

// spend counts cells as they are made, since a file may store once a text that a million of them hold.
func (t *table) spend(bytes int) {
	t.spent += int64(bytes)
	if t.spent > t.limit {
		panic("past the limit")
	}
}

func (t *table) startRow() {
	t.row++
	t.values = 0
	t.rowBytes = 0
}

// node makes a value of the current row.
func (t *table) node(kind tree.Kind, text string) *tree.Node {
	const leastCost = 8
	t.spend(max(len(text), leastCost))
	t.rowBytes += len(text)
	if t.rowBytes > maxPackedRow {
		panic(t.rowTooLong(t.row))
	}
	t.values++
	if t.values > tree.MaxValues {
		panic(t.problem(t.row, "remove its longest list", "in this row, %v", tree.ErrTooManyValues))
	}
	return &tree.Node{Kind: kind, Text: text, File: t.Path, Line: t.row}
}

func (t *table) put(object *tree.Node, key string, value *tree.Node) {
	t.spend(len(key))
	object.Keys = append(object.Keys, key)
	object.Items = append(object.Items, value)
}

// allocator holds the buffers that Arrow's readers have at one time to the table's limit.
type allocator struct {
	table *table
	held  int64
}

func (a *allocator) Allocate(size int) []byte {
	if int64(size) > a.table.limit-a.held {
		a.table.spend(int(a.table.limit) + 1)
	}
	a.held += int64(size)
	return memory.NewGoAllocator().Allocate(size)
}

func (a *allocator) Reallocate(size int, old []byte) []byte {
	a.Free(old)
	grown := a.Allocate(size)
	copy(grown, old)
	return grown
}

func (a *allocator) Free(buffer []byte) { a.held -= int64(len(buffer)) }
