package repo

import "github.com/forklab/forklab/internal/minds/admission"

// Retirement is the operator taking an item off the frontier for good.
type Retirement struct {
	Item string `json:"item"`
}

func (Retirement) kind() string { return "retirement" }

func (c Retirement) apply(s *State, _ int) error { return s.withdraw(c.Item, Retired, "") }

// Supersession is the operator taking an item off the frontier in favour of another.
type Supersession struct {
	Item string `json:"item"`
	By   string `json:"by"`
}

func (Supersession) kind() string { return "supersession" }

func (c Supersession) apply(s *State, _ int) error {
	successor, err := s.Model.Item(c.By)
	switch {
	case err != nil:
		return err
	case c.By == c.Item:
		return admission.Refuse(Malformed, "%s cannot supersede itself", c.Item)
	case successor.Status == Retired || successor.Status == Superseded:
		return admission.Refuse(NotEligible, "%s is %s, so it can supersede nothing", c.By, successor.Status)
	}
	return s.withdraw(c.Item, Superseded, c.By)
}

func (s *State) withdraw(id, status, successor string) error {
	item, err := s.Model.unfinished(id)
	if err != nil {
		return err
	}
	item.Status = status
	item.SupersededBy = successor
	item.Plan = 0
	s.Model.Revision++
	s.Model.put(item)
	return nil
}
