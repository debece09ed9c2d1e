package rundata

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

	caseIDs   func() (*CaseIDs, error)
	unstarted func() (*unstartedRows, error)

	mutex sync.Mutex
	open  map[string]*Table
}

// OpenResults opens the run's tables. Those of an unfinished run show its
// unfinished forks as stopped, and update the run's Totals.
func OpenResults(r *runs.Run) (*Results, error) {
	results := &Results{run: r, open: map[string]*Table{}}
	results.caseIDs = sync.OnceValues(results.readCaseIDs)
	results.unstarted = sync.OnceValues(results.readUnstarted)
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
	tables, err := newTableSet(dir, r.Manifest, caseSlice(cases))
	if err != nil {
		return r.Totals, err
	}
	defer tables.discard()
	tables.listsAll = r.Ended() && r.Checksums[Unstarted+tableExtension] == ""
	if err := tables.addFrom(log, func(*Fork) bool { return true }); err != nil {
		return r.Totals, err
	}
	if err := tables.addUnstarted(stopReason); err != nil {
		return r.Totals, err
	}
	return tables.totals, tables.commit(r.Manifest)
}

// Table opens one table. `forks` has a row for every planned fork.
func (r *Results) Table(name string) (*Table, error) {
	table, err := r.Stored(name)
	if err != nil || name != "forks" || !r.hasStretches() {
		return table, err
	}
	whole := *table
	whole.unstarted, err = r.unstarted()
	return &whole, err
}

// Stored opens the rows of a table's own file, after checking it against its checksum.
// Of `forks`, it lacks those that Unstarted stands for, and has every fork that began.
func (r *Results) Stored(name string) (*Table, error) {
	if name == Unstarted && !r.hasStretches() {
		return &Table{Columns: ColumnsOf(name)}, nil
	}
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
		table.name = name
		r.open[name] = table
	}
	return table, err
}

// StoresToolUses is false of a run whose `tool_uses` takes a pass over its journal. Such a run declared no tools.
func StoresToolUses(r *runs.Run) bool {
	return !r.Ended() || r.Checksums["tool_uses"+tableExtension] != ""
}

// MayStoreToolUses is also false of a run whose file of them is empty.
func MayStoreToolUses(r *runs.Run) bool {
	table, err := openTable(filepath.Join(r.Dir, "tool_uses"+tableExtension))
	if err != nil {
		return StoresToolUses(r)
	}
	defer func() { _ = table.file.Close() }()
	return !r.Ended() || table.Batches() > 0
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
	name    string
	file    *os.File
	reader  *ipc.FileReader
	stored  int
	// unstarted, if set, has the batches that follow the stored ones.
	unstarted *unstartedRows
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
	t := &Table{file: file, reader: reader, stored: reader.NumRecords()}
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
func (t *Table) Batches() int {
	if t.unstarted == nil {
		return t.stored
	}
	return t.stored + t.unstarted.batches()
}

// Batch reads one batch, of at most 2,048 rows.
func (t *Table) Batch(index int) (Batch, error) {
	if index >= t.stored {
		return t.unstarted.batch(index-t.stored, t.Columns), nil
	}
	record, err := t.reader.RecordAt(index)
	if err != nil {
		return Batch{}, fmt.Errorf("%s: %w", t.file.Name(), err)
	}
	return Batch{Rows: int(record.NumRows()), vector: func(column int) Vector { return vectorOf(record.Column(column)) }}, nil
}

// Scan visits each row with the columns that are named, with spaces between. Their texts last as long as the visit.
func (t *Table) Scan(columns string, visit func(v []Vector, row int)) error {
	for i := range t.Batches() {
		batch, err := t.Batch(i)
		if err != nil {
			return err
		}
		var vectors []Vector
		for column := range strings.FieldsSeq(columns) {
			position := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == column })
			vector, hasStandIn := standIns[t.name+"."+column]
			if position >= 0 {
				vector = batch.Vector(position)
			} else if !hasStandIn {
				return fmt.Errorf("%s has no column %s", t.file.Name(), column)
			}
			vectors = append(vectors, vector)
		}
		for row := range batch.Rows {
			visit(vectors, row)
		}
	}
	return nil
}

// Batch is some rows of a table.
type Batch struct {
	Rows   int
	vector func(column int) Vector
}

// Vector is one column of a batch. Only the accessor for its type is set.
type Vector struct {
	IsNull func(row int) bool
	Text   func(row int) string
	Int    func(row int) int64
	Float  func(row int) float64
	Bool   func(row int) bool
}

// TextOrNone gives an empty text for NULL.
func (v Vector) TextOrNone(row int) string {
	if v.IsNull(row) {
		return ""
	}
	return v.Text(row)
}

// Vector returns a column by its position, without copying it.
func (b Batch) Vector(column int) Vector { return b.vector(column) }

func vectorOf(values arrow.Array) Vector {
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
