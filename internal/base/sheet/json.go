package sheet

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// ReadJSON is Read for a list of objects, or objects one after another.
func ReadJSON(path string, text []byte, add func(*tree.Node)) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	line, counted := 1, 0
	lineAt := func(offset int) int {
		offset = max(min(offset, len(text)), counted)
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		return line
	}
	invalid := func(err error) error {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
		return problem.Problem{File: path, Line: lineAt(len(text) - len(rest)), What: "the row that starts here is not valid JSON: " + err.Error(), Mend: "mend its quotes, commas or brackets"}
	}
	isList := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if isList {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		var row json.RawMessage
		if err := decoder.Decode(&row); err != nil {
			return invalid(err)
		}
		add(tree.FromJSON(row, path, lineAt(int(decoder.InputOffset())-len(row))))
	}
	if rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); isList && rest != "]" || !isList && rest != "" {
		return invalid(errors.New("the brackets do not match"))
	}
	return nil
}
