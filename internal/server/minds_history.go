package server

import (
	"net/http"
	"slices"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
)

type historyEntry struct {
	stored.Commit
	// Highlights has, for each step, the events that `mind history` shows.
	Highlights [][]present.Highlight `json:"highlights,omitempty"`
	// Notes are those of its origin, with no flag in them.
	Notes []string `json:"notes,omitempty"`
}

func (s *Server) listHistory(r *http.Request) (stored.Paged[historyEntry], error) {
	page, err := s.Lab.Stored().History(r.PathValue("mind"), pageOf(r))
	return shownAs(page, historyEntryOf), err
}

func historyEntryOf(commit stored.Commit) historyEntry {
	entry := historyEntry{Commit: commit}
	for _, step := range commit.Steps {
		entry.Highlights = append(entry.Highlights, present.Highlights(step, false))
	}
	if commit.Origin != nil {
		for _, note := range commit.Origin.Notes {
			entry.Notes = append(entry.Notes, withoutFlags.Replace(note))
		}
	}
	return entry
}

// commitName names a commit as `mind history` does.
type commitName struct {
	Mind string `json:"mind"`
	Seq  int    `json:"seq"`
	Hash string `json:"hash"`
}

func nameOfCommit(c stored.Commit) *commitName { return &commitName{c.Mind, c.Seq, c.Hash} }

// selfReceipt is a commit of a self, whose chain has numbers of its own: not every send adds to it.
type selfReceipt struct {
	admission.Commit
	// In is the first of the mind's commits to hold it.
	In *commitName `json:"in,omitempty"`
}

func (s *Server) listReceipts(r *http.Request) (page stored.Paged[selfReceipt], _ error) {
	store := s.Lab.Stored()
	_, frozen, err := store.LoadMind(r.PathValue("mind"))
	if err != nil {
		return page, err
	}
	if frozen.Setup.Kind == "process" || !selfstate.Has(frozen.Snapshot.State) {
		return paged(r, page.Items), nil
	}
	record, err := selfstate.Read(frozen.Snapshot.State)
	if err != nil {
		return page, err
	}
	reachedIn := map[string]*commitName{}
	for _, commit := range slices.Backward(s.pastOf(r)) {
		reachedIn[commit.After.Self] = nameOfCommit(commit)
	}
	var receipts []selfReceipt
	var in *commitName
	for _, link := range slices.Backward(record.Commits()) {
		if commit := reachedIn[link.Hash]; commit != nil {
			in = commit
		}
		receipts = append(receipts, selfReceipt{link, in})
	}
	return paged(r, receipts), nil
}

// pastOf is empty where a commit is damaged. The history says so, and the other lists only lose their numbers.
func (s *Server) pastOf(r *http.Request) []stored.Commit {
	history, err := s.Lab.Stored().History(r.PathValue("mind"), stored.Page{})
	if err != nil {
		return nil
	}
	return history.Items
}

type attemptEntry struct {
	stored.Attempt
	// After is the commit that Head names.
	After *commitName `json:"after,omitempty"`
}

func (s *Server) listAttempts(r *http.Request) (stored.Paged[attemptEntry], error) {
	page, err := s.Lab.Stored().Attempts(r.PathValue("mind"), "", pageOf(r))
	byHash := map[string]*commitName{}
	if len(page.Items) > 0 {
		for _, commit := range s.pastOf(r) {
			byHash[commit.Hash] = nameOfCommit(commit)
		}
	}
	return shownAs(page, func(a stored.Attempt) attemptEntry { return attemptEntry{a, byHash[a.Head]} }), err
}
