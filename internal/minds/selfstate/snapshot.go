package selfstate

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/admission"
)

// SnapshotKey is where a mind's stored state holds its Record.
const SnapshotKey = "self_state"

// ErrPlain is a mind that was made without a self.
var ErrPlain = errors.New("the mind has no self, and one is set only at genesis; make a new mind with `self`")

// Has says whether a mind's stored state holds a self.
func Has(state json.RawMessage) bool { return gjson.GetBytes(state, SnapshotKey).Exists() }

// Read returns the self in a mind's stored state, with its head verified.
func Read(state json.RawMessage) (record Record, err error) {
	stored := gjson.GetBytes(state, SnapshotKey)
	if !stored.Exists() {
		return record, ErrPlain
	}
	if err := json.Unmarshal([]byte(stored.Raw), &record); err != nil {
		return record, fmt.Errorf("the self-state: %w", err)
	}
	return record, nil
}

// Issue makes a grant against a mind's stored state from a request, which is
// what ParsePermissions reads.
func Issue(state json.RawMessage, to Binding, request []byte) (*Grant, error) {
	record, err := Read(state)
	if err != nil {
		return nil, err
	}
	permissions, err := ParsePermissions(request)
	if err != nil {
		return nil, err
	}
	return record.State().Issue(to, permissions)
}

// Verify replays the self in a mind's stored state from its genesis. A plain mind passes.
func Verify(state json.RawMessage) error {
	if !Has(state) {
		return nil
	}
	record, err := Read(state)
	if err != nil {
		return err
	}
	return record.Verify()
}

// CheckStep says whether a stored mind went from one state to the next by guarded
// commits alone, each admitted for that subject at that head of the host's chain.
func CheckStep(before, after json.RawMessage, subject, head string) error {
	if !Has(before) && !Has(after) {
		return nil
	}
	was, errBefore := Read(before)
	now, errAfter := Read(after)
	if err := errors.Join(errBefore, errAfter); errors.Is(err, ErrPlain) {
		return admission.Refuse(admission.Unguarded, "a self was added or removed after genesis")
	} else if err != nil {
		return err
	}
	state, last, commits := was.State(), was.Head(), now.Commits()
	if last.Seq < 0 || last.Seq >= len(commits) || commits[last.Seq].Hash != last.Hash {
		return admission.Refuse(admission.Unguarded, "the self's history was replaced")
	}
	for _, c := range commits[last.Seq+1:] {
		var receipt Receipt
		err := errors.Join(c.Check(), c.Follows(last), json.Unmarshal(c.Receipt, &receipt))
		if err == nil && receipt.Grant != nil && (receipt.Subject != subject || receipt.Head != head) {
			err = errors.New("its grant was for another mind or head")
		}
		if err == nil {
			state, err = admission.Replay(state, c)
		}
		if err != nil {
			return admission.Refuse(admission.Unguarded, "the self was changed outside its guard: %v", err)
		}
		last = c
	}
	return nil
}
