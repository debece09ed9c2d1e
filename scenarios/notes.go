package scenarios

import (
	"fmt"
	"path/filepath"
)

// note tells how something that could be meant in two ways was taken.
type note struct {
	at   place
	text string
	// namesCase says that the reader will want to find the row.
	namesCase bool
}

// notebook says each note once, however many cases give rise to it.
type notebook struct {
	order []note
	cases map[note]*noted
}

type noted struct {
	first, last string
	count       int
}

func (b *notebook) add(c Case, notes []note) {
	for _, n := range notes {
		if b.cases == nil {
			b.cases = map[note]*noted{}
		}
		// Expectations that a table lists each have a line of their own.
		if n.at == c.at {
			n.at.line = 0
		}
		seen := b.cases[n]
		if seen == nil {
			seen = &noted{first: fmt.Sprintf("the case %s (%s)", c.ID, c.at.short())}
			b.cases[n] = seen
			b.order = append(b.order, n)
		}
		if seen.last != c.ID {
			seen.last = c.ID
			seen.count++
		}
	}
}

func (b *notebook) texts() (texts []string) {
	for _, n := range b.order {
		text := n.at.short() + ": " + n.text
		if seen := b.cases[n]; n.namesCase && seen.count > 1 {
			text += fmt.Sprintf(", in %s and %d more", seen.first, seen.count-1)
		} else if n.namesCase {
			text += ", in " + seen.first
		}
		texts = append(texts, text+".")
	}
	return texts
}

// short leaves the folder out, since notes are stored with a run.
func (p place) short() string {
	if p.line == 0 {
		return filepath.Base(p.file)
	}
	return fmt.Sprintf("%s:%d", filepath.Base(p.file), p.line)
}
