package present

import (
	"regexp"
	"strings"

	"github.com/forklab/forklab/internal/reports/terminal"
)

// markup matches what Markdown or a code host would act on: formatting, HTML,
// links and mentions.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$!]|@|://|www\\.")

func escapeMarkdown(text string) string {
	return markup.ReplaceAllStringFunc(terminal.Line(text), func(match string) string {
		if match == "@" || len(match) > 1 {
			// A backslash does not stop these, and a zero-width space does.
			return match[:1] + "&#8203;" + match[1:]
		}
		return `\` + match
	})
}

func markdown(d document) string {
	var parts []string
	for i, b := range d {
		switch b := b.(type) {
		case heading:
			parts = append(parts, strings.Repeat("#", min(i+2, 3))+" "+escapeMarkdown(string(b)))
		case paragraph:
			parts = append(parts, escapeMarkdown(string(b)))
		case warning:
			parts = append(parts, "> **Warning:** "+escapeMarkdown(string(b)))
		case command:
			parts = append(parts, "    "+terminal.Line(string(b)))
		case quotation:
			parts = append(parts, "> **"+escapeMarkdown(b.name)+":** "+escapeMarkdown(b.text))
		case comparison:
			a, other := diffWords(b.a, b.b)
			parts = append(parts, markdownSide(b.aName, a, "del")+"\n"+markdownSide(b.bName, other, "ins"))
		case patch:
			parts = append(parts, b.markdown())
		case grid:
			parts = append(parts, markdownGrid(b))
		}
	}
	return strings.Join(parts, "\n\n") + "\n"
}

func markdownSide(name string, spans []span, tag string) string {
	line := "- **" + escapeMarkdown(name) + ":** "
	for _, s := range spans {
		if s.changed {
			line += "<" + tag + ">" + escapeMarkdown(s.text) + "</" + tag + ">"
		} else {
			line += escapeMarkdown(s.text)
		}
	}
	return line
}

func markdownGrid(g grid) string {
	row := func(cells []string) string {
		line := "|"
		for _, cell := range cells {
			line += " " + escapeMarkdown(cell) + " |"
		}
		return line
	}
	rule := "|"
	for i := range g.header {
		if g.numeric > 0 && i >= g.numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	lines := []string{row(g.header), rule}
	for _, cells := range g.rows {
		lines = append(lines, row(cells))
	}
	return strings.Join(lines, "\n")
}
