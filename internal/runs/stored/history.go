package stored

import "slices"

// stretch is the commits 0 to last of one mind.
type stretch struct {
	mind string
	last int
}

// lineage lists the stretches that make up a mind's past, oldest first.
func (tx transaction) lineage(name string) (past []stretch, err error) {
	last, _, err := tx.head(name)
	for err == nil && name != "" {
		if slices.ContainsFunc(past, func(s stretch) bool { return s.mind == name }) {
			return nil, broken(name, 0, "it descends from itself")
		}
		past = slices.Insert(past, 0, stretch{name, last})
		var first Commit
		if first, err = tx.commitAt(name, 0); first.Origin == nil {
			break
		}
		name, last = first.Origin.Mind, first.Origin.Commit
	}
	return past, err
}

// History lists a mind's commits, oldest first, without their tapes. That of a
// fork starts with the commits that it shares with its source.
func (s Store) History(name string, page Page) (Paged[Commit], error) {
	return read(s, func(tx transaction) (Paged[Commit], error) {
		list := Paged[Commit]{Items: []Commit{}}
		if err := page.check(); err != nil {
			return list, err
		}
		past, err := tx.lineage(name)
		for _, s := range past {
			for seq := max(page.Offset-list.Total, 0); seq <= s.last && (page.Limit == 0 || len(list.Items) < page.Limit); seq++ {
				c, err := tx.commitAt(s.mind, seq)
				if err != nil {
					return list, err
				}
				c.Tape = ""
				list.Items = append(list.Items, c)
			}
			list.Total += s.last + 1
		}
		return list, err
	})
}

// Chain returns a mind's own commits, whole, having checked that each follows the last.
func (s Store) Chain(name string) ([]Commit, error) {
	return read(s, func(tx transaction) (chain []Commit, err error) {
		err = tx.walk(name, func(c Commit) error {
			chain = append(chain, c)
			return nil
		})
		return chain, err
	})
}

func (tx transaction) walk(name string, visit func(Commit) error) error {
	last, head, err := tx.head(name)
	if err != nil {
		return err
	}
	parent := ""
	for seq := range last + 1 {
		c, err := tx.commitAt(name, seq)
		if err != nil {
			return err
		}
		if c.Parent != parent {
			return broken(name, seq, "it does not follow the commit before it")
		}
		if err := visit(c); err != nil {
			return err
		}
		parent = c.Hash
	}
	later, err := column[int](tx, "SELECT seq FROM commits WHERE mind = ? AND seq > ? LIMIT 1", name, last)
	if parent != head || later != nil {
		return broken(name, last, "the head does not name the last commit")
	}
	return err
}

// VerifyChain checks every commit of a mind and of the past that it shares, and every
// state that is kept of them. Its error names the first commit that is broken.
func (s Store) VerifyChain(name string) (commits int, err error) {
	return read(s, func(tx transaction) (commits int, err error) {
		past, err := tx.lineage(name)
		for _, s := range past {
			if err := tx.verify(s.mind); err != nil {
				return 0, err
			}
			commits += s.last + 1
		}
		return commits, err
	})
}

func (tx transaction) verify(name string) error {
	last, _, err := tx.head(name)
	if err != nil {
		return err
	}
	snapshots, err := paged(tx, Page{}, decode[Snapshot], "body", "snapshots WHERE mind = ?", name)
	if err != nil {
		return err
	}
	intact, self := map[string]bool{"": true}, tx.auditSelf(name)
	return tx.walk(name, func(c Commit) error {
		parts := map[string]string{"setup": c.After.Parts.Setup, "identity": c.After.Parts.Identity, "import": c.After.Parts.Kept}
		stateIsKept := c.Seq == 0 || c.Seq == last
		for _, snapshot := range snapshots.Items {
			if snapshot.Origin.Commit == c.Seq && snapshot.Parts != c.After.Parts {
				return broken(name, c.Seq, "the snapshot "+snapshot.Name+" does not hold its state")
			}
			stateIsKept = stateIsKept || snapshot.Origin.Commit == c.Seq
		}
		if stateIsKept {
			parts["state"] = c.After.Parts.State
		}
		for part, hash := range parts {
			if intact[hash] {
				continue
			}
			if _, err := tx.blob(part, hash); err != nil {
				return broken(name, c.Seq, "its "+part+" does not match its hash")
			}
			intact[hash] = true
		}
		return self.visit(c)
	})
}
