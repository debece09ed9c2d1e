package repo

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/forklab/forklab/internal/minds/admission"
)

const (
	maxFiles     = 200
	maxTreeBytes = 256 << 10
	maxText      = 2048
)

var plainID = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// Import is the one time that the host writes the model.
type Import struct {
	Files  map[string]string `json:"files"`
	Claims []ClaimPatch      `json:"claims"`
	Items  []ItemPatch       `json:"items"`
}

func (Import) kind() string { return "import" }

func (c Import) apply(s *State, seq int) error {
	if s.Model.Revision != 0 {
		return admission.Refuse(StaleModel, "a model is imported once, before anything else is admitted")
	}
	s.Model.Revision++
	if err := cmp.Or(Write(c.Files).apply(s, seq), s.putClaims(c.Claims)); err != nil {
		return err
	}
	for _, item := range c.Items {
		if !slices.Contains([]string{"", Open, Blocked, Resolved, Retired, Superseded}, item.Status) || item.Cites != "" {
			return admission.Refuse(Malformed, "an imported item cites nothing, and is open, blocked, resolved, retired or superseded")
		}
		if err := s.addItem(item); err != nil {
			return err
		}
	}
	return nil
}

// Write is a change to the files from outside the mind, by path.
type Write map[string]string

func (Write) kind() string { return "write" }

func (c Write) apply(s *State, _ int) error {
	files, size := map[string]string{}, 0
	maps.Copy(files, s.Files)
	maps.Copy(files, c)
	s.Files = files
	for _, path := range s.Paths() {
		if err := checkPath(path); err != nil {
			return err
		}
		size += len(path) + len(files[path])
	}
	if len(files) > maxFiles || size > maxTreeBytes {
		return admission.Refuse(Malformed, "the tree holds up to %d files and %d KiB", maxFiles, maxTreeBytes>>10)
	}
	return nil
}

// checkPath allows one spelling for each file, so that no alias can slip past a scope.
func checkPath(path string) error {
	if !fs.ValidPath(path) || path == "." || len(path) > 255 || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return admission.Refuse(Malformed, "%.80q is not a plain relative path, such as src/main.py", path)
	}
	return nil
}

func checkText(text, noun string) error {
	if strings.TrimSpace(text) == "" || len(text) > maxText {
		return admission.Refuse(Malformed, "%s needs text of 1 to %d bytes", noun, maxText)
	}
	return nil
}

// Proposal is a user's wish. It does nothing until a Job is bound to it.
type Proposal struct {
	Text string `json:"text"`
}

func (Proposal) kind() string { return "proposal" }

func (c Proposal) apply(s *State, _ int) error {
	s.Proposals = admission.With(s.Proposals, ProposalID(len(s.Proposals)+1), c)
	return checkText(c.Text, "a proposal")
}

// ProposalID names the nth proposal.
func ProposalID(n int) string { return "p" + strconv.Itoa(n) }

// Evidence is an observation, which Modeling sees when it revises the claims.
type Evidence string

func (Evidence) kind() string { return "evidence" }

func (c Evidence) apply(s *State, _ int) error {
	s.Evidence = append(slices.Clip(s.Evidence), c)
	return checkText(string(c), "an observation")
}
