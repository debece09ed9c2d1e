package frontier

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

// check is the scenario's truth about a repaired file. It grades Soul, and no organ sees it.
type check struct {
	File string `json:"file"`
	// Item, if set, is the one item that the check is for. Otherwise it is for any that has the file.
	Item        string `json:"item,omitempty"`
	Contains    string `json:"contains,omitempty"`
	NotContains string `json:"not_contains,omitempty"`
	Matches     string `json:"matches,omitempty"`
}

func validateChecks(checks []check) error {
	for _, c := range checks {
		if c.File == "" || c.Contains+c.NotContains+c.Matches == "" {
			return errors.New("a check has nothing to look for; give it a file, and contains, not_contains or matches")
		}
		if _, err := regexp.Compile(c.Matches); err != nil {
			return fmt.Errorf("the check of %s is not a regular expression (%w); use RE2 syntax", c.File, err)
		}
	}
	return nil
}

func (c check) holds(text string) bool {
	return strings.Contains(text, c.Contains) && (c.NotContains == "" || !strings.Contains(text, c.NotContains)) && regexp.MustCompile(c.Matches).MatchString(text)
}

// truth says whether an item is really done, and whether any check can tell.
func truth(checks []check, item repo.Item, files map[string]string) (done, known bool) {
	done = true
	for _, c := range checks {
		if c.Item == item.ID || c.Item == "" && slices.Contains(item.Files, c.File) {
			done, known = done && c.holds(files[c.File]), true
		}
	}
	return done, known
}
