package harness

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

func TestAWakeThatTheMindAbstainsFromHoldsUpNoMessage(t *testing.T) {
	s, wakes := newShelf(t), 0
	s.ok(s.Create(t.Context(), "rin", servedBy(t, "self: {wakes: true}", func(r mockmodel.Request) string {
		if strings.Contains(r.LastText(), "is due") {
			wakes++
			return `{"reply":null}`
		}
		return r.LastText()
	})))
	s.say("rin", `{"reply":"Later.","changes":[],"wake_after":1}`, `{"reply":"One.","changes":[]}`)
	grant, err := s.Grant("rin", []byte(`{"create":{"scope":"Align it."}}`), "", false)
	s.ok(nil, err)
	sent, err := s.Send(t.Context(), "rin", stored.Message{Text: `{"reply":"Two.","changes":[{"op":"create","id":"scope","text":"Align it."}]}`, Grant: grant})
	if err != nil || sent.Reply() != "Two." || sent.Steps[0].Outcome != admission.Abstained || wakes != 2 {
		t.Fatalf("after %d wakes: %+v, %v", wakes, sent.Steps, err)
	}
	s.ok(s.Verify("rin"))
}

func TestASelfCannotBeChangedAroundItsGuard(t *testing.T) {
	s := newShelf(t)
	s.ok(s.Create(t.Context(), "rin", servedBy(t, "self: {profile: {name: Rin}}", mockmodel.Request.LastText)))
	s.ok(s.TakeSnapshot("rin", "blank"))
	s.ok(s.Fork(t.Context(), "blank", "twin", stored.MindOptions{}, false))
	grant, err := s.Grant("twin", []byte(`{"create":{"scope":"Align it."}}`), "", false)
	s.ok(nil, err)
	s.ok(s.Send(t.Context(), "twin", stored.Message{Text: `{"reply":"Yes.","changes":[{"op":"create","id":"scope","text":"Align it."}]}`, Grant: grant}))

	// The twin's state is sound in itself, but its grant was not for rin.
	head, _, _ := s.LoadMind("rin")
	twin, promised, _ := s.LoadMind("twin")
	if _, err := s.Append(head, stored.Commit{}, promised, nil); admission.ReasonOf(err) != admission.Unguarded {
		t.Fatalf("got %v, want the commit refused", err)
	}
	s.ok(s.Verify("rin"))

	// Someone who can write the file can seal such a commit, and verification names it.
	change, _ := json.Marshal(map[string]any{"after": twin.Point})
	forged := admission.Commit{Subject: "rin", Hash: head.Head}.Next(admission.Entry{Kind: "send", Change: change, Receipt: []byte("{}"), State: twin.Parts.State})
	db := s.database(t)
	s.ok(db.Exec("INSERT INTO commits VALUES ('rin', 1, NULL, ?)", forged.Encode()))
	s.ok(db.Exec("UPDATE minds SET seq = 1, head = ? WHERE name = 'rin'", forged.Hash))
	if _, err := s.Verify("rin"); err == nil || !strings.Contains(err.Error(), `commit 1 of the mind "rin" is unguarded`) {
		t.Errorf("got %v", err)
	}
}
