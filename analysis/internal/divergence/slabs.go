package divergence

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
)

const (
	// batchesPerSlab keeps a slab's traces to a few megabytes. A batch is 2,048 rows.
	batchesPerSlab = 64
	mostSlabs      = 1024
	pieceBytes     = 16 << 10
)

// visitor gets a row of a table, and the number of its fork in the plan.
type visitor func(fork int, v []rundata.Vector, row int)

// slabs deals a run's rows into parts that each hold whole clusters, so that only one
// part's traces are in memory at a time. A table is read once, and waits in a temporary file.
type slabs struct {
	count int
	file  *os.File
	size  int64
	// dealt has the pieces of each table for each slab.
	dealt map[string][][]piece
}

type piece struct {
	start  int64
	length int
}

func slabsFor(results *rundata.Results) (int, error) {
	batches := 0
	for _, name := range []string{"forks", "steps", "events", "calls", "state"} {
		table, err := results.Stored(name)
		if err != nil {
			return 0, err
		}
		batches += table.Batches()
	}
	return min(batches/batchesPerSlab+1, mostSlabs), nil
}

func (s *slabs) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *slabs) write(data []byte) (written piece, err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "forklab-divergence-")
		if err != nil {
			return written, err
		}
		// Without a name, it is gone once the process is, however that ends.
		_ = os.Remove(s.file.Name())
	}
	written = piece{s.size, len(data)}
	s.size += int64(len(data))
	_, err = s.file.Write(data)
	return written, err
}

// scanSlab is scanForks for the forks of one slab. A table must be asked for with the same columns each time.
func (s *study) scanSlab(slab int, name, columns string, visit visitor) error {
	if s.slabs.count == 1 {
		return s.scanForks(name, columns, visit)
	}
	table, err := s.results.Stored(name)
	if err != nil {
		return err
	}
	r := newRow(table, columns)
	if s.slabs.dealt[name] == nil {
		if err := s.deal(name, columns, r); err != nil {
			return err
		}
	}
	var data []byte
	for _, p := range s.slabs.dealt[name][slab] {
		data = slices.Grow(data[:0], p.length)[:p.length]
		if _, err := s.slabs.file.ReadAt(data, p.start); err != nil {
			return err
		}
		for rest := string(data); rest != ""; {
			rest = r.decode(rest)
			visit(r.fork, r.vectors, 0)
		}
	}
	return nil
}

func (s *study) deal(name, columns string, r *row) (failed error) {
	pieces, waiting := make([][]piece, s.slabs.count), make([][]byte, s.slabs.count)
	flush := func(slab int) {
		written, err := s.slabs.write(waiting[slab])
		if err != nil {
			failed = err
		}
		pieces[slab] = append(pieces[slab], written)
		waiting[slab] = waiting[slab][:0]
	}
	err := s.scanForks(name, columns, func(fork int, v []rundata.Vector, row int) {
		slab := int(s.clusterOf[fork/len(s.variants)/s.trials]) * s.slabs.count / s.cases.Len()
		waiting[slab] = r.encode(waiting[slab], fork, v, row)
		if len(waiting[slab]) >= pieceBytes {
			flush(slab)
		}
	})
	if err != nil {
		return err
	}
	for slab := range waiting {
		flush(slab)
	}
	s.slabs.dealt[name] = pieces
	return failed
}

// row is one row on its way through the file. Its vectors show the last one that was decoded.
type row struct {
	fork    int
	cells   []cell
	vectors []rundata.Vector
}

// cell has a Bool as 0 or 1 in number.
type cell struct {
	kind   rundata.Type
	isNull bool
	number int64
	text   string
}

func newRow(table *rundata.Table, columns string) *row {
	names := strings.Fields(columns)
	r := &row{cells: make([]cell, len(names))}
	for i, name := range names {
		c := &r.cells[i]
		for _, column := range table.Columns {
			if column.Name == name {
				c.kind = column.Type
			}
		}
		r.vectors = append(r.vectors, rundata.Vector{
			IsNull: func(int) bool { return c.isNull }, Text: func(int) string { return c.text },
			Int: func(int) int64 { return c.number }, Bool: func(int) bool { return c.number == 1 },
		})
	}
	return r
}

// encode gives each cell a number: 0 for NULL, and else one more than its value, or than the length of the text that follows.
func (r *row) encode(out []byte, fork int, v []rundata.Vector, row int) []byte {
	out = binary.AppendUvarint(out, uint64(fork))
	for i, c := range r.cells {
		switch {
		case v[i].IsNull(row):
			out = append(out, 0)
		case c.kind == rundata.Text:
			text := v[i].Text(row)
			out = binary.AppendUvarint(out, uint64(len(text)+1))
			out = append(out, text...)
		case c.kind == rundata.Int:
			out = binary.AppendUvarint(out, uint64(v[i].Int(row)+1))
		case v[i].Bool(row):
			out = append(out, 2)
		default:
			out = append(out, 1)
		}
	}
	return out
}

func (r *row) decode(data string) (rest string) {
	next := func() int64 {
		number, length := binary.Uvarint([]byte(data[:min(len(data), binary.MaxVarintLen64)]))
		data = data[length:]
		return int64(number)
	}
	r.fork = int(next())
	for i := range r.cells {
		c, number := &r.cells[i], next()
		*c = cell{kind: c.kind, isNull: number == 0, number: max(number-1, 0)}
		if c.kind == rundata.Text {
			c.text = data[:c.number]
			data = data[c.number:]
		}
	}
	return data
}
