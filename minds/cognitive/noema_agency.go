package cognitive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/cognitive/internal/table"
)

// progress maps the status of work. What is in flight comes out Active, and so stops when the mind is forked.
func progress(row noema.Row, inFlight string) string {
	if slices.Contains(strings.Fields(inFlight), row.Text("status")) {
		return state.Active
	}
	return oneOf(row.Text("status"), state.Abandoned, state.Completed, state.Failed, state.Suspended, state.Blocked)
}

func (c *conversion) predictions() {
	c.Predictions = convert(c, "predictions", "statement", func(row noema.Row, statement string) state.Prediction {
		status := map[string]string{"open": state.Active, "pending": state.Active, "active": state.Active, "confirmed": state.Completed, "correct": state.Completed}
		// This mind tests a prediction only on behalf of a belief.
		return state.Prediction{
			Header: c.header(c.keyOf["beliefs"+row.Text("belief_id")], row), Expected: statement, Confidence: row.Share("confidence"),
			Due: row.Time("window_end"), Status: cmp.Or(status[row.Text("status")], row.Text("status")),
		}
	})
}

func (c *conversion) agency() {
	c.Goals = convert(c, "goals", "title", func(row noema.Row, title string) state.Goal {
		status := oneOf(row.Text("status"), state.Suspended, state.Active, state.Blocked, state.Completed, state.Abandoned)
		return state.Goal{Header: c.header(language.Key(title), row), Title: title, Priority: row.Share("priority"), Status: status}
	})
	c.commitments()
	c.Wants = convert(c, "wants", "description", func(row noema.Row, description string) state.Want {
		w := state.Want{
			Header: c.header(language.Key(description), row, "last_reinforced_at"), Description: description, Avoid: row.Text("valence") == "avoid",
			Origin: oneOf(row.Text("origin_type"), curiosity, "goal", "request", "commitment"), Strength: row.Share("strength"), Urgency: row.Share("urgency"),
			Suppressions: row.Count("suppressions"), Goal: c.keyOf["goals"+row.Text("goal_id")], Commitment: c.keyOf["commitments"+row.Text("commitment_id")],
		}
		// A live want would become an intention at the next step, so that a file could start work unasked.
		if w.Status = oneOf(row.Text("status"), state.Expired, state.Active, state.Intended, state.Deferred, state.Suppressed, state.Declined); w.IsLive() {
			w.Status = state.Suspended
		}
		return w
	})
	c.Intentions = convert(c, "intentions", "description", func(row noema.Row, description string) state.Intention {
		key := cmp.Or(c.keyOf["wants"+row.Get("source_wants").Get("0").Str], language.Key(description))
		return state.Intention{Header: c.header(key, row), Description: description, Priority: row.Share("priority"), Status: progress(row, "proposed active blocked")}
	})
	steps := c.children("plan_steps", "plan_id")
	c.Plans = convert(c, "plans", "intention_id", func(row noema.Row, intention string) state.Plan {
		plan := state.Plan{
			Header: c.header(c.keyOf["intentions"+intention], row), Strategy: row.Text("strategy"), Revision: row.Count("revision"),
			Status: progress(row, "validated waiting executing awaiting_approval replanning"),
		}
		plan.Steps, plan.Next = requestSteps(steps[row.Text("id")])
		delete(steps, row.Text("id"))
		return plan
	})
}

// requestSteps keeps the steps that ask for a capability, without their approvals, requests and leases.
func requestSteps(rows []noema.Row) (steps []state.Step, next int) {
	slices.SortStableFunc(rows, func(a, b noema.Row) int { return a.Count("position") - b.Count("position") })
	for _, row := range rows {
		if row.Text("capability") == "" {
			continue
		}
		if status := row.Text("status"); next == len(steps) && (status == state.Completed || status == "done" || status == "succeeded") {
			next++
		}
		steps = append(steps, state.Step{Action: state.Action{Capability: row.Text("capability"), Target: row.Text("target")}})
	}
	return steps, next
}

// commitments never loosens a restraint: one that names several capabilities becomes one for each.
func (c *conversion) commitments() {
	const mostPatterns = 16
	patterns := func(list gjson.Result) (all []string) {
		for _, item := range list.Array() {
			all = append(all, item.Str)
		}
		if len(all) == 0 || len(all) > mostPatterns {
			return []string{""}
		}
		return all
	}
	var all []state.Commitment
	for row := range c.Archive.Rows("commitments") {
		commitment := state.Commitment{
			Description: row.Text("description"), Refrain: row.Text("polarity") == "refrain", UnlessApproved: row.Text("unless") == "approval",
			Weight: round(row.Share("strength") * (0.5 + 0.5*row.Share("priority"))), Due: row.Time("due_at"),
			Status: oneOf(strings.Replace(row.Text("status"), "fulfilled", state.Completed, 1), state.Released, state.Active, state.Completed, state.Broken),
		}
		actions, matcher := []state.Action{{}}, row.Get("matcher")
		if commitment.Refrain {
			// Two or more targets widen to any, which keeps the number of records small.
			target := patterns(matcher.Get("targets"))
			commitment.Due, actions = row.Time("expires_at"), nil
			for _, capability := range patterns(matcher.Get("capabilities")) {
				actions = append(actions, state.Action{Capability: cmp.Or(capability, "*"), Target: map[bool]string{true: target[0]}[len(target) == 1]})
			}
		}
		for _, commitment.Action = range actions {
			commitment.Header = c.header(c.unusedKey(language.Key(commitment.Description)), row)
			all, c.keyOf["commitments"+row.Text("id")] = append(all, commitment), commitment.Key
		}
	}
	c.Commitments = table.Of(all)
}

func (c *conversion) unusedKey(key string) string {
	if c.repeats["commitment "+key]++; c.repeats["commitment "+key] > 1 {
		return fmt.Sprintf("%s #%d", key, c.repeats["commitment "+key])
	}
	return key
}
