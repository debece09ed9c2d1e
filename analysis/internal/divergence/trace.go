package divergence

import (
	"cmp"
	"fmt"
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
	done  bool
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

// study is a run's traces, by case, trial and variant.
type study struct {
	results          *rundata.Results
	variants, caseAt map[string]int
	cases            []string
	// clusters lists the cases of each cluster. A case without one stands alone.
	clusters [][]int
	trials   int
	traces   []trace
	// hasActions and hasUses say that some fork has.
	hasActions, hasUses bool
	points              points
}

func (s *study) at(c, trial, variant int) *trace {
	return &s.traces[(c*s.trials+trial)*len(s.variants)+variant]
}

func load(run *runs.Run, results *rundata.Results) (*study, error) {
	s := &study{results: results, variants: map[string]int{}, caseAt: make(map[string]int, run.Plan.Cases), trials: run.Plan.Trials, points: newPoints()}
	for i, v := range run.Plan.Variants {
		s.variants[v.Name] = i
	}
	if err := s.loadCases(); err != nil {
		return nil, err
	}
	s.traces = make([]trace, len(s.cases)*s.trials*len(s.variants))
	err := s.scanForks("forks", "status", func(t *trace, v []rundata.Vector, row int) { t.done = v[0].Text(row) == runs.Done })
	if err = cmp.Or(err, s.loadSteps()); err != nil {
		return nil, err
	}
	eventColumn := "digest"
	if moves.ByShape(run) {
		eventColumn = "shape"
	}
	if err := cmp.Or(s.loadEvents(eventColumn), s.loadState(), s.loadCalls()); err != nil {
		return nil, err
	}
	// A side of a contrast may come from a recording, which keeps no tool uses.
	if run.Command != "contrast" && (s.hasActions || rundata.StoresToolUses(run)) {
		if err := s.loadUses(moves.ByShape(run)); err != nil {
			return nil, err
		}
	}
	for i := range s.traces {
		t := &s.traces[i]
		t.state = asSet(t.state)
		for _, step := range t.steps {
			slices.Sort(step.events)
		}
	}
	return s, nil
}

// scan visits each row of a table with the named columns.
func (s *study) scan(name, columns string, visit func(v []rundata.Vector, row int)) error {
	table, err := s.results.Table(name)
	if err != nil {
		return err
	}
	for i := range table.Batches() {
		batch, err := table.Batch(i)
		if err != nil {
			return err
		}
		var vectors []rundata.Vector
		for column := range strings.FieldsSeq(columns) {
			position := slices.IndexFunc(table.Columns, func(c rundata.Column) bool { return c.Name == column })
			if position < 0 {
				return fmt.Errorf("the table %s has no column %s", name, column)
			}
			vectors = append(vectors, batch.Vector(position))
		}
		for row := range batch.Rows {
			visit(vectors, row)
		}
	}
	return nil
}

// scanForks visits the rows that belong to a planned fork.
func (s *study) scanForks(name, columns string, visit func(t *trace, v []rundata.Vector, row int)) error {
	return s.scan(name, "variant case_id trial "+columns, func(v []rundata.Vector, row int) {
		if v[0].IsNull(row) {
			return
		}
		variant, knownVariant := s.variants[v[0].Text(row)]
		c, knownCase := s.caseAt[v[1].Text(row)]
		if trial := int(v[2].Int(row)); knownVariant && knownCase && trial >= 1 && trial <= s.trials {
			visit(s.at(c, trial-1, variant), v[3:], row)
		}
	})
}

func (s *study) loadCases() error {
	named := map[string]int{}
	return s.scan("cases", "case_id cluster", func(v []rundata.Vector, row int) {
		id, c, cluster := strings.Clone(v[0].Text(row)), len(s.cases), len(s.clusters)
		s.caseAt[id], s.cases = c, append(s.cases, id)
		if !v[1].IsNull(row) {
			if known, ok := named[v[1].Text(row)]; ok {
				s.clusters[known] = append(s.clusters[known], c)
				return
			}
			named[strings.Clone(v[1].Text(row))] = cluster
		}
		s.clusters = append(s.clusters, []int{c})
	})
}

// loadSteps relies on a fork's steps being stored in order.
func (s *study) loadSteps() error {
	var scratch []uint64
	return s.scanForks("steps", "phase step digest reply outcome actions", func(t *trace, v []rundata.Vector, row int) {
		if !t.done || v[0].Text(row) != rundata.Main || v[2].IsNull(row) {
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

func (s *study) loadEvents(column string) error {
	return s.scanForks("events", "phase step "+column, func(t *trace, v []rundata.Vector, row int) {
		if step := t.step(int(v[1].Int(row))); step != nil && v[0].Text(row) == rundata.Main {
			step.events = append(step.events, hash(v[2].Text(row)))
		}
	})
}

func (s *study) loadState() error {
	return s.scanForks("state", "kind key text removed", func(t *trace, v []rundata.Vector, row int) {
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
