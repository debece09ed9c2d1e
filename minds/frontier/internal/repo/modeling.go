package repo

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/minds/admission"
)

// Job launches Modeling: on a selected proposal, on a verdict, or else on the claims.
type Job struct {
	Base     Identity `json:"base"`
	Proposal string   `json:"proposal,omitempty"`
	Route    int      `json:"route,omitempty"`
	Verdict  int      `json:"verdict,omitempty"`
	// Document is all that the worker sees of the state.
	Document string `json:"document"`
}

// Launch completes a job against the present model.
func (s State) Launch(job Job) Job {
	job.Base, job.Document = s.Model.Identity(), s.modelingDocument(job)
	return job
}

func (Job) kind() string { return "job" }

func (c Job) apply(s *State, seq int) error {
	if err := cmp.Or(s.current(c.Base, "job"), s.checkGrounds(c)); err != nil {
		return err
	}
	if c != s.Launch(c) {
		return admission.Refuse(SubstitutedChain, "the job's document is not the projection of what it is bound to")
	}
	for _, other := range s.Jobs {
		if c.Proposal != "" && other.Proposal == c.Proposal {
			return admission.Refuse(AlreadyBound, "the proposal %s has had its job", c.Proposal)
		}
	}
	s.Jobs = admission.With(s.Jobs, seq, c)
	return nil
}

func (s State) checkGrounds(job Job) error {
	resolves := job.Route != 0 || job.Verdict != 0
	switch _, proposed := s.Proposals[job.Proposal]; {
	case job.Proposal != "" && resolves:
		return admission.Refuse(Malformed, "a job has one purpose")
	case job.Proposal != "" && !proposed:
		return admission.Refuse(UnknownReference, "there is no proposal %.80q", job.Proposal)
	case resolves:
		return s.checkVerdict(job.Route, job.Verdict)
	}
	return nil
}

// Result is Modeling's answer, byte for byte. It is evidence, and changes no model.
type Result struct {
	Job int `json:"job"`
	// Document is the hash of what the worker saw.
	Document string `json:"document"`
	Patch    string `json:"patch"`
}

func (Result) kind() string { return "result" }

func (c Result) apply(s *State, seq int) error {
	job, err := find(s.Jobs, c.Job, "job")
	if err == nil && c.Document != admission.HashOf(job.Document) {
		err = admission.Refuse(SubstitutedChain, "the result answers another document than its job's")
	}
	s.Results = admission.With(s.Results, seq, c)
	return err
}

// Patch is what Modeling asks for. Its job decides which parts it may use.
type Patch struct {
	Claims []ClaimPatch `json:"claims"`
	Items  []ItemPatch  `json:"items"`
}

// ClaimPatch writes a claim, or with no text withdraws it.
type ClaimPatch struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Text string `json:"text"`
}

// ItemPatch adds an item, or sets the status of one.
type ItemPatch struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Files  []string `json:"files"`
	Cites  string   `json:"cites"`
	Status string   `json:"status"`
}

// Admission is Mind replacing the model with a result's.
type Admission struct {
	Result int `json:"result"`
}

func (Admission) kind() string { return "admission" }

func (c Admission) apply(s *State, seq int) error {
	result, err := find(s.Results, c.Result, "result")
	if err != nil {
		return err
	}
	job := s.Jobs[result.Job]
	var patch Patch
	if err := cmp.Or(s.answer(result.Job, seq, "job"), s.current(job.Base, "patch"), s.checkGrounds(job), admission.ParseAnswer(result.Patch, &patch)); err != nil {
		return err
	}
	s.Model.Revision++
	switch {
	case job.Verdict != 0:
		return s.resolve(patch, s.Routes[job.Route].Item, s.Verdicts[job.Verdict])
	case job.Proposal != "":
		return cmp.Or(s.interpret(patch.Items, job.Proposal), s.putClaims(patch.Claims))
	case len(patch.Items) > 0:
		return admission.Refuse(FrontierMutation, "a survey revises claims, and cannot touch the frontier")
	}
	return s.putClaims(patch.Claims)
}

func (s *State) interpret(items []ItemPatch, proposal string) error {
	switch {
	case len(items) != 1:
		return admission.Refuse(NotOneItem, "a proposal yields one item, and the patch has %d", len(items))
	case items[0].Cites != proposal:
		return admission.Refuse(Uncited, "the item cites %.80q, not the proposal %s", items[0].Cites, proposal)
	case cmp.Or(items[0].Status, Open) != Open || s.Model.index(items[0].ID) >= 0:
		return admission.Refuse(FrontierMutation, "a proposal adds an open item, and decides the fate of none")
	}
	return s.addItem(items[0])
}

func (s *State) resolve(patch Patch, routed string, verdict Verdict) error {
	want := Blocked
	if verdict.Pass {
		want = Resolved
	}
	if len(patch.Claims) > 0 || slices.ContainsFunc(patch.Items, func(p ItemPatch) bool { return p.ID != routed }) {
		return admission.Refuse(SecondItem, "a resolution can touch only the routed item, %s", routed)
	}
	if len(patch.Items) != 1 {
		return admission.Refuse(NotOneItem, "a resolution has one item, and the patch has %d", len(patch.Items))
	}
	switch p := patch.Items[0]; {
	case p.Title != "" || p.Files != nil || p.Cites != "":
		return admission.Refuse(FrontierMutation, "a resolution sets a status, and cannot rewrite the item")
	case p.Status != want:
		return admission.Refuse(VerdictMismatch, "by Soul's verdict %s is %s, not %.40q", routed, want, p.Status)
	}
	item, err := s.Model.Item(routed)
	item.Status, item.Plan = want, 0
	s.Model.put(item)
	return err
}

func (s *State) addItem(p ItemPatch) error {
	for n := len(s.Model.Items) + 1; p.ID == ""; n++ {
		if id := "f" + strconv.Itoa(n); s.Model.index(id) < 0 {
			p.ID = id
		}
	}
	switch {
	case !plainID.MatchString(p.ID) || s.Model.index(p.ID) >= 0 || p.ID == Next || p.ID == All:
		return admission.Refuse(Malformed, "%.80q is taken, or is not an id of letters, digits, dots, _ or -", p.ID)
	case len(p.Files) == 0:
		return admission.Refuse(Malformed, "the item %s names no files", p.ID)
	}
	for _, path := range p.Files {
		if err := checkPath(path); err != nil {
			return err
		}
	}
	files := slices.Compact(slices.Sorted(slices.Values(p.Files)))
	s.Model.put(Item{ID: p.ID, Title: p.Title, Files: files, Status: cmp.Or(p.Status, Open), Cites: p.Cites})
	return checkText(p.Title, "an item's title")
}

// Next and All stand where an operator would give an id, so no id is spelled like them.
const (
	Next = "next"
	All  = "all"
)

func (s *State) putClaims(claims []ClaimPatch) error {
	for _, p := range claims {
		_, known := s.Model.Claims[p.ID]
		s.Model.Claims = admission.With(s.Model.Claims, p.ID, Claim{p.File, p.Text, s.Model.Revision})
		if known && p.Text == "" {
			delete(s.Model.Claims, p.ID)
			continue
		}
		if !plainID.MatchString(p.ID) || p.ID == All {
			return admission.Refuse(Malformed, "%.80q is not an id of letters, digits, dots, _ or -", p.ID)
		}
		if _, exists := s.Files[p.File]; !exists {
			return admission.Refuse(UnknownReference, "the claim %s is about %.80q, and there is no such file", p.ID, p.File)
		}
		if err := checkText(p.Text, "a claim"); err != nil {
			return err
		}
	}
	return nil
}
