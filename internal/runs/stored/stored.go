// Package stored keeps named minds and snapshots in one SQLite file, which any
// number of processes may use at once.
//
// A mind is a chain of commits that only grows. Each commit names its parent
// and the state that it left by their hashes. The package runs no mind: the
// harness does that, and hands over the result.
package stored

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/minds"
)

// The classes of error, for errors.Is.
var (
	ErrNotFound = errors.New("not found")
	// ErrConflict is a name that is taken, a head that has moved, or a key that was used for something else.
	ErrConflict = errors.New("conflict")
	ErrBadInput = errors.New("bad input")
	// ErrDamaged is stored data that does not match its hash.
	ErrDamaged = errors.New("damaged")
	// ErrUnwritable is a full disk, or a store that is read-only.
	ErrUnwritable = errors.New("unwritable")
)

type classified struct{ class, cause error }

func (c classified) Error() string   { return c.cause.Error() }
func (c classified) Unwrap() []error { return []error{c.class, c.cause} }

// Errorf returns an error of a class, with a message that leaves the class out.
func Errorf(class error, format string, args ...any) error {
	return classified{class, fmt.Errorf(format, args...)}
}

// Unwritable words the error of a store that cannot be written.
func Unwritable(dir string, cause error) error {
	return Errorf(ErrUnwritable, "the store %s cannot be written (%w); free some space, or make it writable", dir, cause)
}

// Setup is all that a mind needs beside its state. It holds no secret.
type Setup struct {
	Kind string `json:"kind"`
	// Program is a scenario's `mind`, and Dir the folder that its command runs in.
	// An imported mind has neither until its user gives them.
	Program json.RawMessage            `json:"program,omitempty"`
	Dir     string                     `json:"dir,omitempty"`
	Models  map[string]*provider.Model `json:"models,omitempty"`
	Roles   map[string]string          `json:"llm_roles,omitempty"`
	Masks   []string                   `json:"masks,omitempty"`
	Ignore  []string                   `json:"ignore,omitempty"`
	Limits  *Limits                    `json:"limits,omitempty"`
	// EnvDirs are the folders whose .env files serve the models.
	EnvDirs []string `json:"env_dirs,omitempty"`
	minds.Settings
}

// Limits are a scenario's, and bound each send.
type Limits struct {
	Duration time.Duration `json:"duration,omitempty"`
	Cost     *float64      `json:"cost,omitempty"`
	Calls    *int          `json:"calls,omitempty"`
}

// Frozen is a mind at one moment.
type Frozen struct {
	Setup    Setup
	Snapshot *minds.Snapshot
	// Rows are those reported so far by a mind that cannot list its own.
	Rows []minds.Row
	// Kept is what an import brought that the mind does not use. Exports carry it on.
	Kept json.RawMessage
	// Steps counts the steps of its whole past, and Events their events by type.
	Steps  int
	Events map[string]int
	// Identity is the runtime identity that it was frozen under.
	Identity map[string]string
}

// Point sums up a Frozen, and names its parts by their hashes.
type Point struct {
	Kind     string         `json:"kind"`
	Checksum string         `json:"checksum"`
	Clock    time.Time      `json:"clock"`
	Steps    int            `json:"steps"`
	Events   map[string]int `json:"events,omitempty"`
	// Self is the hash of the latest commit of its self-state, if it has one.
	Self  string `json:"self,omitempty"`
	Parts struct {
		State    string `json:"state"`
		Setup    string `json:"setup"`
		Identity string `json:"identity"`
		Kept     string `json:"kept,omitempty"`
	} `json:"parts"`
}

// The ways in which a mind begins.
const (
	Created  = "create"
	Forked   = "fork"
	Imported = "import"
)

// Origin says where a mind or a snapshot came from.
type Origin struct {
	// How is Created, Forked or Imported, for a mind.
	How      string `json:"how,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	// Mind and Commit name the history that it shares.
	Mind   string `json:"mind,omitempty"`
	Commit int    `json:"commit,omitempty"`
	// Run and Fork name the fork of a run that it was saved from.
	Run  string `json:"run,omitempty"`
	Fork string `json:"fork,omitempty"`
	// Archive is the checksum of the imported file, and Format its format.
	Archive string `json:"archive,omitempty"`
	Format  string `json:"format,omitempty"`
	// InheritedPolicies records that the fork was given its source's authority.
	InheritedPolicies bool `json:"inherited_policies,omitempty"`
	// Notes say what was left out or stopped on the way in.
	Notes []string `json:"notes,omitempty"`
}

// Mind is a stored mind as of its head, the latest commit.
type Mind struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Origin  Origin    `json:"origin"`
	// Commit is the head's number, counted from 0, and Head its hash.
	Commit int    `json:"commit"`
	Head   string `json:"head"`
	// Genesis is the hash of commit 0. The mind's ids and randomness derive from it.
	Genesis string `json:"genesis"`
	Point
}

// Occasion names the mind's next request: by its key, or else by the commit that would settle it.
func (m Mind) Occasion(kind, key string) string {
	if kind == minds.Wait {
		return cmp.Or(key, fmt.Sprintf("wake-%d", m.Commit+1))
	}
	return cmp.Or(key, fmt.Sprintf("request-%d", m.Commit+1))
}

// Snapshot is a stored snapshot.
type Snapshot struct {
	Name   string    `json:"name"`
	Taken  time.Time `json:"taken"`
	Origin Origin    `json:"origin"`
	Point
}

// Page chooses part of a list. A Limit of zero is no limit.
type Page struct{ Offset, Limit int }

// Paged is part of a list of Total items.
type Paged[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
	// Unreadable says why some items are left out.
	Unreadable []string `json:"unreadable,omitempty"`
}

// validName takes milliseconds to compile, which most commands can save.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,99}$`) })

// checkName refuses the ending .json, by which a scenario tells a file from a name.
func checkName(noun, name string) error {
	if !validName().MatchString(name) || strings.HasSuffix(strings.ToLower(name), ".json") {
		return Errorf(ErrBadInput, "a %s cannot be named %.120q; use up to 100 letters, digits, dots and dashes, not ending in .json", noun, name)
	}
	return nil
}
