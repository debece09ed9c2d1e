// Package noema reads version 1 of noema.mind-archive, the export format of
// the Noema cognitive system, as a hostile file.
package noema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/minds"
)

// Reader is a kind of mind that an archive can become.
type Reader interface {
	minds.Kind
	FromNoema(archive *Archive) (state minds.State, settings minds.Settings, notes []string)
}

// Format is the `kind` of an archive.
const Format = "noema.mind-archive"

const (
	version      = 1
	maxTableRows = 200_000
	maxRows      = 800_000
)

var (
	validSlug   = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
	validColumn = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
)

type fields map[string]json.RawMessage

func (f fields) get(name string) gjson.Result { return gjson.ParseBytes(f[name]) }

// Archive is a checked archive. It notes which of its parts are read.
type Archive struct {
	CreatedAt time.Time
	Checksum  string

	source   fields
	mind     gjson.Result
	tables   map[string][]fields
	redacted []string

	used         map[string]map[string]bool
	usedSettings map[string]bool
}

// Parse checks JSON that untrusted.Check has passed.
func Parse(data []byte) (*Archive, error) {
	root := gjson.ParseBytes(data)
	if v := root.Get("version"); v.Num != version {
		return nil, fmt.Errorf("its version is %.20q, and this build reads version %d of %s", v.Raw, version, Format)
	}
	if err := checkFields("", root); err != nil {
		return nil, err
	}
	var written struct {
		CreatedAt time.Time `json:"created_at"`
		Checksum  string
		Source    fields
		Mind      struct {
			Slug                string
			Personality, Config fields
		}
		Tables   map[string][]fields
		Redacted []string
	}
	if err := json.Unmarshal(data, &written); err != nil {
		return nil, fmt.Errorf("it is not as an export writes it: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if !validSlug.MatchString(written.Mind.Slug) || written.CreatedAt.IsZero() {
		return nil, errors.New("it lacks a valid created_at or mind.slug")
	}
	a := Archive{written.CreatedAt, written.Checksum, written.Source, root.Get("mind"), written.Tables, written.Redacted, map[string]map[string]bool{}, map[string]bool{}}
	if err := a.checkTables(); err != nil {
		return nil, err
	}
	if a.Checksum == "" || !checksumHolds(data) {
		return nil, errors.New("it does not match its checksum, so it was edited or damaged; export it again")
	}
	return &a, nil
}

func checkFields(path string, value gjson.Result) error {
	known := fixedFields[path]
	if known == nil || !value.IsObject() && !value.IsArray() {
		return nil
	}
	for key, item := range value.ForEach {
		inner := path
		if value.IsObject() {
			if inner += "." + key.Str; !slices.Contains(known, key.Str) {
				return fmt.Errorf("it has the unknown field %.120q", inner[1:])
			}
		}
		if err := checkFields(inner, item); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) checkTables() error {
	total := 0
	for name, rows := range a.tables {
		if !slices.Contains(tableNames, name) {
			return fmt.Errorf("it has the unknown table %.80q", name)
		}
		if total += len(rows); len(rows) > maxTableRows || total > maxRows {
			return fmt.Errorf("it has more than %d rows in one table, or %d in all", maxTableRows, maxRows)
		}
		if err := checkRows(rows); err != nil {
			return fmt.Errorf("the table %s: %w", name, err)
		}
	}
	return nil
}

func checkRows(rows []fields) error {
	ids, columns := make(map[string]bool, len(rows)), map[string]bool{}
	for i, row := range rows {
		id := row.get("id").Str
		if row == nil || id != "" && ids[id] {
			return fmt.Errorf("row %d is null, or repeats the id of another", i+1)
		}
		ids[id] = true
		for name := range row {
			if !columns[name] && !validColumn.MatchString(name) {
				return fmt.Errorf("row %d has a column named %.80q", i+1, name)
			}
			columns[name] = true
		}
	}
	return nil
}
