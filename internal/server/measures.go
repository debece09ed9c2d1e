package server

import (
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/docs"
	"github.com/forklab/forklab/runs/stored"
)

var (
	// measureTable matches a table of the manual that defines rows of `measures`.
	measureTable = regexp.MustCompile(`(?m)^\| Measure \|.*\n\|[-:| ]+\n(?:\|.*\n)+`)
	measureName  = regexp.MustCompile("`(\\w+)`")
)

func (s *Server) listMeasures(r *http.Request) (stored.Paged[analysis.Entry], error) {
	all := analysis.Entries()
	names, err := fs.Glob(docs.Pages, "*.md")
	for _, name := range names {
		page, _ := docs.Pages.ReadFile(name)
		for _, table := range measureTable.FindAllString(strings.ReplaceAll(string(page), "\r", ""), -1) {
			all = append(all, measuresIn(table)...)
		}
	}
	return paged(r, all), err
}

func measuresIn(table string) (all []analysis.Entry) {
	lines := strings.Split(strings.TrimSpace(table), "\n")
	cells := func(line string) []string { return strings.Split(strings.Trim(line, "| "), " | ") }
	header, caveat := cells(lines[0]), ""
	for _, line := range lines[2:] {
		row := cells(line)
		if len(row) < 2 {
			continue
		}
		definition := row[1] + "."
		if len(row) > 2 && len(header) > 2 {
			// "The same" points at the row above, which a list of definitions does not show.
			caveat = strings.Replace(row[2], "The same", caveat, 1)
			definition += " " + header[2] + ": " + caveat + "."
		}
		for _, name := range measureName.FindAllStringSubmatch(row[0], -1) {
			all = append(all, analysis.Entry{Name: name[1], Kind: "measure", Definition: definition})
		}
	}
	return all
}
