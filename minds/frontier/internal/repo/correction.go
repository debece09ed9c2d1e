package repo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
)

const maxPlanSteps = 8

// Challenge is Eyes' evidence against one exact claim. The claim is stale from
// then until Modeling writes it again, and the model itself does not change.
type Challenge struct {
	Claim     string `json:"claim"`
	ClaimHash string `json:"claim_hash"`
	// Quote is text from the claim's file.
	Quote string `json:"quote"`
}

func (Challenge) kind() string { return "challenge" }

func (c Challenge) apply(s *State, seq int) error {
	claim, exists := s.Model.Claims[c.Claim]
	switch file := s.Files[claim.File]; {
	case !exists:
		return admission.Refuse(UnknownReference, "there is no claim %.80q", c.Claim)
	case c.ClaimHash != admission.HashOf(claim):
		return admission.Refuse(StaleModel, "the challenge is to another version of the claim %s", c.Claim)
	case !strings.Contains(file, c.Quote) || strings.TrimSpace(c.Quote) == "" && strings.TrimSpace(file) != "":
		return admission.Refuse(NoEvidence, "the challenge to %s quotes nothing that %s holds", c.Claim, claim.File)
	}
	s.Challenges = admission.With(s.Challenges, seq, c)
	return nil
}

// ChallengeTo returns the first challenge that makes a claim stale, if any does.
func (s State) ChallengeTo(claim string) (Challenge, bool) {
	for _, seq := range slices.Sorted(maps.Keys(s.Challenges)) {
		if c := s.Challenges[seq]; c.Claim == claim && c.ClaimHash == admission.HashOf(s.Model.Claims[claim]) {
			return c, true
		}
	}
	return Challenge{}, false
}

func (s State) checkFresh(claims []string) error {
	for _, claim := range claims {
		if _, stale := s.ChallengeTo(claim); stale {
			return admission.Refuse(StaleClaim, "the claim %s is stale until a survey revises it", claim)
		}
	}
	return nil
}

// PlanRequest is Self asking Imagination how an open or blocked item could be done.
type PlanRequest struct {
	Base Identity `json:"base"`
	Item string   `json:"item"`
}

func (PlanRequest) kind() string { return "plan_request" }

func (c PlanRequest) apply(s *State, seq int) error {
	_, err := s.Model.unfinished(c.Item)
	s.PlanRequests = admission.With(s.PlanRequests, seq, c)
	return cmp.Or(s.current(c.Base, "request for a plan"), err)
}

// Plan is Imagination's answer. It has no force until it is adopted.
type Plan struct {
	Request int    `json:"request"`
	Steps   []Step `json:"steps"`
}

func (Plan) kind() string { return "plan" }

func (c Plan) apply(s *State, seq int) error {
	_, err := find(s.PlanRequests, c.Request, "request for a plan")
	s.Plans = admission.With(s.Plans, seq, c)
	return err
}

// Adoption is Mind binding an item to a plan, which opens a blocked item again.
type Adoption struct {
	Plan int `json:"plan"`
}

func (Adoption) kind() string { return "adoption" }

func (c Adoption) apply(s *State, seq int) error {
	plan, err := find(s.Plans, c.Plan, "plan")
	if err != nil {
		return err
	}
	request := s.PlanRequests[plan.Request]
	item, err := s.Model.Item(request.Item)
	if err = cmp.Or(s.answer(plan.Request, seq, "request for a plan"), s.current(request.Base, "plan"), err); err != nil {
		return err
	}
	if len(plan.Steps) == 0 || len(plan.Steps) > maxPlanSteps {
		return admission.Refuse(Malformed, "a plan has 1 to %d steps", maxPlanSteps)
	}
	for _, step := range plan.Steps {
		if !slices.Contains(item.Files, step.File) {
			return admission.Refuse(OutOfScope, "the plan edits %.80q, which is not among the files of %s", step.File, item.ID)
		}
		if err := checkText(step.Do, "a plan's step"); err != nil {
			return err
		}
	}
	item.Status, item.Plan = Open, c.Plan
	s.Model.Revision++
	s.Model.put(item)
	return nil
}
