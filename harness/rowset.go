package harness

import (
	"maps"
	"slices"

	"github.com/forklab/forklab/minds"
)

// rowSet is what changed in a mind's state since its snapshot: the latest version of each row.
type rowSet struct {
	rows  []minds.Row
	index map[[2]string]int
}

func (s *rowSet) apply(changes []minds.Row) {
	s.rows = slices.Grow(s.rows, len(changes))
	for _, row := range changes {
		if i := s.find(row); i >= 0 {
			s.rows[i] = row
		} else if s.rows = append(s.rows, row); s.index != nil {
			s.index[[2]string{row.Kind, row.Key}] = len(s.rows) - 1
		}
	}
}

func (s *rowSet) find(row minds.Row) int {
	// Most forks change too few rows to be worth an index.
	const few = 16
	if len(s.rows) < few {
		return slices.IndexFunc(s.rows, func(other minds.Row) bool { return other.Key == row.Key && other.Kind == row.Kind })
	}
	if s.index == nil {
		s.index = map[[2]string]int{}
		for i, other := range s.rows {
			s.index[[2]string{other.Kind, other.Key}] = i
		}
	}
	if i, known := s.index[[2]string{row.Kind, row.Key}]; known {
		return i
	}
	return -1
}

func (s rowSet) clone() rowSet { return rowSet{slices.Clone(s.rows), maps.Clone(s.index)} }
