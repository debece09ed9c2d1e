// Package present words and lays out what the commands print: reports of runs,
// stored minds and queries. Users' and models' text stays text in every format.
package present

import (
	"encoding/json"
	"fmt"
	"io"
)

// Style says how to write a report.
type Style struct {
	// Format is text, markdown or json, or for a run's report also html.
	Format string
	Color  bool
	// By splits a run's scores by a column of its cases or an axis of its matrix.
	By string
}

// A document is a report's content, before it has a format.
type (
	document []block
	block    any

	heading   string
	paragraph string
	// warning is a paragraph that must not be overlooked.
	warning string
	// command is something to type.
	command string
	grid    struct {
		header []string
		rows   [][]string
		// numeric is the first column that is aligned right; zero aligns none.
		numeric int
	}
	// comparison shows two texts with the words that differ marked.
	comparison struct{ aName, a, bName, b string }
	// quotation is a labelled text of any length.
	quotation struct{ name, text string }
)

func (d *document) add(blocks ...block) { *d = append(*d, blocks...) }

func (d *document) sayf(format string, args ...any) { d.add(paragraph(fmt.Sprintf(format, args...))) }

func (d *document) warnf(format string, args ...any) { d.add(warning(fmt.Sprintf(format, args...))) }

// write gives data as JSON, and the document in every other format.
func write(out io.Writer, style Style, data any, d document) error {
	var text string
	switch style.Format {
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(data)
	case "markdown":
		text = markdown(d)
	case "text", "":
		text = plainText(d, style.Color)
	default:
		return fmt.Errorf("unknown format %q; use text, markdown or json", style.Format)
	}
	_, err := io.WriteString(out, text)
	return err
}
