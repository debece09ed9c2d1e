package cognitive

import "github.com/forklab/forklab/minds"

// relate gives memories and beliefs their links, once every row has its key.
func (c *conversion) relate() {
	memories := c.linksWithin("memories")
	memories.readTable("memory_relationships", "from_memory", "to_memory")
	memories.readColumn("supersedes")
	for key, links := range memories.from {
		memory, _ := c.Memories.Get(key)
		memory.Links = links
		c.Memories = c.Memories.With(memory)
	}

	beliefs := c.linksWithin("beliefs")
	beliefs.readTable("belief_links", "from_id", "to_id")
	beliefs.readColumn(supersededBy)
	for key, links := range beliefs.from {
		belief, _ := c.Beliefs.Get(key)
		belief.Links = links
		c.Beliefs = c.Beliefs.With(belief)
	}
}

// linkReader gathers the links between the rows of one table.
type linkReader struct {
	*conversion
	table string
	// from groups them by the key of the record that they start from.
	from map[string][]minds.Link
	seen map[[3]string]bool
}

func (c *conversion) linksWithin(table string) *linkReader {
	return &linkReader{c, table, map[string][]minds.Link{}, map[[3]string]bool{}}
}

func (r *linkReader) readTable(name, fromColumn, toColumn string) {
	lost := 0
	for row := range r.Archive.Rows(name) {
		if !r.add(row.Text(fromColumn), row.Text("relation"), row.Text(toColumn), row.Share("confidence")) {
			lost++
		}
	}
	r.noteUnused(name, lost)
}

// readColumn reads a column that holds another row's id, and is named for the relation.
func (r *linkReader) readColumn(relation string) {
	for row := range r.Archive.Rows(r.table) {
		if id := row.Text(relation); id != "" {
			r.add(row.Text("id"), relation, id, 0)
		}
	}
}

func (r *linkReader) add(fromID, relation, toID string, confidence float64) (added bool) {
	from, to := r.keyOf[r.table+fromID], r.keyOf[r.table+toID]
	link := [3]string{from, relation, to}
	if from == "" || to == "" || from == to || relation == "" || r.seen[link] {
		return false
	}
	r.seen[link] = true
	r.from[from] = append(r.from[from], minds.Link{Relation: relation, Key: to, Confidence: confidence})
	return true
}
