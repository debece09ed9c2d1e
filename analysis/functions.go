package analysis

import (
	"database/sql/driver"
	"encoding/json"
	"math"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/forklab/forklab/internal/base/stats"
)

// numeric is an SQL function of doubles. A NULL argument gives NULL, and so does a NaN.
type numeric struct {
	arity   int
	compute func(x []float64) float64
}

func (n numeric) Config() duckdb.ScalarFuncConfig {
	config := duckdb.ScalarFuncConfig{ResultTypeInfo: typeInfo(duckdb.TYPE_DOUBLE)}
	for range n.arity {
		config.InputTypeInfos = append(config.InputTypeInfos, typeInfo(duckdb.TYPE_DOUBLE))
	}
	return config
}

func (n numeric) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		x := make([]float64, len(values))
		for i, value := range values {
			x[i], _ = value.(float64)
		}
		return orNull(n.compute(x)), nil
	}}
}

// functions are those of package stats. A bound's last argument is -1 for the lower and 1 for the upper.
var functions = map[string]numeric{
	"t_quantile":   {2, func(x []float64) float64 { return stats.TQuantile(x[0], x[1]) }},
	"t_test":       {2, func(x []float64) float64 { return stats.TTest(x[0], x[1]) }},
	"sign_test":    {2, func(x []float64) float64 { return stats.SignTest(x[0], x[1]) }},
	"wilson_bound": {3, func(x []float64) float64 { return stats.Wilson(x[0], x[1]).Bound(x[2]) }},
}

// ofSample is an SQL function of a stats.Paired in JSON, as the macro `samples` writes it, and of some doubles.
type ofSample struct {
	doubles int
	result  duckdb.TypeInfo
	compute func(sample stats.Paired, x []driver.Value) any
}

func (f ofSample) Config() duckdb.ScalarFuncConfig {
	config := duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{typeInfo(duckdb.TYPE_VARCHAR)}, ResultTypeInfo: f.result}
	for range f.doubles {
		config.InputTypeInfos = append(config.InputTypeInfos, typeInfo(duckdb.TYPE_DOUBLE))
	}
	return config
}

func (f ofSample) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		text, _ := values[0].(string)
		var sample stats.Paired
		if err := json.Unmarshal([]byte(text), &sample); err != nil {
			return nil, err
		}
		return f.compute(sample, values[1:]), nil
	}}
}

// figuresType is the struct that figuresOf fills. It cannot fail for these plain fields.
func figuresType() duckdb.TypeInfo {
	test, _ := duckdb.NewStructEntry(typeInfo(duckdb.TYPE_VARCHAR), "test")
	var numbers []duckdb.StructEntry
	for _, name := range []string{"mean", "se", "df", "lo", "hi", "p"} {
		entry, _ := duckdb.NewStructEntry(typeInfo(duckdb.TYPE_DOUBLE), name)
		numbers = append(numbers, entry)
	}
	info, _ := duckdb.NewStructInfo(test, numbers...)
	return info
}

func figuresOf(c stats.Comparison) map[string]any {
	return map[string]any{
		"test": c.Test, "mean": orNull(c.Mean), "se": orNull(c.SE), "df": orNull(c.Degrees), "lo": orNull(c.Lo), "hi": orNull(c.Hi), "p": orNull(c.P),
	}
}

func orNull(value float64) any {
	if math.IsNaN(value) {
		return nil
	}
	return value
}

var sampleFunctions = map[string]ofSample{
	"estimate_mean": {0, figuresType(), func(sample stats.Paired, _ []driver.Value) any {
		return figuresOf(stats.Comparison{Estimate: sample.Estimate(), P: math.NaN()})
	}},
	"test_difference": {0, figuresType(), func(sample stats.Paired, _ []driver.Value) any { return figuresOf(sample.Compare()) }},
	"cases_needed": {1, typeInfo(duckdb.TYPE_DOUBLE), func(sample stats.Paired, x []driver.Value) any {
		tests, _ := x[0].(float64)
		return orNull(sample.CasesNeeded(tests))
	}},
}

func (db *DB) registerFunctions() error {
	for name, function := range functions {
		if err := duckdb.RegisterScalarUDF(db.conn, name, function); err != nil {
			return err
		}
	}
	for name, function := range sampleFunctions {
		if err := duckdb.RegisterScalarUDF(db.conn, name, function); err != nil {
			return err
		}
	}
	return nil
}
