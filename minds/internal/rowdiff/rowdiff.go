// Package rowdiff finds a step's changes for a mind that can list its state cheaply.
package rowdiff

import "github.com/forklab/forklab/minds"

// Between returns the rows that were added or altered, in order, and then those that were removed.
func Between(before, after []minds.Row) (changes []minds.Row) {
	old := make(map[[2]string]minds.Row, len(before))
	for _, row := range before {
		old[[2]string{row.Kind, row.Key}] = row
	}
	for _, row := range after {
		key := [2]string{row.Kind, row.Key}
		if was, existed := old[key]; !existed || was.Text != row.Text || !sameScore(was.Score, row.Score) {
			changes = append(changes, row)
		}
		delete(old, key)
	}
	for _, row := range before {
		if _, gone := old[[2]string{row.Kind, row.Key}]; gone {
			changes = append(changes, minds.Row{Kind: row.Kind, Key: row.Key, Removed: true})
		}
	}
	return changes
}

func sameScore(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }
