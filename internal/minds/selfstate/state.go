// Package selfstate is the policy over a mind's profile and commitments: what
// they are, what a host may grant, and which proposed changes a grant admits.
//
// A host that keeps minds on disk needs four calls, each on a snapshot's state:
// Issue makes a grant, ParseGrant reads one, CheckStep says whether one step was
// guarded, and Verify replays the whole self-state. It passes the grant and a
// minds.Occasion with the stimulus. Step then makes one attempt, and returns an
// error whenever the host must not commit; admission.OutcomeOf names the error.
package selfstate

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
)

// The reserved keys.
const (
	reservedPrefix   = "self."
	ProfileKey       = reservedPrefix + "profile"
	CommitmentPrefix = reservedPrefix + "commitment."
)

// A commitment's statuses.
const (
	Open      = "open"
	Closed    = "closed"
	Retracted = "retracted"
)

// How an attempt or a request can end, beside admission's own outcomes.
const (
	// Rejected is an attempt that proposed an unauthorised change.
	Rejected = "self_rejected"
	// Undeliverable is a request that was settled, with no change, at the limit of attempts.
	Undeliverable = "undeliverable"
	// GrantRefused and ViewTooLarge end a request before any call, and spend no attempt.
	GrantRefused = "grant_refused"
	ViewTooLarge = "view_too_large"
)

// The reasons for which a change or a grant is refused.
const (
	NotGranted        = "not_granted"
	StaleGrant        = "stale_grant"
	ChangedTerms      = "changed_terms"
	ReusedID          = "reused_id"
	ReservedKey       = "reserved_key"
	UnknownCommitment = "unknown_commitment"
	AlreadySettled    = "already_settled"
	Malformed         = "malformed"
	OverLimit         = "over_limit"
)

// The bounds, in bytes or items. Each holds by itself; not all maxima fit together.
const (
	maxProfile     = 4096
	maxTerms       = 2048
	maxOpen        = 16
	maxView        = 12288
	maxPermissions = 8
	maxGrant       = 16384
	maxChanges     = 16
	maxNotes       = 16
	maxNote        = 256
	maxWakeAfter   = 366 * 24 * 60 * 60
)

var (
	commitmentID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	noteKey      = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// Record is a self-state with its chain.
type Record = admission.Record[State]

// State is a mind's profile, commitments and notes.
type State struct {
	Profile Profile `json:"profile"`
	// Commitments keeps the settled ones, so that no id is used again.
	Commitments map[string]Commitment `json:"commitments,omitempty"`
	// Notes are ordinary memory, which needs no grant.
	Notes map[string]string `json:"notes,omitempty"`
	// Wake is when the mind asked to be woken.
	Wake time.Time `json:"wake,omitzero"`
}

// Profile is a self-description whose data only the application interprets.
type Profile struct {
	Revision int             `json:"revision"`
	Data     json.RawMessage `json:"data"`
}

// Commitment is a promise whose terms never change.
type Commitment struct {
	Terms  string `json:"terms"`
	Status string `json:"status"`
	// Version is the number of the commit that last changed it.
	Version int `json:"version"`
}

// View is the part of a State that every request holds in full.
type View struct {
	Profile json.RawMessage `json:"profile"`
	// Open maps ids to terms.
	Open    map[string]string `json:"open_commitments"`
	Settled int               `json:"settled_commitments,omitempty"`
}

// View returns the active view.
func (s State) View() View {
	view := View{Profile: s.Profile.Data, Open: map[string]string{}}
	for id, commitment := range s.Commitments {
		if commitment.Status == Open {
			view.Open[id] = commitment.Terms
		} else {
			view.Settled++
		}
	}
	return view
}

// WakeDue says whether the wake that the mind asked for has come.
func (s State) WakeDue(now time.Time) bool { return !s.Wake.IsZero() && !now.Before(s.Wake) }

// Begin returns the genesis of a self with the given profile data.
func Begin(profile json.RawMessage) (Record, error) {
	return admission.Begin[State]("self", profile)
}

func checkProfile(data json.RawMessage) error {
	switch canonical := admission.JSON(data); {
	case canonical[0] != '{':
		return admission.Refuse(Malformed, "a profile must be a map, such as {name: Rin}")
	case len(canonical) > maxProfile:
		return admission.Refuse(OverLimit, "the profile has %d bytes, and the limit is %d", len(canonical), maxProfile)
	}
	return nil
}

func isReserved(key string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(key))+".", reservedPrefix)
}

// idOf takes a commitment's id or its full key.
func idOf(key string) (string, error) {
	switch id := strings.TrimPrefix(key, CommitmentPrefix); {
	case commitmentID.MatchString(id):
		return id, nil
	case id == key && isReserved(key):
		return "", admission.Refuse(ReservedKey, "%.80q is reserved, and is not the key of a commitment", key)
	default:
		return "", admission.Refuse(Malformed, "%.80q is not a commitment's id, which has up to 64 ASCII letters, digits, _ or -", key)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
