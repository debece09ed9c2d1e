package rundata

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/forklab/forklab/runs"
)

// Results gives access to a run's tables. Close it after use.
type Results struct {
	run *runs.Run
	// scratch holds the tables of a run that has not ended, made from its journal so far.
	scratch string

	mutex sync.Mutex
	open  map[string]*Table
}

// OpenResults opens the run's tables. Those of an unfinished run show its
// unfinished forks as stopped, and update the run's Totals.
func OpenResults(r *runs.Run) (*Results, error) {
	results := &Results{run: r, open: map[string]*Table{}}
	if r.Ended() {
		return results, nil
	}
	var err error
	if results.scratch, err = os.MkdirTemp("", "forklab-partial-"); err != nil {
		return nil, err
	}
	if r.Totals, err = derive(r, results.scratch, "not finished yet"); err != nil {
		results.Close()
		return nil, err
	}
	return results, nil
}

// derive writes the tables of the journal so far into dir.
func derive(r *runs.Run, dir, stopReason string) (runs.Totals, error) {
	cases, err := Cases(r)
	if err != nil {
		return r.Totals, err
	}
	log, err := OpenJournal(r)
	if err != nil {
		return r.Totals, err
	}
	defer log.Close()
	tables, err := newTableSet(dir, r.Manifest, cases)
	if err != nil {
		return r.Totals, err
	}
	defer tables.discard()
	if err := tables.addFrom(log, func(*Fork) bool { return true }); err != nil {
		return r.Totals, err
	}
	tables.addUnstarted(stopReason)
	return tables.totals, tables.commit(r.Manifest)
}

// Table opens one table, after checking it against its checksum.
func (r *Results) Table(name string) (*Table, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if table := r.open[name]; table != nil {
		return table, nil
	}
	dir, err := r.dirOf(name)
	if err != nil {
		return nil, err
	}
	table, err := openTable(filepath.Join(dir, name+tableExtension))
	if err == nil {
		r.open[name] = table
	}
	return table, err
}

// StoresToolUses is false of a run whose `tool_uses` takes a pass over its journal. Such a run declared no tools.
func StoresToolUses(r *runs.Run) bool {
	return !r.Ended() || r.Checksums["tool_uses"+tableExtension] != ""
}

// dirOf makes a table from the journal if the run ended before there was such a table.
func (r *Results) dirOf(table string) (dir string, err error) {
	switch {
	case !r.run.Ended():
		return r.scratch, nil
	case table != "tool_uses" || StoresToolUses(r.run):
		return r.run.Dir, verify(r.run, table+tableExtension)
	}
	r.scratch, err = os.MkdirTemp("", "forklab-derived-")
	if err == nil {
		_, err = derive(r.run, r.scratch, r.run.StopReason)
	}
	return r.scratch, err
}

// Close closes every table.
func (r *Results) Close() {
	for _, table := range r.open {
		_ = table.file.Close()
	}
	if r.scratch != "" {
		_ = os.RemoveAll(r.scratch)
	}
}

// Table is an open Arrow file. Many goroutines may read its batches at once.
type Table struct {
	Columns []Column
	file    *os.File
	reader  *ipc.FileReader
}

func openTable(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader, err := ipc.NewFileReader(file)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not an Arrow file: %w", path, err)
	}
	t := &Table{file: file, reader: reader}
	for _, field := range reader.Schema().Fields() {
		column := Column{Name: field.Name}
		for columnType, arrowType := range arrowTypes {
			if arrow.TypeEqual(field.Type, arrowType) {
				column.Type = columnType
			}
		}
		t.Columns = append(t.Columns, column)
	}
	return t, nil
}

// Batches is the number of batches.
func (t *Table) Batches() int { return t.reader.NumRecords() }

// Batch reads one batch, of at most 2,048 rows.
func (t *Table) Batch(index int) (Batch, error) {
	record, err := t.reader.RecordAt(index)
	if err != nil {
		return Batch{}, fmt.Errorf("%s: %w", t.file.Name(), err)
	}
	return Batch{Rows: int(record.NumRows()), record: record}, nil
}

// Batch is some rows of a table.
type Batch struct {
	Rows   int
	record arrow.Record
}

// Vector is one column of a batch. Only the accessor for its type is set.
type Vector struct {
	IsNull func(row int) bool
	Text   func(row int) string
	Int    func(row int) int64
	Float  func(row int) float64
	Bool   func(row int) bool
}

// Vector returns a column by its position, without copying it.
func (b Batch) Vector(column int) Vector {
	values := b.record.Column(column)
	v := Vector{IsNull: values.IsNull}
	switch typed := values.(type) {
	case *array.Int64:
		v.Int = typed.Value
	case *array.Float64:
		v.Float = typed.Value
	case *array.Boolean:
		v.Bool = typed.Value
	default:
		v.Text = values.ValueStr
	}
	return v
}
