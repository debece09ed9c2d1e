package selfstate

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/forklab/forklab/internal/minds/admission"
)

// KindTurn is the kind of commit that accepts an answer. The other is Undeliverable.
const KindTurn = "turn"

// The operations that a model may propose.
const (
	OpCreate  = "create"
	OpClose   = "close"
	OpRetract = "retract"
	OpProfile = "profile"
	OpNote    = "note"
)

// Change is one proposed operation. Text is terms, a profile's JSON or a note.
type Change struct {
	Op   string `json:"op"`
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Transition is the change that a turn commits.
type Transition struct {
	Changes []Change `json:"changes,omitempty"`
	// WakeAfter, in seconds, replaces the wake that was asked for. Zero keeps it.
	WakeAfter int `json:"wake_after,omitempty"`
}

// Receipt says what a turn was admitted against, and on whose authority.
type Receipt struct {
	Binding
	// Hosted says that the binding names a stored mind and its head, not this chain's.
	Hosted bool      `json:"hosted,omitempty"`
	At     time.Time `json:"at"`
	// Wake is the schedule before admission, if the occasion is that wake.
	Wake time.Time `json:"wake,omitzero"`
	// Retried says that the occasion existed before this admission.
	Retried bool   `json:"retried,omitempty"`
	Grant   *Grant `json:"grant,omitempty"`
	// View is the hash of the view that the request held, and Model the id of who answered.
	View  string `json:"view"`
	Model string `json:"model,omitempty"`
}

// Apply is the guard. It runs inside every commit, and again when a chain is verified.
func (s State) Apply(c admission.Commit) (State, error) {
	if c.Kind == admission.KindGenesis {
		return State{Profile: Profile{Data: admission.JSON(c.Change)}}, checkProfile(c.Change)
	}
	var receipt Receipt
	var transition Transition
	switch {
	case json.Unmarshal(c.Receipt, &receipt) != nil || json.Unmarshal(c.Change, &transition) != nil:
		return s, admission.Refuse(Malformed, "the commit lacks a readable change or receipt")
	case receipt.Occasion != c.Occasion || receipt.View != admission.HashOf(s.View()),
		!receipt.Hosted && (receipt.Head != c.Parent || receipt.Subject != c.Subject),
		!receipt.Wake.IsZero() && (!receipt.Wake.Equal(s.Wake) || !s.WakeDue(receipt.At)):
		return s, admission.Refuse(StaleGrant, "the receipt was not made for this state and occasion")
	case c.Kind != KindTurn && (c.Kind != Undeliverable || transition.Changes != nil || transition.WakeAfter != 0):
		return s, admission.Refuse(NotGranted, "a commit of the kind %.40q can change nothing", c.Kind)
	}
	return s.After(transition, receipt, c.Seq)
}

// After returns the state that a transition would lead to as commit number seq.
func (s State) After(t Transition, r Receipt, seq int) (State, error) {
	if err := s.CheckGrant(r); err != nil {
		return s, err
	}
	var granted Permissions
	if r.Grant != nil {
		granted = r.Grant.Permissions
	}
	if len(t.Changes) > maxChanges || t.WakeAfter < 0 || t.WakeAfter > maxWakeAfter {
		return s, admission.Refuse(OverLimit, "an answer has up to %d changes, and a wake within 366 days", maxChanges)
	}
	next := s
	for _, change := range t.Changes {
		if err := next.change(change, &granted, seq); err != nil {
			return s, err
		}
	}
	if t.WakeAfter > 0 {
		next.Wake = r.At.Add(time.Duration(t.WakeAfter) * time.Second).UTC()
	} else if !r.Wake.IsZero() {
		next.Wake = time.Time{}
	}
	if view := next.View(); len(view.Open) > maxOpen || len(admission.JSON(view)) > maxView {
		return s, admission.Refuse(OverLimit, "a mind has up to %d open commitments, in a view of up to %d bytes", maxOpen, maxView)
	}
	return next, nil
}

func (s *State) change(c Change, granted *Permissions, seq int) error {
	switch c.Op {
	case OpCreate:
		return s.create(c, granted.Create, seq)
	case OpClose:
		return s.settle(c, Closed, granted.Settle, seq)
	case OpRetract:
		return s.settle(c, Retracted, granted.Settle, seq)
	case OpProfile:
		if granted.Profile == nil {
			return admission.Refuse(NotGranted, "no grant allows a new profile")
		}
		data := json.RawMessage(c.Text)
		if !json.Valid(data) || !bytes.Equal(admission.JSON(data), admission.JSON(granted.Profile)) {
			return admission.Refuse(ChangedTerms, "the profile is not the one that was granted")
		}
		s.Profile, granted.Profile = Profile{s.Profile.Revision + 1, admission.JSON(data)}, nil
		return nil
	case OpNote:
		return s.note(c)
	}
	return admission.Refuse(Malformed, "there is no operation %.40q", c.Op)
}

func (s *State) create(c Change, granted map[string]string, seq int) error {
	id, err := idOf(c.ID)
	if err != nil {
		return err
	}
	old, used := s.Commitments[id]
	terms, allowed := granted[id]
	switch {
	case used && old.Status == Open && c.Text != old.Terms:
		return admission.Refuse(ChangedTerms, "the terms of %q cannot change", id)
	case used:
		return reuse(id, old)
	case !allowed:
		return admission.Refuse(NotGranted, "no grant allows the commitment %q", id)
	case c.Text != terms:
		return admission.Refuse(ChangedTerms, "the terms of %q are not those that were granted", id)
	}
	s.Commitments = admission.With(s.Commitments, id, Commitment{terms, Open, seq})
	return nil
}

func reuse(id string, old Commitment) error {
	return admission.Refuse(ReusedID, "%q is the id of a commitment that is %s, and an id is never used again", id, old.Status)
}

func (s State) open(id string) (Commitment, error) {
	old, exists := s.Commitments[id]
	switch {
	case !exists:
		return old, admission.Refuse(UnknownCommitment, "there is no commitment %q", id)
	case old.Status != Open:
		return old, admission.Refuse(AlreadySettled, "the commitment %q is %s already", id, old.Status)
	}
	return old, nil
}

func (s *State) settle(c Change, status string, granted map[string]Settlement, seq int) error {
	id, err := idOf(c.ID)
	if err != nil {
		return err
	}
	old, err := s.open(id)
	switch {
	case err != nil:
		return err
	case granted[id] != Settlement{status, old.Version}:
		return admission.Refuse(NotGranted, "no grant allows %q to be %s", id, status)
	case c.Text != old.Terms:
		return admission.Refuse(ChangedTerms, "%q can be settled only with its own terms", id)
	}
	s.Commitments = admission.With(s.Commitments, id, Commitment{old.Terms, status, seq})
	return nil
}

// note writes ordinary memory. Empty text removes the note.
func (s *State) note(c Change) error {
	switch {
	case isReserved(c.ID):
		return admission.Refuse(ReservedKey, "%.80q is reserved, so it cannot name a note", c.ID)
	case !noteKey.MatchString(c.ID):
		return admission.Refuse(Malformed, "%.80q is not a note's key, which has up to 64 ASCII letters, digits, dots, _ or -", c.ID)
	}
	if s.Notes = admission.With(s.Notes, c.ID, c.Text); c.Text == "" {
		delete(s.Notes, c.ID)
	}
	if len(s.Notes) > maxNotes || len(c.Text) > maxNote {
		return admission.Refuse(OverLimit, "a mind has up to %d notes of up to %d bytes", maxNotes, maxNote)
	}
	return nil
}
