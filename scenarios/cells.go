package scenarios

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// cell returns a column's value, or with a name such as a.b or a.0 a value
// inside it. The result does not exist if the case has none.
func (c Case) cell(name string) gjson.Result { return reach(gjson.Parse(c.Row), name) }

// cellText gives a number, list or map as the JSON that was written.
func cellText(cell gjson.Result) string {
	if cell.Type == gjson.String || cell.Type == gjson.Null {
		return cell.Str
	}
	return cell.Raw
}

// reach follows a dotted path. Keys may hold dots, and the longest one wins.
func reach(value gjson.Result, path string) gjson.Result {
	value = unquoted(value)
	for end := len(path); end >= 0; end = strings.LastIndexByte(path[:end], '.') {
		inner := member(value, path[:end])
		switch {
		case !inner.Exists():
		case end == len(path):
			return inner
		default:
			return reach(inner, path[end+1:])
		}
	}
	return gjson.Result{}
}

// unquoted reads text that is a JSON list or map, which is how a CSV cell holds one.
func unquoted(value gjson.Result) gjson.Result {
	if !startsWithBracket(value.Str) || checkJSONText(value) != nil || !gjson.Valid(value.Str) {
		return value
	}
	// Written anew, it is spelled as it would be in a table of any other format.
	return gjson.ParseBytes(tree.FromJSON([]byte(value.Str), "", 0).JSON())
}

// checkJSONText holds text that may be read as JSON to the limits of a row.
func checkJSONText(cell gjson.Result) error {
	if !startsWithBracket(cell.Str) {
		return nil
	}
	return tree.CheckJSON(cell.Str)
}

func startsWithBracket(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
}

// member returns a list's item or a map's value. Letter case matters only where it tells two keys apart.
func member(value gjson.Result, name string) (found gjson.Result) {
	if value.IsArray() {
		if index, err := strconv.ParseUint(name, 10, 31); err == nil {
			return value.Get(strconv.FormatUint(index, 10))
		}
	}
	if !value.IsObject() {
		return found
	}
	var alike []gjson.Result
	lower := strings.ToLower(name)
	value.ForEach(func(key, item gjson.Result) bool {
		if key.Str == name {
			found = item
		} else if strings.ToLower(key.Str) == lower {
			alike = append(alike, item)
		}
		return !found.Exists()
	})
	if !found.Exists() && len(alike) == 1 {
		return alike[0]
	}
	return found
}

// missing describes a cell that the case lacks by what it has where the path ends.
func (c Case) missing(name string) problem.Problem {
	for end := strings.LastIndexByte(name, '.'); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
		parent := unquoted(c.cell(name[:end]))
		wrong := func(mend, state string) problem.Problem {
			return c.at.problem(mend, "this case has no %q: %q %s", name, name[:end], state)
		}
		switch {
		case !parent.Exists():
		case parent.IsArray():
			return wrong("count its items from 0", "is a list of "+parent.Get("#").Raw)
		case parent.IsObject():
			var keys []string
			for key := range parent.ForEach {
				keys = append(keys, key.Str)
			}
			return wrong(problem.Choose(name[end+1:], keys), "has no such key")
		case cellText(parent) == "":
			return wrong("fill it", "is empty")
		case checkJSONText(parent) != nil:
			return wrong("simplify it", "cannot be read, as "+checkJSONText(parent).Error())
		default:
			return wrong("write it as JSON, with double quotes", "is no list or map")
		}
	}
	return c.at.problem("add it", "this case has no %q", name)
}
