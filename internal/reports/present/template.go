package present

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/reports/ui"
)

const (
	maxTemplateBytes = 8 << 20
	// maxTemplateRows is how many rows one block shows.
	maxTemplateRows = 1000
)

var (
	// notIndent matches a list's marker, which the lines after the first replace with spaces.
	notIndent    = regexp.MustCompile(`[^\s>]`)
	closingFence = regexp.MustCompile("^[ \t>]*(```+|~~~+)[ \t]*(\n|$)")
)

// sqlBlock is a fenced block of SQL in a template, and its result.
type sqlBlock struct {
	// start is where the opening fence is, and end where the line after the block starts.
	start, end int
	indent     string
	sql        string
	options    map[string]string

	Result excerpt `json:"result"`
	Chart  *chart  `json:"chart"`
}

// Template fills the SQL blocks of the Markdown file at path with their results,
// and writes it as markdown or html. The blocks run in order on one database.
func Template(ctx context.Context, out io.Writer, db *analysis.DB, path string, style Style) error {
	data, err := textfile.Read(path, maxTemplateBytes)
	if err != nil {
		return err
	}
	source := textfile.Lines(data)
	engine := goldmark.New(goldmark.WithExtensions(extension.GFM))
	blocks := findBlocks(engine.Parser().Parse(text.NewReader([]byte(source))), source)
	if len(blocks) == 0 {
		return fmt.Errorf("%s has no SQL block; fence a query with ```sql and ```", path)
	}
	var filled bytes.Buffer
	var problems problem.List
	at := 0
	for i, b := range blocks {
		if err := b.run(ctx, db); err != nil {
			problems.Add(problem.Problem{File: path, Line: strings.Count(source[:b.start], "\n") + 1, What: err.Error()})
			continue
		}
		before := source[at:b.start]
		if _, shown := b.options["show"]; shown {
			before += strings.TrimSuffix(source[b.start:b.end], "\n") + "\n" + b.indent
		}
		result := fmt.Sprintf("```forklab-result-%d\n```", i)
		if style.Format != "html" {
			// A table needs a blank line on each side.
			before, result = strings.TrimRight(before, " \t"), "\n"+b.markdown()+"\n"
		}
		filled.WriteString(before + strings.TrimRight(strings.ReplaceAll(result, "\n", "\n"+b.indent), " \t") + "\n")
		at = b.end
	}
	if len(problems) > 0 {
		return problems
	}
	if filled.WriteString(source[at:]); style.Format != "html" {
		_, err = io.WriteString(out, terminal.Safe(filled.String()))
		return err
	}
	// The results stay out of the Markdown, and the renderer drops the template's own HTML.
	var prose strings.Builder
	if err := engine.Convert(filled.Bytes(), &prose); err != nil {
		return err
	}
	return ui.Page{Title: "forklab report", Data: map[string]any{"prose": prose.String(), "blocks": blocks}, Start: "showTemplate(data);", Fallback: source}.Write(out)
}

func findBlocks(root ast.Node, source string) (blocks []*sqlBlock) {
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		fence, ok := node.(*ast.FencedCodeBlock)
		if !ok || !entering || !strings.EqualFold(string(fence.Language([]byte(source))), "sql") {
			return ast.WalkContinue, nil
		}
		info, lines := fence.Info.Segment, fence.Lines()
		b := &sqlBlock{sql: string(lines.Value([]byte(source))), options: map[string]string{}}
		for _, option := range strings.Fields(source[info.Start:info.Stop])[1:] {
			name, value, _ := strings.Cut(option, "=")
			b.options[strings.ToLower(name)] = strings.Trim(value, `"'`)
		}
		b.start = len(strings.TrimRight(strings.TrimRight(source[:info.Start], " \t"), "`~"))
		b.indent = notIndent.ReplaceAllString(source[strings.LastIndex(source[:b.start], "\n")+1:b.start], " ")
		if b.end = info.Stop; lines.Len() > 0 {
			b.end = lines.At(lines.Len() - 1).Stop
		}
		b.end += len(closingFence.FindString(source[b.end:]))
		if _, skipped := b.options["skip"]; !skipped {
			blocks = append(blocks, b)
		}
		return ast.WalkContinue, nil
	})
	return blocks
}

func (b *sqlBlock) run(ctx context.Context, db *analysis.DB) (err error) {
	if err := checkOptions(b.options); err != nil {
		return err
	}
	if b.Result, err = readExcerpt(ctx, db, b.sql, 0, maxTemplateRows); err != nil {
		return err
	}
	b.Chart, err = newChart(b.Result, b.options)
	return err
}

func (b *sqlBlock) markdown() string {
	g := resultGrid(b.Result.Columns)
	for _, row := range b.Result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = readableCell(b.Result.Columns[i], cell)
		}
		g.rows = append(g.rows, cells)
	}
	if b.Chart != nil {
		b.Chart.addBars(&g, b.Result)
	}
	d := document{g}
	if b.Result.More {
		d.sayf("Only the first %s are shown.", plural(len(g.rows), "row"))
	}
	return strings.TrimSuffix(markdown(d), "\n")
}
