package repo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// page is what an organ is shown. It holds no hash and no commit's number, so
// forks that agree on the content send the same request.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// file fences the text with more backticks than it holds in a row, so it cannot close its own block.
func (p *page) file(label, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	p.line("%s:\n%s\n%s\n%s", label, fence, strings.TrimSuffix(text, "\n"), fence)
}

func (p *page) end(format string, args ...any) string {
	fmt.Fprintf(p, format, args...)
	return p.String()
}

func (s State) modelingDocument(job Job) string {
	var p page
	switch {
	case job.Verdict != 0:
		verdict := "failed"
		if s.Verdicts[job.Verdict].Pass {
			verdict = "passed"
		}
		return p.end("Work that passed review is resolved. Work that failed review is blocked.\nThe work on item %s %s review. Set its status.", s.Routes[job.Route].Item, verdict)
	case job.Proposal != "":
		p.line("Files: %s", strings.Join(s.Paths(), ", "))
		p.line("Proposal %s: %s", job.Proposal, s.Proposals[job.Proposal].Text)
		return p.end("Write exactly one item for this proposal: its title, and the files to edit.")
	}
	for _, path := range s.Paths() {
		p.file(path, s.Files[path])
	}
	for _, id := range s.Model.ClaimIDs() {
		p.line("Claim %s about %s: %s", id, s.Model.Claims[id].File, s.Model.Claims[id].Text)
		if challenge, stale := s.ChallengeTo(id); stale {
			p.line("Claim %s is stale, because the file says: %q", id, challenge.Quote)
		}
	}
	for _, evidence := range s.Evidence {
		p.line("Observed: %s", evidence)
	}
	return p.end("Write short, true claims about these files. Rewrite each stale claim under its id, or give it empty text to withdraw it.")
}

// describe gives the user's own words beside Modeling's, which are only an interpretation.
func (s State) describe(p *page, id string) Item {
	item, _ := s.Model.Item(id)
	if proposal := s.Proposals[item.Cites].Text; proposal != "" && proposal != item.Title {
		p.line("Request: %s", proposal)
	}
	p.line("Task: %s", item.Title)
	return item
}

// HandsDocument shows one step of a stored route.
func (s State) HandsDocument(seq, index int) string {
	var p page
	route := s.Routes[seq]
	step := route.Steps[index]
	p.file(step.File, s.Files[step.File])
	for _, id := range route.Claims {
		p.line("Known of %s: %s", s.Model.Claims[id].File, s.Model.Claims[id].Text)
	}
	if s.describe(&p, route.Item); route.Plan != 0 {
		p.line("Step %d of %d: %s", index+1, len(route.Steps), step.Do)
	}
	return p.end("Give the whole new text of %s.", step.File)
}

// SoulDocument shows every edit of a stored request's chain.
func (s State) SoulDocument(seq int) string {
	var p page
	request := s.SoulRequests[seq]
	s.describe(&p, s.Routes[request.Route].Item)
	for _, link := range request.Chain {
		consequence := s.Consequences[link]
		intent := s.Intents[consequence.Intent]
		p.file(intent.File+" before", consequence.Before)
		p.file(intent.File+" after", intent.Text)
	}
	return p.end("Does the edit do the task, and break nothing? Answer pass or fail.")
}

// EyesDocument shows a claim beside its file.
func (s State) EyesDocument(id string) string {
	var p page
	claim := s.Model.Claims[id]
	p.file(claim.File, s.Files[claim.File])
	p.line("Claim: %s", claim.Text)
	return p.end("Quote the line of the file that bears on the claim, and say whether the claim holds.")
}

// ImaginationDocument shows a stored request's item, and what Soul held against earlier work on it.
func (s State) ImaginationDocument(seq int) string {
	var p page
	item := s.describe(&p, s.PlanRequests[seq].Item)
	for _, path := range item.Files {
		p.file(path, s.Files[path])
	}
	for _, judged := range slices.Sorted(maps.Keys(s.Verdicts)) {
		if verdict := s.Verdicts[judged]; !verdict.Pass && s.Routes[verdict.Route].Item == item.ID {
			p.line("An earlier edit failed review. %s", verdict.Reason)
		}
	}
	return p.end("Plan the task in as few steps as it needs. Each step edits one of these files.")
}
