package rundata

import (
	"slices"
	"strings"
)

const tableExtension = ".arrow"

// Type is the type of a column. Any value may be NULL.
type Type uint8

// The types of column.
const (
	Text Type = iota
	Int
	Float
	Bool
)

// Column describes one column of a table.
type Column struct {
	Name string
	Type Type
}

const (
	forkColumns  = "run variant case_id trial:int "
	phaseColumns = forkColumns + "phase "
)

// schemas list each table's columns; `cases` also has those of its rows. Rows
// are appended in this order, so a new column goes in both places.
var schemas = []struct{ table, columns string }{
	{"runs", "run scenario hypothesis command status started definition cases:int trials:int planned:int score_by seed:int label reproducibility compatibility"},
	{"variants", "run variant position:int axes settings"},
	{"metrics", "run metric position:int"},
	{"cases", "run case_id cluster"},
	{"forks", forkColumns + "status failure error score:float passed:bool digest label recorded_score:float duration_ms:float"},
	{"steps", phaseColumns + "step:int stimulus_id kind input reply outcome actions digest label"},
	{"events", phaseColumns + "step:int seq:int id type component summary digest shape payload causes"},
	{"calls", phaseColumns + "step:int seq:int scope role model served source request_hash occurrence:int outcome attempts:int " +
		"input_tokens:int cache_read_tokens:int cache_write_tokens:int output_tokens:int cost:float spent:float latency_ms:float masked:int " +
		"translated dropped cache_write_1h_tokens:int text_digest number:int"},
	{"tool_uses", phaseColumns + "step:int seq:int name arguments result failed:bool source call:int text declared drifted:bool"},
	{"expectations", phaseColumns + "step:int seq:int kind name score:float passed:bool reason weight:float unread:bool"},
	{"state", forkColumns + "kind key text score:float removed:bool relations"},
	{"measures", forkColumns + "name value:float"},
	{"stderr", phaseColumns + "step:int source text"},
	{"mismatches", phaseColumns + "step:int label reason path recorded replayed only_recorded only_replayed components events"},
}

// TableNames lists the tables that every run has.
func TableNames() (names []string) {
	for _, schema := range schemas {
		names = append(names, schema.table)
	}
	return names
}

// standIns are the values of columns in the runs that were stored before them. Any other is NULL there.
var standIns = map[string]Vector{
	"expectations.weight": {IsNull: never, Float: func(int) float64 { return 1 }},
	"expectations.unread": {IsNull: never, Bool: never},
}

func never(int) bool { return false }

// StandIn gives the cells of a column that a run's table lacks.
func StandIn(table, column string) Vector {
	if vector, ok := standIns[table+"."+column]; ok {
		return vector
	}
	return Vector{IsNull: func(int) bool { return true }}
}

// ColumnsOf lists the columns that a table has today. An older run may lack the last ones.
func ColumnsOf(table string) (columns []Column) {
	types := map[string]Type{"int": Int, "float": Float, "bool": Bool}
	fields := unstartedColumns
	if table != Unstarted {
		fields = schemas[slices.Index(TableNames(), table)].columns
	}
	for field := range strings.FieldsSeq(fields) {
		name, typeName, _ := strings.Cut(field, ":")
		columns = append(columns, Column{name, types[typeName]})
	}
	return columns
}
