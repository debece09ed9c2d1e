package analysis

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/forklab/forklab/internal/runs/rundata"
)

var duckTypes = map[rundata.Type]duckdb.Type{
	rundata.Text: duckdb.TYPE_VARCHAR, rundata.Int: duckdb.TYPE_BIGINT, rundata.Float: duckdb.TYPE_DOUBLE, rundata.Bool: duckdb.TYPE_BOOLEAN,
}

// typeInfo cannot fail for the plain types that it is given.
func typeInfo(t duckdb.Type) duckdb.TypeInfo {
	info, _ := duckdb.NewTypeInfo(t)
	return info
}

// opener is Results.Table or Results.Stored.
type opener func(*rundata.Results, string) (*rundata.Table, error)

// registerTables adds forklab_table(name) and forklab_stored(name), since this DuckDB cannot read Arrow files itself.
func (db *DB) registerTables() error {
	return errors.Join(db.registerScan("forklab_table", (*rundata.Results).Table), db.registerScan("forklab_stored", (*rundata.Results).Stored))
}

func (db *DB) registerScan(function string, open opener) error {
	return duckdb.RegisterTableUDF(db.conn, function, duckdb.ParallelChunkTableFunction{
		Config: duckdb.TableFunctionConfig{Arguments: []duckdb.TypeInfo{typeInfo(duckdb.TYPE_VARCHAR)}},
		BindArguments: func(_ map[string]any, args ...any) (duckdb.ParallelChunkTableSource, error) {
			return db.openTable(fmt.Sprint(args[0]), open)
		},
	})
}

// scan reads one table of every run. A column that only some runs have has a stand-in in the others.
type scan struct {
	name    string
	columns []rundata.Column
	batches []batchRef
	next    atomic.Int64
}

type batchRef struct {
	table *rundata.Table
	index int
}

func (db *DB) openTable(name string, open opener) (*scan, error) {
	if !slices.Contains(rundata.TableNames(), name) && name != rundata.Unstarted {
		return nil, fmt.Errorf("there is no table %q", name)
	}
	s := &scan{name: name, columns: rundata.ColumnsOf(name)}
	for _, results := range db.results {
		table, err := open(results, name)
		if err != nil {
			return nil, err
		}
		for _, column := range table.Columns {
			if !slices.Contains(s.columns, column) {
				s.columns = append(s.columns, column)
			}
		}
		for i := range table.Batches() {
			s.batches = append(s.batches, batchRef{table, i})
		}
	}
	return s, nil
}

func (s *scan) ColumnInfos() (infos []duckdb.ColumnInfo) {
	for _, column := range s.columns {
		infos = append(infos, duckdb.ColumnInfo{Name: column.Name, T: typeInfo(duckTypes[column.Type])})
	}
	return infos
}

func (s *scan) Cardinality() *duckdb.CardinalityInfo {
	return &duckdb.CardinalityInfo{Cardinality: uint(len(s.batches) * duckdb.GetDataChunkCapacity())}
}

func (s *scan) Init() duckdb.ParallelTableSourceInfo {
	s.next.Store(0)
	return duckdb.ParallelTableSourceInfo{MaxThreads: max(min(runtime.NumCPU(), len(s.batches)), 1)}
}

func (s *scan) NewLocalState() any { return nil }

func (s *scan) FillChunk(_ any, chunk duckdb.DataChunk) error {
	next := int(s.next.Add(1)) - 1
	if next >= len(s.batches) {
		return chunk.SetSize(0)
	}
	ref := s.batches[next]
	batch, err := ref.table.Batch(ref.index)
	if err != nil {
		return err
	}
	for i, column := range s.columns {
		// GetVector fails for a column that the query does not use.
		if _, err := chunk.GetVector(i); err != nil {
			continue
		}
		vector := rundata.StandIn(s.name, column.Name)
		if position := slices.Index(ref.table.Columns, column); position >= 0 {
			vector = batch.Vector(position)
		}
		if err := fillColumn(chunk, i, batch.Rows, vector); err != nil {
			return err
		}
	}
	return chunk.SetSize(batch.Rows)
}

func fillColumn(chunk duckdb.DataChunk, column, rows int, v rundata.Vector) (err error) {
	for row := 0; row < rows && err == nil; row++ {
		switch {
		case v.IsNull(row):
			err = chunk.SetValue(column, row, nil)
		case v.Int != nil:
			err = duckdb.SetChunkValue(chunk, column, row, v.Int(row))
		case v.Float != nil:
			err = duckdb.SetChunkValue(chunk, column, row, v.Float(row))
		case v.Bool != nil:
			err = duckdb.SetChunkValue(chunk, column, row, v.Bool(row))
		default:
			err = duckdb.SetChunkValue(chunk, column, row, v.Text(row))
		}
	}
	return err
}
