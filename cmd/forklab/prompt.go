package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
)

const promptHelp = `End SQL with a semicolon. The arrow keys recall earlier lines, and Ctrl-C stops a query.
  .tables          list the tables and views
  .schema [NAME]   show columns, and a view's definition
  .format FORMAT   write results as table, csv or json
  .quit            leave, as Ctrl-D does`

// prompt reads SQL and dot commands from standard input.
type prompt struct {
	db     *analysis.DB
	format string
	// pending is a statement that has not ended yet.
	pending string
}

func runPrompt(ctx context.Context, db *analysis.DB, format string) error {
	p := &prompt{db: db, format: format}
	if terminal.Is(os.Stdin) {
		return p.converse(context.WithoutCancel(ctx))
	}
	// A script stops at its first error, so that a pipeline does not go on with half a result.
	for input := bufio.NewReader(os.Stdin); ; {
		line, readErr := input.ReadString('\n')
		if err := p.take(ctx, strings.TrimPrefix(line, "\uFEFF")); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) && p.pending != "" {
			return p.query(ctx, p.pending)
		} else if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

func (p *prompt) converse(ctx context.Context) error {
	notef("End SQL with a semicolon. Try `FROM scores;`, or .tables, .schema and .help.")
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	for {
		if editor.SetPrompt("forklab> "); p.pending != "" {
			editor.SetPrompt("     ..> ")
		}
		line, err := readLine(editor)
		if err == nil {
			queryCtx, stop := signal.NotifyContext(ctx, os.Interrupt)
			if err = p.take(queryCtx, line+"\n"); err != nil && !errors.Is(err, io.EOF) {
				complain(err)
				err = nil
			}
			stop()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine holds the terminal only while it reads, so that Ctrl-C can stop a query.
func readLine(editor *term.Terminal) (string, error) {
	input := int(os.Stdin.Fd())
	before, err := term.MakeRaw(input)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(input, before) }()
	if width, height, err := term.GetSize(input); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	return editor.ReadLine()
}

// take handles one line. io.EOF asks to leave.
func (p *prompt) take(ctx context.Context, line string) error {
	if words := strings.Fields(strings.TrimRight(line, "; \r\n")); p.pending == "" && len(words) > 0 && words[0][0] == '.' {
		return p.command(ctx, words[0], words[1:])
	}
	statements, rest := sqltext.Split(p.pending + line)
	p.pending = ""
	for _, statement := range statements {
		if err := p.query(ctx, statement); err != nil {
			return err
		}
	}
	p.pending = rest
	return nil
}

func (p *prompt) query(ctx context.Context, sql string) error {
	return present.Query(ctx, os.Stdout, p.db, sql, present.Style{Format: p.format})
}

func (p *prompt) command(ctx context.Context, name string, args []string) error {
	switch name {
	case ".quit", ".exit":
		return io.EOF
	case ".help":
		fmt.Println(promptHelp)
	case ".tables":
		for _, entry := range analysis.Entries() {
			fmt.Printf("%-5s  %s\n", entry.Kind, entry.Name)
		}
	case ".schema":
		return p.schema(ctx, args)
	case ".format":
		if len(args) != 1 || !slices.Contains([]string{"table", "csv", "json"}, args[0]) {
			return errors.New(".format takes one of table, csv and json")
		}
		p.format = args[0]
	default:
		return fmt.Errorf("unknown command %s; %s", name, problem.Choose(name, []string{".tables", ".schema", ".format", ".help", ".quit"}))
	}
	return nil
}

func (p *prompt) schema(ctx context.Context, wanted []string) error {
	var names []string
	for _, entry := range analysis.Entries() {
		if names = append(names, entry.Name); len(wanted) > 0 && !slices.Contains(wanted, entry.Name) {
			continue
		}
		columns, err := analysis.Select[struct{ List string }](ctx, p.db,
			"SELECT string_agg(column_name || ' ' || column_type, ', ') AS list FROM (DESCRIBE "+sqltext.Name(entry.Name)+")")
		if err != nil {
			return err
		}
		if len(wanted) > 0 && entry.Definition != "" {
			fmt.Println("-- " + strings.ReplaceAll(entry.Definition, "\n", "\n-- "))
		}
		fmt.Printf("%s(%s)\n", entry.Name, terminal.Line(columns[0].List))
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no table or view %q; %s", name, problem.Choose(name, names))
		}
	}
	return nil
}
