package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
)

// startOfNoNumber is the decoder's complaint about what Python writes for a missing value.
var startOfNoNumber = regexp.MustCompile(`invalid character '[NI]' (looking for beginning of value|in numeric literal)`)

// rowAllowance is how far the decoder may read for one row.
func (t *table) rowAllowance(text []byte) int64 {
	if t.isPacked {
		return maxPackedRow
	}
	return int64(len(text)) + 1
}

// readJSON reads a list of objects, or objects one after another.
func (t *table) readJSON(text []byte) error {
	source := &io.LimitedReader{R: bytes.NewReader(text), N: t.rowAllowance(text)}
	decoder := json.NewDecoder(source)
	line, counted := 1, 0
	lineAt := func(offset int) int {
		offset = max(min(offset, len(text)), counted)
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset
		return line
	}
	tooMuch := func(line int, err error) error { return t.problem(line, "simplify it", "in this row, %v", err) }
	invalid := func(err error) error {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
		start := lineAt(len(text) - len(rest))
		if source.N == 0 {
			return t.rowTooLong(start)
		}
		if strings.Contains(err.Error(), "exceeded max depth") {
			return tooMuch(start, tree.ErrTooDeep)
		}
		mend := "mend its quotes, commas or brackets"
		if startOfNoNumber.MatchString(err.Error()) {
			mend = "write null for NaN, Infinity and None, which JSON lacks"
		}
		return t.problem(start, mend, "the row that starts here is not valid JSON: %v", err)
	}
	isList := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if isList {
		_, _ = decoder.Token()
	}
	for count := int64(1); decoder.More(); count++ {
		if err := t.checkRows(count); err != nil {
			return err
		}
		var row json.RawMessage
		if err := decoder.Decode(&row); err != nil {
			return invalid(err)
		}
		source.N = t.rowAllowance(text)
		start := lineAt(int(decoder.InputOffset()) - len(row))
		if err := tree.CheckJSON([]byte(row)); err != nil {
			return tooMuch(start, err)
		}
		t.add(tree.FromJSON(row, t.Path, start))
	}
	if rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); isList && rest != "]" || !isList && rest != "" {
		return invalid(errors.New("the brackets do not match"))
	}
	return nil
}
