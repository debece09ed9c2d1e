package divergence

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// trace is a fork with each of its texts reduced to a hash.
type trace struct {
	steps []step
	state []uint64
}

// step has its words as a sorted set, its events as a sorted multiset, and its actions in order.
type step struct {
	number int32
	// empty says that a reply was due and none came.
	empty                  bool
	digest                 uint64
	words, events, actions []uint64
	// moves is nil if it made no call and used no tool.
	moves *moves.Moves
}

// trial is the forks of one case and trial, by variant. Both are counted from 0.
type trial struct {
	c, number int
	forks     []trace
}

// slab has the traces of some clusters. It holds only the trials in which some fork finished.
type slab struct {
	*study
	index      int
	finished   map[int]*trace
	hasActions bool
	// sorted is by cluster, case and number.
	sorted []*trial
}

func (s *study) load(index int) (*slab, error) {
	b := &slab{study: s, index: index, finished: map[int]*trace{}}
	for _, load := range []func() error{b.loadForks, b.loadSteps, b.loadEvents, b.loadState, b.loadCalls, b.loadUses} {
		if err := load(); err != nil {
			return nil, err
		}
	}
	for _, t := range b.finished {
		t.state = asSet(t.state)
		for _, step := range t.steps {
			slices.Sort(step.events)
		}
	}
	return b, nil
}

func (s *slab) loadForks() error {
	trials := map[int]*trial{}
	err := s.scanSlab(s.index, "forks", "status", func(fork int, v []rundata.Vector, row int) {
		if v[0].Text(row) != runs.Done {
			return
		}
		place := fork / len(s.variants)
		if trials[place] == nil {
			trials[place] = &trial{c: place / s.trials, number: place % s.trials, forks: make([]trace, len(s.variants))}
		}
		s.finished[fork] = &trials[place].forks[fork%len(s.variants)]
	})
	s.sorted = slices.SortedFunc(maps.Values(trials), func(a, b *trial) int {
		return cmp.Or(int(s.clusterOf[a.c]-s.clusterOf[b.c]), a.c-b.c, a.number-b.number)
	})
	return err
}

// scanTraces visits the rows that belong to a finished fork.
func (s *slab) scanTraces(name, columns string, visit func(t *trace, v []rundata.Vector, row int)) error {
	return s.scanSlab(s.index, name, columns, func(fork int, v []rundata.Vector, row int) {
		if t := s.finished[fork]; t != nil {
			visit(t, v, row)
		}
	})
}

// loadSteps relies on a fork's steps being stored in order.
func (s *slab) loadSteps() error {
	var scratch []uint64
	return s.scanTraces("steps", "phase step digest reply outcome actions", func(t *trace, v []rundata.Vector, row int) {
		if v[0].Text(row) != rundata.Main || v[2].IsNull(row) {
			return
		}
		scratch = appendWords(scratch[:0], v[3].Text(row))
		next := step{number: int32(v[1].Int(row)), digest: hash(v[2].Text(row)), words: slices.Clone(asSet(scratch))}
		outcome := v[4].Text(row)
		next.empty = len(next.words) == 0 && (outcome == "empty" || outcome == "truncated" || outcome == "refused")
		if !v[5].IsNull(row) {
			s.hasActions = true
			for _, action := range gjson.Parse(v[5].Text(row)).Array() {
				next.actions = append(next.actions, hash(action.Str))
			}
		}
		t.steps = append(t.steps, next)
	})
}

func (s *slab) loadEvents() error {
	column := "digest"
	if s.byShape {
		column = "shape"
	}
	return s.scanTraces("events", "phase step "+column, func(t *trace, v []rundata.Vector, row int) {
		if step := t.step(int(v[1].Int(row))); step != nil && v[0].Text(row) == rundata.Main {
			step.events = append(step.events, hash(v[2].Text(row)))
		}
	})
}

func (s *slab) loadState() error {
	return s.scanTraces("state", "kind key text removed", func(t *trace, v []rundata.Vector, row int) {
		sum := hash(v[0].Text(row))
		if v[3].Bool(row) {
			sum = ^sum
		}
		for word := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(v[2].Text(row)), v[1].Text(row))) {
			sum = mix(sum, ' ')
			for _, r := range word {
				sum = mix(sum, unicode.ToLower(r))
			}
		}
		t.state = append(t.state, sum)
	})
}

// Hashes are FNV-1a over code points, so that a word needs no copy to be put in lower case.
const hashStart = 14695981039346656037

func mix(sum uint64, r rune) uint64 { return (sum ^ uint64(r)) * 1099511628211 }

func hash(text string) uint64 {
	sum := uint64(hashStart)
	for _, r := range text {
		sum = mix(sum, r)
	}
	return sum
}

// appendWords takes each Chinese or Japanese character as a word, and a text of symbols alone as one.
func appendWords(words []uint64, text string) []uint64 {
	sum := uint64(hashStart)
	flush := func() {
		if sum != hashStart {
			words, sum = append(words, sum), hashStart
		}
	}
	for _, r := range text {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			flush()
			words = append(words, uint64(r))
		case unicode.IsLetter(r) || unicode.IsNumber(r) || r > unicode.MaxLatin1 && unicode.IsMark(r):
			sum = mix(sum, unicode.ToLower(r))
		default:
			flush()
		}
	}
	if flush(); len(words) == 0 && strings.TrimSpace(text) != "" {
		return append(words, hash(strings.TrimSpace(text)))
	}
	return words
}

func asSet(items []uint64) []uint64 {
	slices.Sort(items)
	return slices.Compact(items)
}
