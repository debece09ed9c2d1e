package present

import (
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/forklab/forklab/internal/reports/terminal"
)

const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
)

type painter bool

func (color painter) paint(code, s string) string {
	if !color {
		return s
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

func plainText(d document, color bool) string {
	var out strings.Builder
	p := painter(color)
	for i, b := range d {
		switch b := b.(type) {
		case heading:
			if i > 0 {
				out.WriteString("\n")
			}
			out.WriteString(p.paint(bold, terminal.Line(string(b))) + "\n")
		case paragraph:
			out.WriteString(terminal.Line(string(b)) + "\n")
		case warning:
			out.WriteString(p.paint(yellow, "! "+terminal.Line(string(b))) + "\n")
		case command:
			out.WriteString("  " + terminal.Line(string(b)) + "\n")
		case quotation:
			fmt.Fprintf(&out, "  %s: %s\n", terminal.Line(b.name), strings.ReplaceAll(terminal.Safe(b.text), "\n", "\n    "))
		case comparison:
			out.WriteString(p.comparison(b))
		case patch:
			out.WriteString(p.patch(b))
		case grid:
			out.WriteString(textGrid(b))
		}
	}
	return out.String()
}

func (color painter) comparison(c comparison) string {
	a, b := diffWords(c.a, c.b)
	width := max(text.StringWidthWithoutEscSequences(c.aName), text.StringWidthWithoutEscSequences(c.bName)) + 1
	side := func(name string, spans []span, code, open, shut string) string {
		line := "  " + text.Pad(terminal.Line(name)+":", width, ' ') + " "
		for _, s := range spans {
			if s.changed {
				line += color.paint(code, open+terminal.Line(s.text)+shut)
			} else {
				line += terminal.Line(s.text)
			}
		}
		return line + "\n"
	}
	return side(c.aName, a, red, "[-", "-]") + side(c.bName, b, green, "{+", "+}")
}

func textGrid(g grid) string {
	t := table.NewWriter()
	style := table.StyleDefault
	style.Options = table.OptionsNoBordersAndSeparators
	style.Box.PaddingLeft, style.Box.PaddingRight, style.Format.Header = "", "  ", text.FormatDefault
	t.SetStyle(style)
	t.SuppressTrailingSpaces()
	var columns []table.ColumnConfig
	for i := g.numeric; i > 0 && i < len(g.header); i++ {
		columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	t.AppendHeader(safeRow(g.header))
	for _, row := range g.rows {
		t.AppendRow(safeRow(row))
	}
	return t.Render() + "\n"
}

func safeRow(cells []string) (row table.Row) {
	for _, cell := range cells {
		row = append(row, terminal.Line(cell))
	}
	return row
}
