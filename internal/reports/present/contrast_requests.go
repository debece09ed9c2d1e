package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// mostRequestsRead bounds how many forks' requests are compared for each variant.
const mostRequestsRead = 200

// requestChange is one edit, with the first request that shows it.
type requestChange = canon.Difference

// requestChanges lists each edit once, however many cases repeat it. It looks at
// a fork's first changed request only: later ones also hold changed replies.
func requestChanges(c *gate.Contrast) ([]requestChange, error) {
	before := c.Before
	after := c.After
	changes, seen, read := []requestChange{}, map[string]bool{}, map[string]int{}
	// inherited has the two sides' replies to each step of the warm-up and the setups, which sort first.
	inherited := map[[2]string]bool{}
	ids := after.Log.Forks()
	slices.SortFunc(ids, func(x, y rundata.ForkID) int {
		return cmp.Or(cmp.Compare(y.Phase, x.Phase), cmp.Compare(x.Trial, y.Trial), cmp.Compare(x.Case, y.Case), cmp.Compare(x.Variant, y.Variant))
	})
	for _, id := range ids {
		earlier, compared := c.Counterpart(id)
		if !compared || read[id.Variant] >= mostRequestsRead {
			continue
		}
		x, errX := before.Log.Fork(earlier)
		y, errY := after.Log.Fork(id)
		if err := cmp.Or(errX, errY); err != nil {
			return nil, err
		}
		if x == nil || y == nil {
			continue
		}
		if id.Phase != rundata.Main {
			for i := range min(len(x.Steps), len(y.Steps)) {
				inherited[[2]string{x.Steps[i].Reply, y.Steps[i].Reply}] = true
			}
		}
		differences, err := firstChangedRequest(before.Log, after.Log, x, y)
		if err != nil {
			return nil, err
		}
		if differences != nil {
			read[id.Variant]++
		}
		for _, difference := range differences {
			if inherited[[2]string{difference.Was, difference.Now}] {
				continue
			}
			if key := editKey(difference); !seen[key] {
				seen[key], changes = true, append(changes, difference)
			}
		}
	}
	return changes, nil
}

func firstChangedRequest(before, after *rundata.Log, x, y *rundata.Fork) ([]canon.Difference, error) {
	unanswered := func(c rundata.Call) bool { return c.N == 0 || c.IsTool() }
	x.Calls, y.Calls = slices.DeleteFunc(x.Calls, unanswered), slices.DeleteFunc(y.Calls, unanswered)
	for i := range min(len(x.Calls), len(y.Calls)) {
		if x.Calls[i].Hash == y.Calls[i].Hash {
			// A simulated user who says something else to the same request is no edit either.
			if call := y.Calls[i]; call.Scope == userScope && inputAt(x, call.Step) != inputAt(y, call.Step) {
				return nil, nil
			}
			continue
		}
		// The same request got another answer, so what follows is no edit.
		if repliesDifferBefore(x, y, y.Calls[i]) {
			return nil, nil
		}
		was, errX := before.Request(x.Calls[i].Hash)
		now, errY := after.Request(y.Calls[i].Hash)
		differences := canon.Diff(was.Body, now.Body)
		if was.Model != now.Model {
			differences = append(differences, canon.Difference{Path: "llm_roles." + y.Calls[i].Role, Was: was.Model, Now: now.Model})
		}
		return differences, cmp.Or(errX, errY)
	}
	return nil, nil
}

func inputAt(fork *rundata.Fork, step int) string {
	if i := slices.IndexFunc(fork.Steps, func(s rundata.Step) bool { return s.Step == step }); i >= 0 {
		return fork.Steps[i].Input
	}
	return ""
}

func repliesDifferBefore(x, y *rundata.Fork, call rundata.Call) bool {
	for i := range min(len(x.Steps), len(y.Steps)) {
		heard := y.Steps[i].Step < call.Step || y.Steps[i].Step == call.Step && call.Role == judgeRole
		if heard && x.Steps[i].Reply != y.Steps[i].Reply {
			return true
		}
	}
	return false
}

// editKey is the same for one edit of a template, whatever each case filled in around it.
func editKey(d canon.Difference) string {
	surplus := map[string]int{}
	for _, word := range token.FindAllString(d.Was, -1) {
		surplus[word]--
	}
	for _, word := range token.FindAllString(d.Now, -1) {
		surplus[word]++
	}
	var edited []string
	for word, n := range surplus {
		if n != 0 {
			edited = append(edited, word)
		}
	}
	slices.Sort(edited)
	return canon.Digest(strings.Map(withoutDigit, d.Path), strings.Join(edited, "\x00"))
}

func withoutDigit(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}
