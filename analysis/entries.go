package analysis

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
)

// Entry is a table or a view that SQL can name.
type Entry struct {
	Name string `json:"name"`
	// Kind is table or view.
	Kind string `json:"kind"`
	// Definition says in words what a view holds, and SQL is how it is computed.
	Definition string `json:"definition,omitempty"`
	SQL        string `json:"sql,omitempty"`
}

// Entries lists the tables and then the views.
func Entries() (all []Entry) {
	for _, name := range names() {
		entry := Entry{Name: name, Kind: "view"}
		if slices.Contains(rundata.TableNames(), name) {
			entry.Kind = "table"
		}
		source, _ := measureFiles.ReadFile("measures/" + name + ".sql")
		entry.SQL = string(source)
		for strings.HasPrefix(entry.SQL, "--") {
			var line string
			line, entry.SQL, _ = strings.Cut(entry.SQL, "\n")
			entry.Definition += strings.TrimPrefix(line[2:], " ") + "\n"
		}
		entry.Definition, entry.SQL = strings.TrimSpace(entry.Definition), strings.TrimSpace(entry.SQL)
		all = append(all, entry)
	}
	return all
}
