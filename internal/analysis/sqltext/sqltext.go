// Package sqltext quotes text for DuckDB, and cuts SQL into statements.
package sqltext

import (
	"regexp"
	"strings"
)

// Literal writes text as a string constant.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Name writes text as the name of a table or a column.
func Name(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// lexeme matches a comment, the start of something quoted, a word, or any one character.
var lexeme = regexp.MustCompile(`(?s)^(?:--[^\n]*|/\*|[eE]'|\$(?:[A-Za-z_]\w*)?\$|\w[\w$]*|.)`)

// Split returns the statements that end in a semicolon, without it, and the text
// after them. Both leave out what has only spaces and comments.
func Split(sql string) (statements []string, rest string) {
	start, blank := 0, true
	for at := 0; at < len(sql); {
		token := lexeme.FindString(sql[at:])
		length, closed := enclosed(token, sql[at+len(token):])
		if at += len(token) + length; token != ";" {
			blank = blank && closed && (token == "/*" || strings.HasPrefix(token, "--") || strings.TrimSpace(token) == "")
			continue
		}
		if !blank {
			statements = append(statements, sql[start:at-1])
		}
		start, blank = at, true
	}
	if blank {
		return statements, ""
	}
	return statements, sql[start:]
}

// Statements is Split for SQL whose last statement needs no semicolon.
func Statements(sql string) []string {
	statements, rest := Split(sql)
	if rest != "" {
		statements = append(statements, rest)
	}
	return statements
}

// enclosed measures the text that a token opens, up to and including what closes it.
func enclosed(token, text string) (length int, closed bool) {
	closer, escapes := token, strings.EqualFold(token, "e'")
	switch {
	case token == "/*":
		closer = "*/"
	case escapes:
		closer = "'"
	case token != "'" && token != `"` && (len(token) < 2 || token[0] != '$'):
		return 0, true
	}
	for at, depth := 0, 1; at < len(text); at++ {
		switch rest := text[at:]; {
		case escapes && (rest[0] == '\\' || strings.HasPrefix(rest, "''")):
			at++
		case token == "/*" && strings.HasPrefix(rest, token):
			at, depth = at+1, depth+1
		case strings.HasPrefix(rest, closer):
			if at, depth = at+len(closer)-1, depth-1; depth == 0 {
				return at + 1, true
			}
		}
	}
	return len(text), false
}

var spacesAndLineComments = regexp.MustCompile(`^(?:\s|--[^\r\n]*)*`)

// WithoutLead drops the spaces and comments before the first word.
func WithoutLead(sql string) string {
	for {
		sql = sql[len(spacesAndLineComments.FindString(sql)):]
		inside, isComment := strings.CutPrefix(sql, "/*")
		if !isComment {
			return sql
		}
		length, closed := enclosed("/*", inside)
		if !closed {
			return sql
		}
		sql = inside[length:]
	}
}

// PlannedOnce runs the SELECT that is its argument. The driver prepares every statement, and DuckDB
// plans it both then and when it runs. This one it cannot plan until it has the argument.
const PlannedOnce = "FROM query(?)"
