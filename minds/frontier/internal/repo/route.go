package repo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/minds/admission"
)

// Route is Self's decision, and the only authority that Hands has.
type Route struct {
	Base     Identity `json:"base"`
	Item     string   `json:"item"`
	ItemHash string   `json:"item_hash"`
	// Claims are those about the item's files.
	Claims []string `json:"claims,omitempty"`
	Organ  string   `json:"organ"`
	Plan   int      `json:"plan,omitempty"`
	// Steps are the scope: Hands makes one edit for each, in order.
	Steps []Step `json:"steps"`
}

// Step is one edit of one file.
type Step struct {
	File string `json:"file"`
	Do   string `json:"do"`
}

// RouteTo returns the route that an item would have now.
func (s State) RouteTo(id string) (Route, error) {
	item, err := s.Model.Item(id)
	route := Route{Base: s.Model.Identity(), Item: id, ItemHash: admission.HashOf(item), Organ: "hands", Plan: item.Plan}
	switch {
	case err != nil:
		return route, err
	case item.Status != Open:
		return route, admission.Refuse(NotEligible, "%s is %s", id, item.Status)
	case item.Plan != 0:
		route.Steps = s.Plans[item.Plan].Steps
	default:
		for _, path := range item.Files {
			route.Steps = append(route.Steps, Step{path, item.Title})
		}
	}
	for _, claim := range s.Model.ClaimIDs() {
		if slices.Contains(item.Files, s.Model.Claims[claim].File) {
			route.Claims = append(route.Claims, claim)
		}
	}
	return route, s.checkFresh(route.Claims)
}

func (Route) kind() string { return "route" }

func (c Route) apply(s *State, seq int) error {
	want, err := s.RouteTo(c.Item)
	if err = cmp.Or(s.current(c.Base, "route"), err); err != nil {
		return err
	}
	if admission.HashOf(c) != admission.HashOf(want) {
		return admission.Refuse(SubstitutedChain, "the route is not that of the item %s", c.Item)
	}
	s.Routes = admission.With(s.Routes, seq, c)
	return nil
}

// liveRoute is the preflight: the route is stored, and nothing that it froze has moved.
func (s State) liveRoute(seq int) (Route, error) {
	route, err := find(s.Routes, seq, "route")
	return route, cmp.Or(err, s.current(route.Base, "route"), s.checkFresh(route.Claims))
}

// Intent is the edit that Hands asks for, at one step of a route.
type Intent struct {
	Route int    `json:"route"`
	Step  int    `json:"step"`
	File  string `json:"file"`
	Text  string `json:"text"`
}

func (Intent) kind() string { return "intent" }

func (c Intent) apply(s *State, seq int) error {
	route, err := s.liveRoute(c.Route)
	if err != nil {
		return err
	}
	switch next := len(s.intentsOf(c.Route)); {
	case c.Step < next:
		return admission.Refuse(SplitRetry, "that step of the route has its edit already")
	case c.Step > len(s.ChainOf(c.Route)):
		return admission.Refuse(PartialChain, "an earlier step of the route has not been carried out")
	case c.Step >= len(route.Steps) || c.File != route.Steps[c.Step].File:
		return admission.Refuse(OutOfScope, "the route does not allow an edit of %.80q here", c.File)
	}
	s.Intents = admission.With(s.Intents, seq, c)
	trial := *s
	return Write{c.File: c.Text}.apply(&trial, seq)
}

func (s State) intentsOf(route int) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Intents)), func(seq int) bool { return s.Intents[seq].Route != route })
}

// ChainOf lists a route's consequences in order.
func (s State) ChainOf(route int) (chain []int) {
	for _, intent := range s.intentsOf(route) {
		if consequence := s.Answered[intent]; consequence != 0 {
			chain = append(chain, consequence)
		}
	}
	return chain
}

// Consequence carries out an intent, and keeps what the file held until then.
type Consequence struct {
	Intent int    `json:"intent"`
	Before string `json:"before"`
}

func (Consequence) kind() string { return "consequence" }

func (c Consequence) apply(s *State, seq int) error {
	intent, err := find(s.Intents, c.Intent, "intent")
	if err != nil {
		return err
	}
	_, err = s.liveRoute(intent.Route)
	if err = cmp.Or(s.answer(c.Intent, seq, "intent"), err); err != nil {
		return err
	}
	if c.Before != s.Files[intent.File] {
		return admission.Refuse(SubstitutedChain, "the consequence misreports what %s held", intent.File)
	}
	s.Consequences = admission.With(s.Consequences, seq, c)
	return Write{intent.File: intent.Text}.apply(s, seq)
}

// SoulRequest puts one route's whole chain of consequences before Soul.
type SoulRequest struct {
	Route int   `json:"route"`
	Chain []int `json:"chain"`
}

func (SoulRequest) kind() string { return "soul_request" }

func (c SoulRequest) apply(s *State, seq int) error {
	s.SoulRequests = admission.With(s.SoulRequests, seq, c)
	return cmp.Or(s.checkChain(c), s.answer(c.Route, seq, "request for a verdict on this route"))
}

func (s State) checkChain(request SoulRequest) error {
	route, err := s.liveRoute(request.Route)
	if err != nil {
		return err
	}
	chain := s.ChainOf(request.Route)
	foreign := slices.ContainsFunc(request.Chain, func(seq int) bool { return !slices.Contains(chain, seq) })
	switch {
	case !foreign && len(request.Chain) < len(route.Steps):
		return admission.Refuse(PartialChain, "the chain has %d of the route's %d edits", len(request.Chain), len(route.Steps))
	case !slices.Equal(request.Chain, chain):
		return admission.Refuse(SubstitutedChain, "the chain is not the one that Hands made on this route")
	}
	left := map[string]string{}
	for _, seq := range chain {
		consequence := s.Consequences[seq]
		intent := s.Intents[consequence.Intent]
		if text, edited := left[intent.File]; edited && text != consequence.Before {
			return admission.Refuse(SubstitutedChain, "%s was changed between Hands' edits", intent.File)
		}
		left[intent.File] = intent.Text
	}
	for _, step := range route.Steps {
		if s.Files[step.File] != left[step.File] {
			return admission.Refuse(SubstitutedChain, "%s is no longer as Hands left it", step.File)
		}
	}
	return nil
}

// Verdict is Soul's judgement of one request.
type Verdict struct {
	Request int    `json:"request"`
	Route   int    `json:"route"`
	Pass    bool   `json:"pass"`
	Reason  string `json:"reason,omitempty"`
}

func (Verdict) kind() string { return "verdict" }

func (c Verdict) apply(s *State, seq int) error {
	s.Verdicts = admission.With(s.Verdicts, seq, c)
	return cmp.Or(s.checkVerdict(c.Route, seq), s.answer(c.Request, seq, "request for a verdict"))
}

// checkVerdict replays everything between a route and its verdict.
func (s State) checkVerdict(route, seq int) error {
	verdict, err := find(s.Verdicts, seq, "verdict")
	if err != nil {
		return err
	}
	request, err := find(s.SoulRequests, verdict.Request, "request for a verdict")
	if err != nil {
		return err
	}
	if verdict.Route != route || request.Route != route {
		return admission.Refuse(SubstitutedChain, "the verdict is on another route")
	}
	return s.checkChain(request)
}
