package analysis

import (
	"database/sql/driver"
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
		if value := n.compute(x); !math.IsNaN(value) {
			return value, nil
		}
		return nil, nil
	}}
}

// functions are those of package stats. A bound's last argument is -1 for the lower and 1 for the upper.
var functions = map[string]numeric{
	"t_quantile": {2, func(x []float64) float64 { return stats.TQuantile(x[0], x[1]) }},
	"t_test":     {2, func(x []float64) float64 { return stats.TTest(x[0], x[1]) }},
	"sign_test":  {2, func(x []float64) float64 { return stats.SignTest(x[0], x[1]) }},
	"clustered_se": {6, func(x []float64) float64 {
		return stats.Sums{Clusters: x[0], Y: x[1], W: x[2], YY: x[3], YW: x[4], WW: x[5]}.StandardError()
	}},
	"wilson_bound":     {3, func(x []float64) float64 { return stats.Wilson(x[0], x[1]).Bound(x[2]) }},
	"difference_bound": {4, func(x []float64) float64 { return stats.DifferenceInterval(x[0], x[1], x[2]).Bound(x[3]) }},
	"cases_needed":     {5, func(x []float64) float64 { return stats.CasesNeeded(x[0], x[1], x[2], x[3], x[4]) }},
}

func (db *DB) registerFunctions() error {
	for name, function := range functions {
		if err := duckdb.RegisterScalarUDF(db.conn, name, function); err != nil {
			return err
		}
	}
	return nil
}
