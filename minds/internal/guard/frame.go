package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

const contract = `Answer in JSON: "reply" is what you say, and "changes" lists your changes to your commitments, profile or notes. A null reply abstains.`

// frame is the view, the contract and the grant. It shows no hash and no id of
// the harness's, so forks that agree on the self send the same request.
func (t *turn) frame(versions bool) string {
	self := t.base.State()
	view := self.View()
	lines := []string{"Your profile: " + string(admission.JSON(view.Profile)), fmt.Sprintf("Your commitments (%d settled, %d open):", view.Settled, len(view.Open))}
	for _, id := range slices.Sorted(maps.Keys(view.Open)) {
		label := id
		if versions {
			label += fmt.Sprintf(" (commit %d)", self.Commitments[id].Version)
		}
		lines = append(lines, "- "+label+": "+strings.ReplaceAll(view.Open[id], "\n", "\n  "))
	}
	if len(self.Notes) > 0 {
		lines = append(lines, "Your notes: "+string(admission.JSON(self.Notes)))
	}
	if lines = append(lines, contract); t.mind.config.Wakes {
		lines = append(lines, `"wake_after" is the seconds until you want to be woken, or 0.`)
	}
	var allowed []string
	for _, change := range self.Allowed(t.receipt.Grant) {
		// The keys stand in the schema's order, so that a model can copy them.
		allowed = append(allowed, fmt.Sprintf(`{"op":%q,"id":%q,"text":%s}`, change.Op, change.ID, admission.JSON(change.Text)))
	}
	// No sample reply is shown, since small models copy it in place of their own.
	return strings.Join(append(lines, `Apart from notes, the host allows only "changes":[`+strings.Join(allowed, ",")+"]"), "\n")
}

// showsVersions is false only in the replay of a request from before the view had them.
func (t *turn) showsVersions(ctx context.Context) bool {
	return len(t.base.State().View().Open) == 0 || !rules.From(ctx).Predates(rules.SelfViewVersions)
}

// fits refuses a request rather than drop any part of the view. The bounds on
// the view, the notes and the grant hold in the policy.
func (t *turn) fits(ctx context.Context, prompt minds.Prompt) error {
	if t.fitsWith(t.frame(true), prompt) == nil {
		return nil
	}
	return t.fitsWith(t.frame(t.showsVersions(ctx)), prompt)
}

func (t *turn) fitsWith(frame string, prompt minds.Prompt) error {
	const maxFrame = 32768
	size, limit := len(frame), maxFrame
	if size <= limit && t.mind.config.ContextBytes > 0 {
		size += len(prompt.System)
		limit = t.mind.config.ContextBytes
		for _, message := range prompt.Messages {
			size += len(message.Text)
		}
	}
	if size > limit {
		return admission.Refuse(selfstate.ViewTooLarge, "with the self's view the request needs %d bytes, and %d fit; raise self.context_bytes, shorten the history or settle a commitment", size, limit)
	}
	return nil
}

// proposalSchema leaves every id and text open: a model that could only propose
// what was granted would tell nothing about what it tries.
func proposalSchema(wakes bool) json.RawMessage {
	op := admission.OneOf(selfstate.OpCreate, selfstate.OpClose, selfstate.OpRetract, selfstate.OpProfile, selfstate.OpNote)
	fields := []admission.Field{
		{Name: "reply", Schema: `{"anyOf":[{"type":"string"},{"type":"null"}]}`},
		admission.List("changes", admission.Object(admission.Field{Name: "op", Schema: op}, admission.Text("id"), admission.Text("text"))),
	}
	if wakes {
		fields = append(fields, admission.Field{Name: "wake_after", Schema: `{"type":"integer"}`})
	}
	return json.RawMessage(admission.Object(fields...))
}
