package analysis

import (
	"database/sql/driver"

	"github.com/duckdb/duckdb-go/v2"
	"gonum.org/v1/gonum/stat/distuv"
)

// numeric is an SQL function of doubles. A NULL argument gives NULL, and so does a false ok.
type numeric struct {
	arity   int
	compute func(x []float64) (value float64, ok bool)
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
		if value, ok := n.compute(x); ok {
			return value, nil
		}
		return nil, nil
	}}
}

func (db *DB) registerFunctions() error {
	return duckdb.RegisterScalarUDF(db.conn, "t_quantile", numeric{2, func(x []float64) (float64, bool) {
		if p, degrees := x[0], x[1]; p > 0 && p < 1 && degrees >= 1 {
			return distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(p), true
		}
		return 0, false
	}})
}
