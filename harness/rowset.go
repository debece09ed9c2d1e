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
	for _, row := range changes {
		key := [2]string{row.Kind, row.Key}
		if i, known := s.index[key]; known {
			s.rows[i] = row
			continue
		}
		if s.index == nil {
			s.index = map[[2]string]int{}
		}
		s.index[key], s.rows = len(s.rows), append(s.rows, row)
	}
}

func (s rowSet) clone() rowSet { return rowSet{slices.Clone(s.rows), maps.Clone(s.index)} }
