package repo

import (
	"cmp"
	"slices"
)

// Standing is what the stored routes, plans, challenges and verdicts say of an eligible item.
type Standing struct {
	Item string `json:"item"`
	// Setbacks counts its routes under the present plan, or under none. It is still open, so they came to nothing.
	Setbacks int  `json:"setbacks"`
	Planned  bool `json:"planned"`
	// Challenges counts those ever made to the claims that now stand about its files.
	Challenges     int `json:"challenges"`
	FailedVerdicts int `json:"failed_verdicts"`
}

// Eligible lists the items that can be routed, in the order of their admission.
func (s State) Eligible() (all []Standing) {
	for _, item := range s.Model.Items {
		if route, err := s.RouteTo(item.ID); err == nil {
			all = append(all, s.standingOf(route))
		}
	}
	return all
}

func (s State) standingOf(next Route) Standing {
	standing := Standing{Item: next.Item, Planned: next.Plan != 0}
	for _, route := range s.Routes {
		if route.Item == next.Item && route.Plan == next.Plan {
			standing.Setbacks++
		}
	}
	for _, challenge := range s.Challenges {
		if slices.Contains(next.Claims, challenge.Claim) {
			standing.Challenges++
		}
	}
	for _, verdict := range s.Verdicts {
		if !verdict.Pass && s.Routes[verdict.Route].Item == next.Item {
			standing.FailedVerdicts++
		}
	}
	return standing
}

// ByEvidence puts first the item to work on first. Setbacks count before all
// else, so that an item which keeps going nowhere cannot starve the rest.
func ByEvidence(a, b Standing) int {
	unplanned := func(s Standing) int {
		if s.Planned {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(a.Setbacks, b.Setbacks),
		cmp.Compare(unplanned(a), unplanned(b)),
		cmp.Compare(b.Challenges, a.Challenges),
		cmp.Compare(a.FailedVerdicts, b.FailedVerdicts),
	)
}
