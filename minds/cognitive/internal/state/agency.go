package state

import (
	"strings"
	"time"

	"github.com/forklab/forklab/minds"
)

// The statuses of goals, wants, commitments, intentions, plans and their steps.
const (
	Active    = "active"
	Completed = "completed"
	Failed    = "failed"
	Abandoned = "abandoned"
	// Suspended intentions and wants, and Blocked plans, were in flight when the mind was forked.
	Suspended = "suspended"
	Blocked   = "blocked"

	// A want is Active until it is decided on.
	Intended   = "intended"
	Deferred   = "deferred"
	Declined   = "declined"
	Suppressed = "suppressed"
	Expired    = "expired"

	// A plan is Active unless it waits.
	AwaitingApproval = "awaiting_approval"
	AwaitingResult   = "awaiting_result"
	Waiting          = "waiting"

	Broken   = "broken"
	Released = "released"
)

func liveIf(live bool) []string {
	if live {
		return []string{Live}
	}
	return nil
}

func statusRow(kind, key, text, status string, score float64) minds.Row {
	return minds.Row{Kind: kind, Key: key, Text: text + " (" + status + ")", Score: &score}
}

// Action is a capability and what it is used on.
type Action struct {
	Capability string `json:"capability,omitempty"`
	Target     string `json:"target,omitempty"`
}

func (a Action) String() string { return strings.TrimSpace(a.Capability + " " + a.Target) }

// The effects of a policy, from the least strict.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// Policy decides the requests that its Action matches as a pattern.
type Policy struct {
	Action
	Effect string `json:"effect"`
	Event  string `json:"event,omitempty"`
}

func (p Policy) String() string { return p.Effect + " " + p.Action.String() }

// Goal is an end that the mind keeps until it is closed. Its key is language.Key of the title.
type Goal struct {
	Header
	Title    string  `json:"title"`
	Priority float64 `json:"priority"`
	Status   string  `json:"status"`
	// Question is set for an investigation: the key of the belief or memory in doubt.
	Question string `json:"question,omitempty"`
	// Steps, if any, are the operator's own plan.
	Steps []Step `json:"steps,omitempty"`
}

// Terms implements table.Record.
func (g Goal) Terms() []string { return liveIf(g.Status == Active) }

// Row implements Record.
func (g Goal) Row() minds.Row { return statusRow("goal", g.Key, g.Title, g.Status, g.Priority) }

// Want is a pull towards or away from something. Its key is language.Key of the description.
type Want struct {
	Header
	Description string `json:"description"`
	// Origin is goal, request, commitment or curiosity.
	Origin string `json:"origin"`
	Action
	Avoid bool `json:"avoid,omitempty"`
	// Strength is as it was at the Header's time, and fades from there.
	Strength     float64 `json:"strength"`
	Urgency      float64 `json:"urgency"`
	Status       string  `json:"status"`
	Suppressions int     `json:"suppressions,omitempty"`
	// Goal and Commitment are the keys of those that it serves.
	Goal       string `json:"goal,omitempty"`
	Commitment string `json:"commitment,omitempty"`
}

// IsLive reports whether the want still pulls.
func (w Want) IsLive() bool {
	return w.Status == Active || w.Status == Intended || w.Status == Deferred
}

// Terms implements table.Record.
func (w Want) Terms() []string { return liveIf(w.IsLive()) }

// Row implements Record.
func (w Want) Row() minds.Row { return statusRow("want", w.Key, w.Description, w.Status, w.Strength) }

// Commitment binds the mind to do something, or to refrain from the actions that
// its Action matches as a pattern. It never gives authority. Its key is its id.
type Commitment struct {
	Header
	Description string `json:"description"`
	Action
	Refrain bool `json:"refrain,omitempty"`
	// UnlessApproved lets an approval lift a commitment to refrain, for one request.
	UnlessApproved bool      `json:"unless_approved,omitempty"`
	Weight         float64   `json:"weight"`
	Due            time.Time `json:"due,omitzero"`
	// Status is Active, Completed, Broken or Released.
	Status string `json:"status"`
}

// Terms implements table.Record.
func (c Commitment) Terms() []string { return liveIf(c.Status == Active) }

// Row implements Record.
func (c Commitment) Row() minds.Row {
	return statusRow("commitment", c.Key, c.Description, c.Status, c.Weight)
}

// Intention is a want that the mind has decided to act on. It has that want's key.
type Intention struct {
	Header
	Description string  `json:"description"`
	Priority    float64 `json:"priority"`
	Status      string  `json:"status"`
}

// Terms implements table.Record.
func (i Intention) Terms() []string { return liveIf(i.Status == Active) }

// Row implements Record.
func (i Intention) Row() minds.Row {
	return statusRow("intention", i.Key, i.Description, i.Status, i.Priority)
}

// Plan is the way to carry out an intention. It has that intention's key.
type Plan struct {
	Header
	Strategy string `json:"strategy"`
	Revision int    `json:"revision"`
	Steps    []Step `json:"steps"`
	// Next is the index of the step in hand.
	Next   int    `json:"next"`
	Status string `json:"status"`
	// Done lists the steps that worked, under all revisions.
	Done []Step `json:"done,omitempty"`
	// Requests counts those made under all revisions, and Setbacks lists the steps that went wrong.
	Requests int       `json:"requests,omitempty"`
	Setbacks []Setback `json:"setbacks,omitempty"`
	// Until is when a Waiting plan goes on.
	Until time.Time `json:"until,omitzero"`
}

// Step is a request for a capability or else one of: a wait, a search of memory, a question to the operator.
type Step struct {
	Action
	// Expect is text that the result must contain.
	Expect string        `json:"expect,omitempty"`
	Wait   time.Duration `json:"wait,omitempty"`
	Recall string        `json:"recall,omitempty"`
	Ask    string        `json:"ask,omitempty"`
}

func (s Step) String() string {
	switch {
	case s.Capability != "":
		return s.Action.String()
	case s.Recall != "":
		return "recall"
	case s.Ask != "":
		return "ask the operator"
	default:
		return "wait " + s.Wait.String()
	}
}

// Setback is a request that was refused or did not verify.
type Setback struct {
	Action
	Refused bool   `json:"refused,omitempty"`
	Reason  string `json:"reason"`
}

// IsLive reports whether the plan is in flight.
func (p Plan) IsLive() bool {
	return p.Status == Active || p.Status == AwaitingApproval || p.Status == AwaitingResult || p.Status == Waiting
}

// Terms implements table.Record.
func (p Plan) Terms() []string { return liveIf(p.IsLive()) }

// Outline lists the steps.
func (p Plan) Outline() string {
	names := make([]string, len(p.Steps))
	for i, step := range p.Steps {
		names[i] = step.String()
	}
	return strings.Join(names, ", then ")
}

// Row has the steps in its key, so that two ways to one end differ. Its score is the share of them done.
func (p Plan) Row() minds.Row {
	return statusRow("plan", p.Key+": "+p.Outline(), p.Outline(), p.Status, float64(p.Next)/float64(max(len(p.Steps), 1)))
}
