package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/gate"
)

// Failure is one reason for which a comparison with a baseline fails a check.
type Failure struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

// The types of failure besides gate.Worse, named after their flags.
const (
	failedMaxDrop = "max-drop"
	failedStrict  = "strict"
)

func (c *contrast) failures() (all []Failure) {
	for _, row := range c.All() {
		name := fmt.Sprintf("variant %s, %s against the baseline", row.B, figureName(row))
		if row.Pooled {
			name = fmt.Sprintf("all variants, %s against the baseline", figureName(row))
		}
		switch limit := c.demands.MaxDrop; {
		case row.Verdict == gate.Worse:
			all = append(all, Failure{gate.Worse, name, c.sentence(row)})
		case limit != nil && !row.Pooled && row.FellBy(*limit/100):
			all = append(all, Failure{failedMaxDrop, name, fmt.Sprintf("%s, which --max-drop %v does not allow.", fall(row), *limit)})
		}
	}
	if c.demands.Strict {
		for _, change := range c.Lost {
			message := c.changeSentence(change)
			all = append(all, Failure{failedStrict, strings.TrimSuffix(message, "."), message})
		}
	}
	return all
}

func (c *contrast) failed(failureType string) bool {
	return slices.ContainsFunc(c.Failures, func(f Failure) bool { return f.Type == failureType })
}

// flagsNote names the flags whose demands were not met.
func (c *contrast) flagsNote() (note string) {
	for _, flag := range []string{failedMaxDrop, failedStrict} {
		if c.failed(flag) {
			note += "; fails --" + flag
		}
	}
	return note
}

func (c *contrast) titleNote() string {
	if c.failed(gate.Worse) {
		return "; scores worse than at " + c.Baseline + c.flagsNote()
	}
	return c.flagsNote()
}

func (c *contrast) describeInventory(d *document) {
	if c.isGate {
		addFindings[warning](d, c.changeSentences(c.Lost))
		addFindings[paragraph](d, c.changeSentences(c.Noted))
		return
	}
	var items []string
	if len(c.AddedVariants) > 0 {
		items = append(items, "new variants ("+listSome(c.AddedVariants, mostNamed)+")")
	}
	if len(c.RemovedVariants) > 0 {
		items = append(items, "variants only before ("+listSome(c.RemovedVariants, mostNamed)+")")
	}
	if c.AddedCases > 0 {
		items = append(items, plural(c.AddedCases, "new case"))
	}
	if c.RemovedCases > 0 {
		items = append(items, plural(c.RemovedCases, "case")+" only before")
	}
	if items != nil {
		d.warnf("Not compared: %s.", strings.Join(items, ", "))
	}
}

func (c *contrast) changeSentences(changes []gate.Change) (sentences []string) {
	for _, change := range changes {
		sentences = append(sentences, c.changeSentence(change))
	}
	return sentences
}

func (c *contrast) changeSentence(change gate.Change) string {
	names := listSome(change.Names, mostRows)
	subject := "the " + strings.TrimSpace(change.What+" "+names)
	if len(change.Names) > 1 {
		subject = fmt.Sprintf("%s (%s)", plural(len(change.Names), change.What), names)
	}
	var text string
	switch {
	case change.How == gate.Unknown:
		text = fmt.Sprintf("Cannot tell whether the expectations changed since %s", c.Baseline)
	case change.How == gate.Added && change.What != "expectation":
		text = fmt.Sprintf("Not compared: %s (%s)", plural(len(change.Names), "new "+change.What), names)
	case change.What == "step":
		text = fmt.Sprintf("Removed since %s: steps", c.Baseline)
	default:
		text = fmt.Sprintf("%s%s since %s: %s", strings.ToUpper(change.How[:1]), change.How[1:], c.Baseline, subject)
	}
	if n := len(change.Cases); n > 0 && c.plan.Cases > 1 {
		text += ", in " + plural(n, "case")
		if n < c.plan.Cases {
			text += " (" + listSome(change.Cases, mostNamed) + ")"
		}
	}
	if change.Reason != "" {
		text += "; " + change.Reason
	}
	return text + "."
}
