package stored

import (
	"encoding/json"
	"errors"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
)

// selfHead returns the hash of the latest commit in a state's own chain of self, if it has one.
func selfHead(state json.RawMessage) (string, error) {
	if !selfstate.Has(state) {
		return "", nil
	}
	record, err := selfstate.Read(state)
	if err != nil {
		return "", err
	}
	return record.Head().Hash, nil
}

// guard runs inside the commit, so that no caller can change a self around it.
func (tx transaction) guard(name string, after *Frozen, point Point) error {
	head, err := tx.mind(name)
	if err != nil || head.Self == point.Self {
		return err
	}
	before, err := tx.thaw(head.Point)
	if err != nil {
		return err
	}
	return selfstate.CheckStep(before.Snapshot.State, after.Snapshot.State, name, head.Head)
}

// selfAudit follows a mind's commits through the chain of its self as that stands at the head.
type selfAudit struct {
	links []admission.Commit
	// next is the first link that no commit has reached yet, and fault the first that its guard refuses.
	next  int
	fault *admission.Fault
}

// auditSelf leaves a head that cannot be read for the walk to come to.
func (tx transaction) auditSelf(name string) *selfAudit {
	head, err := tx.mind(name)
	if err != nil {
		return nil
	}
	frozen, err := tx.thaw(head.Point)
	if err != nil {
		return nil
	}
	audit := &selfAudit{}
	if record, err := selfstate.Read(frozen.Snapshot.State); err == nil {
		audit.links = record.Commits()
		audit.fault, _ = errors.AsType[*admission.Fault](record.Verify())
	}
	return audit
}

func (a *selfAudit) visit(c Commit) error {
	if a == nil || a.links == nil && c.After.Self == "" {
		return nil
	}
	unguarded := func(why any) error {
		return Errorf(ErrDamaged, "commit %d of the mind %q is unguarded: %v", c.Seq, c.Mind, why)
	}
	for ; a.next == 0 || a.links[a.next-1].Hash != c.After.Self; a.next++ {
		if a.next == len(a.links) {
			return unguarded("its self is not in the history of the present one")
		}
		if a.fault != nil && a.fault.Seq == a.next {
			return unguarded(a.fault.Err)
		}
		var receipt selfstate.Receipt
		_ = json.Unmarshal(a.links[a.next].Receipt, &receipt)
		if c.Seq > 0 && receipt.Grant != nil && (receipt.Subject != c.Mind || receipt.Head != c.Parent) {
			return unguarded("its grant was for another mind or head")
		}
	}
	return nil
}
