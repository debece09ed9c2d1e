package cognitive

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// The relations that the mind's own records have. An imported one may have others.
const (
	contradicts   = "contradicts"
	supersededBy  = "superseded_by"
	derivedFrom   = "derived_from"
	supports      = "supports"
	mayFollowFrom = "may_follow_from"
	learnedFrom   = "learned_from"
)

// withRelations completes the rows of beliefs and memories. Their relations are read
// off the records, not stored beside them, so a snapshot of any age has them and keeps its checksum.
func withRelations(s state.State, rows []minds.Row) []minds.Row {
	for i, row := range rows {
		var r minds.Relations
		switch kind := strings.TrimPrefix(row.Kind, "former_"); {
		case row.Removed:
		case kind == heldBelief:
			belief, _ := s.Beliefs.Get(row.Key)
			r.Alternatives = slices.Clone(belief.Alternatives)
			r.Links = beliefLinks(s, belief)
		case kind == heldMemory:
			memory, _ := s.Memories.Get(row.Key)
			r.Links = memoryLinks(s, memory)
		}
		if len(r.Alternatives)+len(r.Links) > 0 {
			rows[i].Relations = &r
		}
	}
	return rows
}

// links gathers each link once, and none to a record that does not exist.
type links []minds.Link

func (l *links) add(relation, key string, exists bool) {
	known := slices.ContainsFunc(*l, func(link minds.Link) bool { return link.Relation == relation && link.Key == key })
	if exists && !known {
		*l = append(*l, minds.Link{Relation: relation, Key: key})
	}
}

func (l *links) toBelief(s state.State, relation, proposition string) {
	key := language.Key(proposition)
	_, exists := s.Beliefs.Get(key)
	l.add(relation, key, exists)
}

func (l *links) toEpisode(s state.State, relation, content string) {
	key := state.MemoryKey(state.Episodic, content)
	_, exists := s.Memories.Get(key)
	l.add(relation, key, exists)
}

func beliefLinks(s state.State, b state.Belief) []minds.Link {
	all := links(slices.Clone(b.Links))
	for _, alternative := range b.Alternatives {
		if language.Parse(alternative).Excludes(language.Parse(b.Proposition)) {
			all.toBelief(s, contradicts, alternative)
		}
	}
	if n := len(b.Versions); n > 0 && b.Status == state.Superseded {
		if claim, replaced := strings.CutPrefix(b.Versions[n-1].Reason, replacedBy); replaced {
			all.toBelief(s, supersededBy, claim)
		}
	}
	if b.Cause != "" {
		all.toEpisode(s, derivedFrom, b.Cause)
		all.toEpisode(s, derivedFrom, b.Effect)
	}
	return all
}

func memoryLinks(s state.State, m state.Memory) []minds.Link {
	all := links(slices.Clone(m.Links))
	switch m.Kind {
	case state.Episodic:
		for _, clause := range language.Clauses(m.Content) {
			all.toBelief(s, supports, clause)
		}
		for _, hypothesis := range s.Beliefs.Find("!effect "+language.Key(m.Content), reach) {
			all.toEpisode(s, mayFollowFrom, hypothesis.Cause)
		}
	case state.Semantic:
		if episode, recurs := strings.CutPrefix(m.Content, recurring); recurs {
			all.toEpisode(s, derivedFrom, episode)
		}
	case state.Procedural:
		key := language.Key(strings.TrimPrefix(m.Content, howTo))
		_, exists := s.Intentions.Get(key)
		all.add(learnedFrom, key, exists)
	}
	return all
}
