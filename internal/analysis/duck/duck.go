// Package duck opens empty DuckDB databases. That takes a tenth of a second
// each, which a run that waits for its models can spend ahead of its report.
package duck

import (
	"database/sql"
	"sync"

	_ "github.com/duckdb/duckdb-go/v2" // The driver.
)

// maxSpares is the most that one report uses.
const maxSpares = 2

type opening func() (*sql.DB, error)

var spares = make(chan opening, maxSpares)

func open() (*sql.DB, error) { return sql.Open("duckdb", "?autoinstall_known_extensions=false") }

// Open returns a database in memory that nobody has used.
func Open() (*sql.DB, error) {
	select {
	case spare := <-spares:
		return spare()
	default:
		return open()
	}
}

// Prepare starts opening a database for a later Open.
func Prepare() {
	spare := sync.OnceValues(open)
	select {
	case spares <- spare:
		go func() { _, _ = spare() }()
	default:
	}
}
