package state

import (
	"time"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
)

// The kinds of memory.
const (
	Episodic         = "episodic"
	Semantic         = "semantic"
	Procedural       = "procedural"
	Autobiographical = "autobiographical"
)

// Memory is one thing remembered. Its key is MemoryKey's.
type Memory struct {
	Header
	Kind       string  `json:"kind"`
	Content    string  `json:"content"`
	Source     string  `json:"source,omitempty"`
	Importance float64 `json:"importance"`
	// Count is how often it happened, and Recalls how often it was retrieved.
	Count     int  `json:"count"`
	Recalls   int  `json:"recalls,omitempty"`
	Retracted bool `json:"retracted,omitempty"`
	// Steps are those of a procedure.
	Steps []Step `json:"steps,omitempty"`
	// Links are the relationships that an import brought.
	Links []minds.Link `json:"links,omitempty"`
}

// MemoryKey is the key of the memory with that kind and content.
func MemoryKey(kind, content string) string { return kind + ": " + language.Key(content) }

// Terms are the memory's stems, and "!" with its kind.
func (m Memory) Terms() []string {
	if m.Retracted {
		return nil
	}
	return append(language.Stems(m.Content), "!"+m.Kind)
}

// Row implements Record.
func (m Memory) Row() minds.Row {
	if m.Retracted {
		return minds.Row{Kind: "former_memory", Key: m.Key, Text: m.Content}
	}
	return minds.Row{Kind: "memory", Key: m.Key, Text: m.Content, Score: &m.Importance}
}

// The statuses of a belief. The last two are no longer held.
const (
	Tentative  = "tentative"
	Likely     = "likely"
	Accepted   = "accepted"
	Contested  = "contested"
	Rejected   = "rejected"
	Superseded = "superseded"
	Retracted  = "retracted"
)

// Belief is a proposition with the evidence on it. Its key is language.Key of the proposition.
type Belief struct {
	Header
	Proposition string `json:"proposition"`
	Status      string `json:"status"`
	// Prior is the confidence before any evidence, strictly between 0 and 1.
	Prior      float64    `json:"prior"`
	Confidence float64    `json:"confidence"`
	Evidence   []Evidence `json:"evidence,omitempty"`
	// Versions are the latest revisions, oldest first.
	Versions []BeliefVersion `json:"versions,omitempty"`
	// Alternatives are rival propositions.
	Alternatives []string `json:"alternatives,omitempty"`
	// Cause and Effect are set for a hypothesis.
	Cause  string `json:"cause,omitempty"`
	Effect string `json:"effect,omitempty"`
	// Links are those that an import brought.
	Links []minds.Link `json:"links,omitempty"`
}

// Evidence is all that one source has said on one side.
type Evidence struct {
	Source  string  `json:"source"`
	Against bool    `json:"against,omitempty"`
	Weight  float64 `json:"weight"`
	Count   int     `json:"count"`
}

// BeliefVersion is a belief as it stood after one revision.
type BeliefVersion struct {
	Number     int     `json:"number"`
	Status     string  `json:"status"`
	Confidence float64 `json:"confidence"`
	Reason     string  `json:"reason"`
}

// IsHeld reports whether the belief has been neither superseded nor retracted.
func (b Belief) IsHeld() bool { return b.Status != Superseded && b.Status != Retracted }

// Terms find a belief by its core and, while it is held, by its stems, gist, slot, cause and effect.
func (b Belief) Terms() []string {
	p := language.Parse(b.Proposition)
	terms := []string{"!core " + p.Core}
	if !b.IsHeld() {
		return terms
	}
	if gist := language.Gist(b.Proposition); gist.Core != p.Core {
		terms = append(terms, "!gist "+gist.Core)
	}
	if p.Slot != "" {
		terms = append(terms, "!slot "+p.Slot)
	}
	if b.Cause != "" {
		terms = append(terms, "!cause "+language.Key(b.Cause), "!effect "+language.Key(b.Effect))
	}
	if b.Status == Contested {
		terms = append(terms, Live)
	}
	return append(terms, language.Stems(b.Proposition)...)
}

// Row implements Record.
func (b Belief) Row() minds.Row {
	row := minds.Row{Kind: "belief", Key: b.Key, Text: b.Proposition, Score: &b.Confidence}
	if !b.IsHeld() {
		row.Kind = "former_belief"
	}
	return row
}

// Entity is something that has been spoken of.
type Entity struct {
	Header
	Name     string `json:"name"`
	Mentions int    `json:"mentions"`
}

// Terms implements table.Record.
func (Entity) Terms() []string { return nil }

// Row implements Record.
func (e Entity) Row() minds.Row {
	return minds.Row{Kind: "entity", Key: e.Key, Text: e.Name, Score: new(float64(e.Mentions))}
}

// Prediction expects a hypothesis's effect by a deadline. It has that belief's key.
type Prediction struct {
	Header
	Expected   string    `json:"expected"`
	Confidence float64   `json:"confidence"`
	Due        time.Time `json:"due"`
	// Status is Active, Completed (it came true) or Failed.
	Status string `json:"status"`
}

// Terms implements table.Record.
func (p Prediction) Terms() []string { return liveIf(p.Status == Active) }

// Row implements Record.
func (p Prediction) Row() minds.Row {
	return statusRow("prediction", p.Key, p.Expected, p.Status, p.Confidence)
}

// The kinds of log entry.
const (
	Message      = "message"
	Correction   = "correction"
	WantConflict = "want_conflict"
	Decision     = "decision"
	Warning      = "warning"
	Notification = "notification"
)

// Entry is a line of the log, which is only added to.
type Entry struct {
	Header
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Repeat numbers the entries that have the same kind and text, from 1.
	Repeat int `json:"repeat"`
}

// EntryTerm finds the entries with that kind and text.
func EntryTerm(kind, text string) string { return kind + ": " + language.Key(text) }

// Terms find an entry by its kind, and by EntryTerm.
func (e Entry) Terms() []string { return []string{e.Kind, EntryTerm(e.Kind, e.Text)} }

// Row implements Record.
func (e Entry) Row() minds.Row { return minds.Row{Kind: e.Kind, Key: e.Key, Text: e.Text} }
