package cognitive

import (
	"cmp"
	"math"
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	// recurrences is how often an episode happens before it becomes semantic memory.
	recurrences = 3
	recurring   = "This keeps recurring: "
	// cueWords is how many of a cue's words are looked up.
	cueWords = 16
	// relevant is the least share of a cue's weight that a retrieved item matches.
	relevant = 0.3
)

// remember stores a memory, or renews it if it is already there.
func (t *turn) remember(memory state.Memory, cause string) {
	key, eventType := state.MemoryKey(memory.Kind, memory.Content), "memory_created"
	if old, known := t.Memories.Get(key); known {
		eventType = "memory_reinforced"
		memory.Count, memory.Recalls, memory.Retracted = old.Count, old.Recalls, old.Retracted
		memory.Importance = max(memory.Importance, old.Importance)
		memory.Links = old.Links
	}
	memory.Count++
	event := t.emit(eventType, memory.Content, fields{"kind": memory.Kind}, cause)
	memory.Header = t.header(key, event)
	put(t, &t.Memories, memory)
	if memory.Kind == state.Episodic && memory.Count == recurrences && !memory.Retracted {
		t.remember(state.Memory{Kind: state.Semantic, Content: recurring + memory.Content, Importance: memory.Importance}, event)
	}
}

// recollection is a belief or a memory that a cue brought up.
type recollection struct {
	kind string
	state.Header
	text      string
	relevance float64
}

// search finds the items that share most with a cue, rare words counting for
// more, and among equals the newest. It sees the newest few for each word.
func (t *turn) search(cue string) (found []recollection) {
	stems := language.Stems(cue)
	total, matched := 0.0, map[[2]string]float64{}
	for _, stem := range stems[:min(len(stems), cueWords)] {
		beliefs, memories := t.Beliefs.Keys(stem, reach), t.Memories.Keys(stem, reach)
		if len(beliefs)+len(memories) == 0 {
			continue
		}
		weight := 1 / math.Log2(1+float64(max(len(beliefs), len(memories))))
		total += weight
		for _, key := range beliefs {
			matched[[2]string{heldBelief, key}] += weight
		}
		for _, key := range memories {
			matched[[2]string{heldMemory, key}] += weight
		}
	}
	for id, weight := range matched {
		r := recollection{kind: id[0], relevance: round(weight / total)}
		if r.relevance < relevant {
			continue
		}
		if r.kind == heldBelief {
			belief, _ := t.Beliefs.Get(id[1])
			r.Header, r.text = belief.Header, belief.Proposition
		} else if memory, _ := t.Memories.Get(id[1]); !t.isBelieved(memory) {
			r.Header, r.text = memory.Header, memory.Content
		}
		if r.text != "" {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b recollection) int {
		return cmp.Or(cmp.Compare(b.relevance, a.relevance), cmp.Compare(b.Order, a.Order), cmp.Compare(a.Key, b.Key), cmp.Compare(a.kind, b.kind))
	})
	return found[:min(len(found), t.config.RetrievalLimit)]
}

// isBelieved reports whether a belief stands for a memory, and so says whether it still holds.
func (t *turn) isBelieved(memory state.Memory) bool {
	_, believed := t.Beliefs.Get(memory.Key[min(len(memory.Kind)+2, len(memory.Key)):])
	return believed
}

// retrieve proposes what a cue brings up, with the cue's own claim on attention.
// A yes-or-no question also brings up the beliefs that settle it, however old.
func (t *turn) retrieve(cue string, claim features, cause string) {
	if !t.has(memoryRetrieval) {
		return
	}
	var found []recollection
	if language.IsYesOrNo(cue) {
		for _, belief := range t.bearingOn(language.Parse(cue)) {
			if belief.IsHeld() {
				found = append(found, recollection{heldBelief, belief.Header, belief.Proposition, 1})
			}
		}
	}
	found = append(found, t.search(cue)...)
	if language.IsYesOrNo(cue) {
		found = t.withSameGist(cue, found)
	}
	for _, r := range found {
		claim.Salience = r.relevance
		t.propose(&thought{process: "retrieve", subject: r.Key, summary: r.text, features: claim, causes: []string{cause}, effect: func(cause string) error {
			t.emit("memory_retrieved", r.text, fields{"kind": r.kind, "relevance": r.relevance}, cause, r.Event)
			if memory, ok := t.Memories.Get(r.Key); ok && r.kind == heldMemory {
				memory.Recalls++
				put(t, &t.Memories, memory)
			}
			t.hold(r.kind, r.Header, r.text)
			return nil
		}})
	}
}

// narrate adds a line to the mind's account of its own life.
func (t *turn) narrate(line, cause string) {
	if t.has(narrative) {
		t.remember(state.Memory{Kind: state.Autobiographical, Content: line, Importance: 0.7}, t.emit("narrative_updated", line, nil, cause))
	}
}

// notify tells the operator something, unless it was said lately.
func (t *turn) notify(text, cause string) {
	if t.has(notifications) && !t.loggedWithin(state.Notification, text, t.config.NotifyCooldown) {
		t.log(state.Notification, text, t.emit("notification", text, nil, cause))
	}
}
