package tree

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
)

var (
	parserError = regexp.MustCompile(`did not find expected (',' or|key|'-' indicator|node content|<document start>)`)
	syntaxLine  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// pastingFaults come with text from a web page or a chat. The library's messages name none of them.
var pastingFaults = []struct {
	mark       *regexp.Regexp
	what, mend string
}{
	{regexp.MustCompile("^```"), "this line is a Markdown code fence", "delete it and the one that pairs with it"},
	{regexp.MustCompile(`^ *\t`), "this line is indented with a tab", "indent with spaces"},
	{regexp.MustCompile(`^[ -]*([\w.-]+:)?\x{a0}`), "this line has a no-break space (U+00A0) where YAML needs a plain one", "type the space again"},
}

func syntaxProblem(text []byte, file string, err error) problem.Problem {
	p := problem.Problem{File: file, What: err.Error(), Mend: `indent with spaces, and quote text that holds ": " or starts with a symbol`}
	if match := syntaxLine.FindStringSubmatch(p.What); match != nil {
		p.Line, _ = strconv.Atoi(match[1])
		p.What = "not valid YAML: " + p.What[len(match[0]):]
	}
	if strings.Contains(p.What, "exceeded max depth") {
		p.What = ErrTooDeep.Error()
		p.Mend = "simplify it"
	}
	// The library counts lines from 0 in its parser's errors, and from 1 in its scanner's.
	if parserError.MatchString(p.What) {
		p.Line++
	}
	if strings.Contains(p.What, "expected ','") {
		p.Mend = `close the bracket, and inside brackets quote text that holds "?", "," or ": "`
	}
	return withPastingFault(p, string(text))
}

// withPastingFault looks at the line of the error, and at the one before, whose text may have run on into it.
func withPastingFault(p problem.Problem, text string) problem.Problem {
	// The library gives no number for the first line.
	last := max(p.Line, 1)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number < last-1 {
			continue
		}
		for _, fault := range pastingFaults {
			if fault.mark.MatchString(line) {
				return problem.Problem{File: p.File, Line: number, What: "not valid YAML: " + fault.what, Mend: fault.mend}
			}
		}
		if number == last {
			break
		}
	}
	return p
}
