package scenarios

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/reading"
)

const extractMend = "write json, boxed, last_line, or a pattern such as 'ANSWER: (.*)'"

// pythonList is a list as pandas and NumPy write one into a CSV file.
var pythonList = regexp.MustCompile(`(?s)^\[\s*'.*['"]\s*\]$`)

func (f *filler) expectations(written []Expectation, isTemplate bool) []Expectation {
	var filled []Expectation
	for _, e := range written {
		template := ""
		before := len(f.problems)
		if isTemplate {
			template = e.Text + string(e.Data) + strings.Join(e.Answers, ", ")
			e = f.fillExpectation(e)
		}
		if what, mend := e.mistake(); what != "" && len(f.problems) == before {
			f.wrong(e.at, template, mend, "%s", what)
		}
		if e.Kind == "file" {
			var isInside bool
			e.Data, isInside = withPlainPath(e.Data)
			if !isInside {
				f.wrong(e.at, template, "write a path that starts at the fork's folder", "file names a path outside the fork's folder")
			}
		}
		if slices.ContainsFunc(e.Of, func(inner Expectation) bool { return inner.Kind == "judge" }) {
			f.notes = append(f.notes, note{at: e.at, text: e.Kind + " holds a judge, so its results are model-graded"})
		}
		e.Of = f.expectations(e.Of, isTemplate)
		filled = append(filled, e)
	}
	return filled
}

func (f *filler) fillExpectation(e Expectation) Expectation {
	f.checkCells(e, e.Text)
	e.Extract = f.fillPattern(e.Extract)
	e.Files = f.path(e.Files, e.at)
	switch lone := gjson.ParseBytes(e.Data).Str; {
	case slices.Contains(answerKinds, e.Kind):
		e = f.fillAnswers(e)
	case e.Kind == "matches":
		e.Text = f.fillPattern(e.Text)
	case e.Kind == "json" && isLonePlaceholder(lone) && reading.IsJSON(fill(lone, f.value)):
		e.Data = []byte(fill(lone, f.value))
	default:
		e.Text = fill(e.Text, f.value)
		e.Data = fillJSON(e.Data, f.value)
	}
	return e
}

// fillPattern takes a cell for the pattern only where it is the whole of it.
func (f *filler) fillPattern(pattern string) string {
	if isLonePlaceholder(pattern) {
		return fill(pattern, f.value)
	}
	return fill(pattern, func(column string) string { return regexp.QuoteMeta(f.value(column)) })
}

// cellsOf returns the columns that a text takes from the case.
func cellsOf(template string) (columns []string) {
	fill(template, func(column string) string {
		if !isBuiltIn(column) {
			columns = append(columns, column)
		}
		return ""
	})
	return columns
}

// checkCells finds the cells that would leave an expectation with less to look for than was meant.
func (f *filler) checkCells(e Expectation, template string) {
	for _, column := range cellsOf(template) {
		cell := f.c.cell(column)
		text := strings.TrimSpace(cellText(cell))
		isList := cell.IsArray() || e.Kind == "judge" || slices.Contains(answerKinds, e.Kind)
		switch {
		case isList && strings.Join(strings.Fields(text), "") == "[]":
			f.problems.Add(f.c.at.problem("list an answer, or leave the case out", "the column %q is an empty list, so %s has nothing to look for", column, e.Kind))
		case cell.Type == gjson.Null && e.Kind == "judge":
			f.problems.Add(f.c.at.problem("fill the cell, or leave the case out", "the column %q is null, and the judge's rubric needs it", column))
		case text == "" && !isLonePlaceholder(template):
			f.notes = append(f.notes, note{e.at, fmt.Sprintf("the column %q is empty inside the text of %s", column, e.Kind), true})
		case slices.Contains(answerKinds, e.Kind) && strings.HasPrefix(text, "[") && pythonList.MatchString(text):
			f.notes = append(f.notes, note{e.at, fmt.Sprintf("%s takes the column %q as one text, though it looks like a Python list; only JSON, with double quotes, lists answers", e.Kind, column), true})
		}
	}
}

func (f *filler) fillAnswers(e Expectation) Expectation {
	if e.Answers == nil {
		e.Answers = f.listedAnswers(e, e.Text)
		if e.Answers == nil {
			e.Text = fill(e.Text, f.value)
			return e
		}
		e.Text = ""
		return e
	}
	templates := e.Answers
	e.Answers = []string{}
	for _, template := range templates {
		f.checkCells(e, template)
		if listed := f.listedAnswers(e, template); listed != nil {
			e.Answers = append(e.Answers, listed...)
		} else if answer := fill(template, f.value); answer != "" || !isLonePlaceholder(template) {
			// A case need not fill every column that may hold an answer.
			e.Answers = append(e.Answers, answer)
		}
	}
	return e
}

// listedAnswers fills a template once for each item of a list that it takes from the case. It is nil if there is no such list.
func (f *filler) listedAnswers(e Expectation, template string) []string {
	isSearch := slices.Contains(searchKinds, e.Kind)
	if isSearch && !isLonePlaceholder(template) {
		return nil
	}
	for _, listed := range cellsOf(template) {
		items, ok := answerList(f.c.cell(listed), e.Kind)
		if !ok {
			continue
		}
		if isSearch {
			f.notes = append(f.notes, note{at: e.at, text: fmt.Sprintf("%s takes a list in the column %q as several answers, not as its JSON text", e.Kind, listed)})
		}
		answers := []string{}
		for _, item := range slices.DeleteFunc(items, reading.IsBlank) {
			answers = append(answers, fill(template, func(column string) string {
				if column == listed {
					return item
				}
				return f.value(column)
			}))
		}
		return answers
	}
	return nil
}

// answerList also reads the JSON text that a CSV file holds a list as. Numbers in such
// a text are answers only to `number`: elsewhere [0, 1] may be the answer itself.
func answerList(cell gjson.Result, kind string) (items []string, ok bool) {
	takesNumbers := kind == "number" || cell.IsArray() && !slices.Contains(searchKinds, kind)
	if strings.HasPrefix(strings.TrimSpace(cell.Str), "[") && reading.IsJSON(cell.Str) {
		cell = gjson.Parse(cell.Str)
	}
	if !cell.IsArray() {
		return nil, false
	}
	for _, item := range cell.Array() {
		if item.Type != gjson.String && (!takesNumbers || item.Type == gjson.JSON) {
			return nil, false
		}
		items = append(items, cellText(item))
	}
	return items, true
}

// mistake finds an expectation that could never fail, or never be evaluated.
func (e Expectation) mistake() (what, mend string) {
	if e.Extract != "" {
		if _, err := reading.NewExtractor(e.Extract); err != nil {
			return "extract " + err.Error(), extractMend
		}
	}
	if e.isBlank() {
		return e.Kind + " has nothing to look for", "give it a value"
	}
	texts := e.Answers
	if texts == nil {
		texts = []string{e.Text}
	}
	for _, text := range texts {
		if what, mend := mistakeInText(e.Kind, text); what != "" {
			return what, mend
		}
	}
	return "", ""
}

func (e Expectation) isBlank() bool {
	switch {
	case e.Of != nil, e.Kind == "json":
		return false
	case e.Answers != nil:
		return len(e.Answers) == 0 || slices.ContainsFunc(e.Answers, reading.IsBlank)
	case e.Kind == "set":
		return len(reading.WordSet(e.Text)) == 0
	case e.Data == nil:
		return reading.IsBlank(e.Text)
	}
	for _, field := range gjson.ParseBytes(e.Data).Map() {
		if field.Type == gjson.String && reading.IsBlank(field.Str) {
			return true
		}
	}
	return false
}

func mistakeInText(kind, text string) (what, mend string) {
	switch kind {
	case "matches":
		if _, err := regexp.Compile(text); err != nil {
			return fmt.Sprintf("matches is not a regular expression (%v)", err), "use RE2 syntax"
		}
	case "number":
		if n, _ := reading.LastNumber(text); n.Value == nil {
			return fmt.Sprintf("number finds none in %.60q", text), "write it in digits, or use `word`"
		}
		if reading.IsSplit(text) {
			return fmt.Sprintf("number would read only the end of %.60q", text), "write it as in 1234.5, with a decimal point"
		}
	case "choice":
		if len(reading.Choices(text)) != 1 {
			return fmt.Sprintf("choice is %.60q, which is not one option's letter", text), "write a letter such as B; for options with numbers, use `number`"
		}
	}
	return "", ""
}
