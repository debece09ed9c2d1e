// Package repo is the frontier mind's state and the gate on it. Every change is
// a typed document that names the documents it rests on by their commits' numbers,
// and the gate reloads and checks those inside the commit.
package repo

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/minds/admission"
)

// The reasons for which a change is refused, beside admission.InvalidOutput.
const (
	Malformed        = "malformed"
	UnknownReference = "unknown_reference"
	AlreadyBound     = "already_bound"
	FrontierMutation = "frontier_mutation"
	NotOneItem       = "not_one_item"
	Uncited          = "uncited"
	NotEligible      = "not_eligible"
	StaleClaim       = "stale_claim"
	OutOfScope       = "out_of_scope"
	SecondItem       = "second_item"
	VerdictMismatch  = "verdict_mismatch"
	NoEvidence       = "no_evidence"
	StaleModel       = "stale_model"
	SubstitutedChain = "substituted_chain"
	PartialChain     = "partial_chain"
	SplitRetry       = "split_retry"
	NoReceipt        = "no_receipt"
)

// The statuses of an item. The last three are final.
const (
	Open       = "open"
	Blocked    = "blocked"
	Resolved   = "resolved"
	Retired    = "retired"
	Superseded = "superseded"
)

// Model is what the mind holds true of the repository, and what is left to do there.
type Model struct {
	Revision int              `json:"revision"`
	Claims   map[string]Claim `json:"claims,omitempty"`
	// Items are in the order in which they were admitted.
	Items []Item `json:"items,omitempty"`
}

// Claim is a statement about one file.
type Claim struct {
	File string `json:"file"`
	Text string `json:"text"`
	// Revision is that of the model which last wrote it, so restating a claim renews it.
	Revision int `json:"revision"`
}

// Item is one piece of work on the frontier.
type Item struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Files  []string `json:"files"`
	Status string   `json:"status"`
	Cites  string   `json:"cites,omitempty"`
	// Plan is the adopted plan that the item's next route must follow.
	Plan int `json:"plan,omitempty"`
	// SupersededBy is the item that took its place.
	SupersededBy string `json:"superseded_by,omitempty"`
}

// Identity names one exact model.
type Identity struct {
	Revision int    `json:"revision"`
	Hash     string `json:"hash"`
}

// Identity returns the model's revision and hash.
func (m Model) Identity() Identity { return Identity{m.Revision, admission.HashOf(m)} }

// Item finds an item by its id.
func (m Model) Item(id string) (Item, error) {
	if i := m.index(id); i >= 0 {
		return m.Items[i], nil
	}
	return Item{}, admission.Refuse(UnknownReference, "there is no item %.80q", id)
}

// unfinished finds an item that is open or blocked.
func (m Model) unfinished(id string) (Item, error) {
	item, err := m.Item(id)
	if err == nil && item.Status != Open && item.Status != Blocked {
		return item, admission.Refuse(NotEligible, "%s is %s", item.ID, item.Status)
	}
	return item, err
}

func (m Model) index(id string) int {
	return slices.IndexFunc(m.Items, func(item Item) bool { return item.ID == id })
}

func (m *Model) put(item Item) {
	m.Items = slices.Clone(m.Items)
	if i := m.index(item.ID); i >= 0 {
		m.Items[i] = item
	} else {
		m.Items = append(m.Items, item)
	}
}

// State is the model, the files and the documents. A document never changes once it is in.
type State struct {
	Model     Model               `json:"model"`
	Files     map[string]string   `json:"files,omitempty"`
	Proposals map[string]Proposal `json:"proposals,omitempty"`
	Evidence  []Evidence          `json:"evidence,omitempty"`

	Jobs         map[int]Job         `json:"jobs,omitempty"`
	Results      map[int]Result      `json:"results,omitempty"`
	Routes       map[int]Route       `json:"routes,omitempty"`
	Intents      map[int]Intent      `json:"intents,omitempty"`
	Consequences map[int]Consequence `json:"consequences,omitempty"`
	SoulRequests map[int]SoulRequest `json:"soul_requests,omitempty"`
	Verdicts     map[int]Verdict     `json:"verdicts,omitempty"`
	Challenges   map[int]Challenge   `json:"challenges,omitempty"`
	PlanRequests map[int]PlanRequest `json:"plan_requests,omitempty"`
	Plans        map[int]Plan        `json:"plans,omitempty"`
	// Answered maps each document that takes one answer to the commit that gave it.
	Answered map[int]int `json:"answered,omitempty"`
}

// Change is a document that can be put to the gate.
type Change interface {
	kind() string
	// apply replaces the fields of s that it changes, and never writes into them.
	apply(s *State, seq int) error
}

func decoder[C Change](data []byte) (Change, error) {
	var change C
	err := json.Unmarshal(data, &change)
	return change, err
}

var decoders = map[string]func([]byte) (Change, error){
	"import": decoder[Import], "write": decoder[Write], "proposal": decoder[Proposal], "evidence": decoder[Evidence],
	"job": decoder[Job], "result": decoder[Result], "admission": decoder[Admission],
	"route": decoder[Route], "intent": decoder[Intent], "consequence": decoder[Consequence],
	"soul_request": decoder[SoulRequest], "verdict": decoder[Verdict], "challenge": decoder[Challenge],
	"plan_request": decoder[PlanRequest], "plan": decoder[Plan], "adoption": decoder[Adoption],
	"retirement": decoder[Retirement], "supersession": decoder[Supersession],
}

// Receipt is committed with a change.
type Receipt struct {
	// By is the id of the language model whose answer the change holds.
	By string `json:"by,omitempty"`
	// Review is there exactly when the change replaces the model.
	Review Review `json:"review,omitzero"`
}

// Review is Mind's acceptance of one exact change, from one model to the next.
type Review struct {
	Change string   `json:"change"`
	From   Identity `json:"from"`
	To     Identity `json:"to"`
}

func (s State) after(change Change, seq int) (State, Review, error) {
	next := s
	if err := change.apply(&next, seq); err != nil {
		return s, Review{}, err
	}
	if from, to := s.Model.Identity(), next.Model.Identity(); from != to {
		return next, Review{admission.HashOf(change), from, to}, nil
	}
	return next, Review{}, nil
}

// Entry reviews a change as commit number seq, and returns it with its receipt.
func (s State) Entry(change Change, seq int, by string) (admission.Entry, error) {
	_, review, err := s.after(change, seq)
	return admission.Entry{Kind: change.kind(), Change: admission.JSON(change), Receipt: admission.JSON(Receipt{by, review})}, err
}

// Apply is the gate. It runs inside every commit, and again when a chain is verified.
func (s State) Apply(c admission.Commit) (State, error) {
	if c.Kind == admission.KindGenesis {
		return State{}, nil
	}
	decode := decoders[c.Kind]
	if decode == nil {
		return s, admission.Refuse(Malformed, "there is no change of the kind %.40q", c.Kind)
	}
	change, err := decode(c.Change)
	if err != nil {
		return s, admission.Refuse(Malformed, "the %s cannot be read", c.Kind)
	}
	next, review, err := s.after(change, c.Seq)
	if err != nil {
		return s, err
	}
	var receipt Receipt
	if json.Unmarshal(c.Receipt, &receipt) != nil || receipt.Review != review {
		return s, admission.Refuse(NoReceipt, "the %s lacks the receipt for the model that it leads to", c.Kind)
	}
	return next, nil
}

func find[D any](documents map[int]D, seq int, noun string) (D, error) {
	document, exists := documents[seq]
	if !exists {
		return document, admission.Refuse(UnknownReference, "there is no such %s", noun)
	}
	return document, nil
}

// answer lets a request be answered once, so that two tries cannot be mixed or chosen between.
func (s *State) answer(request, seq int, noun string) error {
	if s.Answered[request] != 0 {
		return admission.Refuse(SplitRetry, "the %s was carried out already", noun)
	}
	s.Answered = admission.With(s.Answered, request, seq)
	return nil
}

func (s State) current(base Identity, noun string) error {
	if base != s.Model.Identity() {
		return admission.Refuse(StaleModel, "the %s is for revision %d of the model, not the one that stands at revision %d", noun, base.Revision, s.Model.Revision)
	}
	return nil
}

// Paths lists the files in order.
func (s State) Paths() []string { return slices.Sorted(maps.Keys(s.Files)) }

// ClaimIDs lists the claims in order.
func (m Model) ClaimIDs() []string { return slices.Sorted(maps.Keys(m.Claims)) }
