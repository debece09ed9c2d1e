// Package duck opens empty DuckDB databases. That takes a tenth of a second
// each, which a run that waits for its models can spend ahead of its report.
package duck

import (
	"database/sql"
	"sync"
	"sync/atomic"

	_ "github.com/duckdb/duckdb-go/v2" // The driver.
)

// maxSpares is the most that one report uses.
const maxSpares = 2

type spare struct {
	opened func() (*sql.DB, error)
	// isAwaited says that the report has begun, so a warm-up would only delay it.
	isAwaited atomic.Bool
}

var spares = make(chan *spare, maxSpares)

func open() (*sql.DB, error) { return sql.Open("duckdb", "?autoinstall_known_extensions=false") }

// warmUp does the kinds of work that a report does. DuckDB builds its grammar and
// its built-in macros on first use, and the system pages its code in.
const warmUp = `
WITH t AS MATERIALIZED (SELECT n::VARCHAR AS k, n % 2 AS g, n / 3 AS x FROM range(4) r(n))
SELECT g, to_json({a: list_sort(list({x: x})), b: fsum(x), c: bool_and(x IN (0, 1))})::VARCHAR, if(g > 0, nullif(g, 1), coalesce(g, 0)),
	rank() OVER (PARTITION BY g ORDER BY g), count(*) FILTER (x > 0)
FROM t LEFT JOIN (SELECT k FROM t UNION ALL SELECT '') USING (k) WHERE k NOT IN (SELECT k FROM t WHERE x > 1) GROUP BY g ORDER BY g`

// warming leaves the other cores to the run's first calls.
var warming sync.Mutex

func (s *spare) openWarm() (*sql.DB, error) {
	warming.Lock()
	defer warming.Unlock()
	db, err := open()
	if err == nil && !s.isAwaited.Load() {
		_, _ = db.Exec(warmUp)
	}
	return db, err
}

// Open returns a database in memory that nobody has used.
func Open() (*sql.DB, error) {
	select {
	case s := <-spares:
		s.isAwaited.Store(true)
		return s.opened()
	default:
		return open()
	}
}

// Prepare starts opening a database for a later Open.
func Prepare() {
	s := &spare{}
	s.opened = sync.OnceValues(s.openWarm)
	select {
	case spares <- s:
		go func() { _, _ = s.opened() }()
	default:
	}
}
