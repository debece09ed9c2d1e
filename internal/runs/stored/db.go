package stored

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/runs"
)

const (
	fileName     = "minds.sqlite"
	storeVersion = 1
)

const schema = `
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE minds (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, head TEXT NOT NULL, first_state TEXT NOT NULL, state TEXT NOT NULL, last_requests BLOB);
CREATE INDEX minds_first_state ON minds (first_state);
CREATE INDEX minds_state ON minds (state);
CREATE TABLE commits (mind TEXT NOT NULL, seq INTEGER NOT NULL, key TEXT, body BLOB NOT NULL, PRIMARY KEY (mind, seq));
CREATE UNIQUE INDEX commits_key ON commits (mind, key);
CREATE TABLE attempts (id INTEGER PRIMARY KEY, mind TEXT NOT NULL, occasion TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX attempts_mind ON attempts (mind, occasion);
CREATE TABLE snapshots (name TEXT PRIMARY KEY, mind TEXT NOT NULL, state TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX snapshots_mind ON snapshots (mind);
CREATE INDEX snapshots_state ON snapshots (state);
CREATE TABLE replays (id INTEGER PRIMARY KEY, mind TEXT NOT NULL, body BLOB NOT NULL);
CREATE TRIGGER commits_stay BEFORE UPDATE ON commits BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER commits_remain BEFORE DELETE ON commits BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER attempts_stay BEFORE UPDATE ON attempts BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER attempts_remain BEFORE DELETE ON attempts BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
`

// Store is the minds and snapshots in a folder. It holds nothing open: each
// method is one transaction, and many goroutines may use it.
type Store struct {
	Dir string
	// admitted is the open attempt that a write through this value ends, or zero.
	admitted int64
}

type transaction struct{ *sql.Tx }

func (s Store) path() string { return filepath.Join(s.Dir, fileName) }

// read sees a store that nothing was written to as empty, and does not make its file.
func read[T any](s Store, action func(transaction) (T, error)) (T, error) {
	if info, err := os.Stat(s.path()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return transact(s, ":memory:", false, action)
	}
	return transact(s, s.address(), true, action)
}

func write[T any](s Store, action func(transaction) (T, error)) (result T, err error) {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return result, Unwritable(s.Dir, err)
	}
	result, err = transact(s, s.address(), false, func(tx transaction) (result T, err error) {
		if err := tx.endAttempt(s.admitted); err != nil {
			return result, err
		}
		return action(tx)
	})
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		// The low byte of an extended code is its class.
		if reason := unwritable[failure.Code()&0xff]; reason != "" {
			err = Unwritable(s.Dir, errors.New(reason))
		}
	}
	return result, err
}

var unwritable = map[int]string{
	sqlite3.SQLITE_FULL: "the disk is full", sqlite3.SQLITE_IOERR: "a write to the disk failed",
	sqlite3.SQLITE_READONLY: "it is read-only", sqlite3.SQLITE_CANTOPEN: "its file cannot be opened",
}

// address has writers take their lock at the start, so that two of them queue and never deadlock.
func (s Store) address() string {
	return "file:" + url.PathEscape(s.path()) + "?_txlock=immediate&_pragma=busy_timeout(60000)"
}

func transact[T any](s Store, address string, readOnly bool, action func(transaction) (T, error)) (result T, err error) {
	db, err := sql.Open("sqlite", address)
	if err != nil {
		return result, err
	}
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return result, fmt.Errorf("%s: %w", s.path(), err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := s.prepare(tx); err != nil {
		return result, err
	}
	if result, err = action(transaction{tx}); err != nil {
		return result, err
	}
	return result, tx.Commit()
}

func (s Store) prepare(tx *sql.Tx) error {
	var version int
	err := tx.QueryRow("PRAGMA user_version").Scan(&version)
	if err == nil && version == 0 {
		_, err = tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, storeVersion))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.path(), err)
	}
	if version > storeVersion {
		return &runs.TooNewError{Path: s.path(), Version: version, Known: storeVersion}
	}
	return nil
}

// column returns the one column that a query selects.
func column[T any](tx transaction, query string, args ...any) (values []T, err error) {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// paged selects one column from a clause, and makes an item of each value.
func paged[V, T any](tx transaction, page Page, item func(V) (T, error), name, from string, args ...any) (Paged[T], error) {
	list := Paged[T]{Items: []T{}}
	if err := page.check(); err != nil {
		return list, err
	}
	if err := tx.QueryRow("SELECT count(*) FROM "+from, args...).Scan(&list.Total); err != nil {
		return list, err
	}
	if page.Limit == 0 {
		page.Limit = list.Total
	}
	values, err := column[V](tx, "SELECT "+name+" FROM "+from+" LIMIT ? OFFSET ?", append(args, page.Limit, page.Offset)...)
	for _, value := range values {
		next, err := item(value)
		if err != nil {
			return list, err
		}
		list.Items = append(list.Items, next)
	}
	return list, err
}

// readable is paged for named things, of which a damaged one must not hide the rest.
func readable[T any](tx transaction, page Page, noun string, item func(name string) (T, error), from string, args ...any) (list Paged[T], _ error) {
	if err := page.check(); err != nil {
		return list, err
	}
	names, err := column[string](tx, "SELECT name FROM "+from, args...)
	list.Items = []T{}
	for _, name := range names {
		next, err := item(name)
		if err != nil {
			list.Unreadable = append(list.Unreadable, fmt.Sprintf("the %s %q cannot be read: %v", noun, name, err))
			continue
		}
		if list.Total >= page.Offset && (page.Limit == 0 || len(list.Items) < page.Limit) {
			list.Items = append(list.Items, next)
		}
		list.Total++
	}
	return list, err
}

func (p Page) check() error {
	if p.Offset < 0 || p.Limit < 0 {
		return Errorf(ErrBadInput, "a page's offset and limit cannot be negative")
	}
	return nil
}

// missing words the error for a name that a table lacks.
func (tx transaction) missing(noun, name string) error {
	names, _ := column[string](tx, "SELECT name FROM "+noun+"s LIMIT 1000")
	if near, ok := problem.Nearest(name[:min(len(name), 400)], names); ok {
		return Errorf(ErrNotFound, "there is no %s %.120q; did you mean %q?", noun, name, near)
	}
	return Errorf(ErrNotFound, "there is no %s %.120q; `forklab %s list` lists them", noun, name, noun)
}

// encode leaves < and & alone: JSON in a mind's settings may reach a model as text.
func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

func decode[T any](data []byte) (value T, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, Errorf(ErrDamaged, "the store of minds is damaged (%w); restore it from a copy", err)
	}
	return value, nil
}
