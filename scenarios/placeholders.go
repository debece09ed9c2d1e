package scenarios

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

// placeholder matches {{name}}, and \{{name}}, which stands for that text itself.
var placeholder = regexp.MustCompile(`\\?\{\{\s*([\pL\pN_][^{}"\n]*?)\s*\}\}`)

// templates has the places of the placeholders in each text, which every fork fills anew.
var templates sync.Map

// normalise makes a column's name match whatever its letter case and outer spaces.
func normalise(column string) string { return strings.ToLower(strings.TrimSpace(column)) }

// cellName is normalise for a name that may reach into a cell, where letter case can tell keys apart.
func cellName(written string) string {
	column, path, isNested := strings.Cut(strings.TrimSpace(written), ".")
	if !isNested {
		return normalise(column)
	}
	return strings.ToLower(column) + "." + path
}

// fill replaces each placeholder once. What it puts in is never read again.
func fill(text string, value func(column string) string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	var filled strings.Builder
	end := 0
	for _, at := range placeholdersIn(text) {
		filled.WriteString(text[end:at[0]])
		match := text[at[0]:at[1]]
		end = at[1]
		if match[0] == '\\' {
			filled.WriteString(match[1:])
		} else {
			filled.WriteString(value(cellName(match[2 : len(match)-2])))
		}
	}
	filled.WriteString(text[end:])
	return filled.String()
}

func placeholdersIn(template string) [][]int {
	matches, known := templates.Load(template)
	if !known {
		matches = placeholder.FindAllStringIndex(template, -1)
		templates.Store(template, matches)
	}
	return matches.([][]int)
}

func fillJSON(data json.RawMessage, value func(column string) string) json.RawMessage {
	if !strings.Contains(string(data), "{{") {
		return data
	}
	root := tree.FromJSON(data, "", 0)
	fillKeys(root, value)
	return root.MapText(func(n *tree.Node) *tree.Node { return n.NewText(fill(n.Text, value)) }).JSON()
}

// fillKeys lets a case name a file or a commitment.
func fillKeys(n *tree.Node, value func(column string) string) {
	for i, key := range n.Keys {
		n.Keys[i] = fill(key, value)
	}
	for _, item := range n.Items {
		fillKeys(item, value)
	}
}

func isLonePlaceholder(text string) bool {
	if !strings.HasPrefix(text, "{{") {
		return false
	}
	matches := placeholdersIn(text)
	return len(matches) == 1 && matches[0][0] == 0 && matches[0][1] == len(text)
}

func isBuiltIn(column string) bool { return column == "trial" || column == "seed" }

// need is a column that a script uses, and the place that uses it.
type need struct {
	column string
	at     place
}

func columnsNeeded(stimuli []Stimulus, expect []Expectation) (needs []need) {
	scan := func(at place, text string, data json.RawMessage) {
		note := func(column string) string {
			needs = append(needs, need{column, at})
			return ""
		}
		fill(text, note)
		fillJSON(data, note)
	}
	for _, s := range stimuli {
		if s.Recorded {
			continue
		}
		switch s.Kind {
		case each:
			needs = append(needs, need{eachColumn(s), s.at})
		case minds.History:
			if s.Data == nil {
				needs = append(needs, need{eachColumn(s), s.at})
			}
			scan(s.at, s.BeforeReply, s.Data)
		case Converse:
			scan(s.at, s.Text+"\n"+s.Dialogue.Until, nil)
		default:
			scan(s.at, s.Text, s.Data)
			scan(s.at, "", s.Grant)
			scan(s.at, "", s.Image)
		}
		needs = append(needs, columnsNeeded(nil, s.Expect)...)
	}
	for _, e := range flattened(expect) {
		scan(e.at, strings.Join(append([]string{e.Text, e.Extract, e.Files}, e.Answers...), "\n"), e.Data)
	}
	return needs
}

// eachColumn takes `each: turns` and `each: "{{turns}}"` alike.
func eachColumn(s Stimulus) string { return cellName(strings.Trim(s.Text, "{}")) }
