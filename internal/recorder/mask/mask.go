// Package mask blanks the parts of a request that differ on every run, so that
// it can be found in a recording. A mask that starts with `$.` or `$[` is a JSON
// path, and any other is a regular expression over the request's strings.
package mask

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
)

// blank stands in for what a mask covers. Stored hashes depend on it.
const blank = "<masked>"

// Set is some masks, ready for use by many goroutines. A nil Set has none.
type Set struct {
	paths    []path
	patterns []*regexp.Regexp
}

// Compile checks masks. It returns nil for none.
func Compile(masks ...string) (*Set, error) {
	if len(masks) == 0 {
		return nil, nil
	}
	s := &Set{}
	for _, text := range masks {
		if err := s.add(text); err != nil {
			return nil, fmt.Errorf("the mask `%s` %w", text, err)
		}
	}
	return s, nil
}

func (s *Set) add(text string) error {
	if strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[") {
		p, err := parsePath(text)
		s.paths = append(s.paths, p)
		return err
	}
	pattern, err := regexp.Compile(text)
	switch {
	case err != nil:
		return fmt.Errorf("is not a regular expression (%w); use RE2 syntax, or start a JSON path with `$.`", err)
	case pattern.MatchString(""):
		return errors.New("matches empty text; make it match only the part that varies")
	case strings.ContainsRune(text, '\b'):
		return errors.New(`holds a backspace, which is what \b means in double quotes; write it in single quotes`)
	}
	s.patterns = append(s.patterns, pattern)
	return nil
}

// Apply blanks what the masks cover in valid JSON, and counts the places.
func (s *Set) Apply(body []byte) (masked []byte, places int) {
	if s == nil {
		return body, 0
	}
	return s.walk(body, func(_, _, _ string) {})
}

// walk is Apply, and tells note of each text that it blanks, with what surrounds it.
func (s *Set) walk(body []byte, note func(before, text, after string)) (masked []byte, places int) {
	w := walker{patterns: s.patterns, note: note, out: make([]byte, 0, len(body))}
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		// The recorder puts in the model's id afterwards, so a date in it is no match.
		if key.Str != "model" {
			w.member(key, value, s.paths)
		}
		return true
	})
	if w.places == 0 {
		return body, 0
	}
	w.out[0] = '{'
	return append(w.out, '}'), w.places
}

type walker struct {
	patterns []*regexp.Regexp
	note     func(before, text, after string)
	out      []byte
	places   int
}

// member writes a comma and then one member of an object, or item of a list.
func (w *walker) member(key, value gjson.Result, paths []path) {
	name := key.Str
	if w.out = append(w.out, ','); key.Type == gjson.String {
		w.out = append(append(w.out, key.Raw...), ':')
	} else if len(paths) > 0 {
		name = strconv.Itoa(int(key.Num))
	}
	switch paths = descend(paths, name); {
	case slices.ContainsFunc(paths, func(p path) bool { return len(p) == 0 }):
		w.out = canon.AppendString(w.out, blank)
		w.places++
		w.note(name+": ", value.String(), "")
	case value.Type == gjson.String && len(w.patterns) > 0:
		w.out = canon.AppendString(w.out, w.cover(value.Str))
	case value.Type == gjson.JSON && len(paths)+len(w.patterns) > 0:
		w.container(value, paths)
	default:
		w.out = append(w.out, value.Raw...)
	}
}

func (w *walker) container(value gjson.Result, paths []path) {
	start := len(w.out)
	value.ForEach(func(key, item gjson.Result) bool {
		w.member(key, item, paths)
		return true
	})
	if len(w.out) == start {
		w.out = append(w.out, value.Raw...)
		return
	}
	w.out[start] = value.Raw[0]
	w.out = append(w.out, value.Raw[len(value.Raw)-1])
}

// cover matches every pattern against the original text, so their order does not matter.
func (w *walker) cover(text string) string {
	var spans [][]int
	for _, pattern := range w.patterns {
		spans = append(spans, pattern.FindAllStringIndex(text, -1)...)
	}
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, slices.Compare)
	var out strings.Builder
	end := 0
	for _, span := range spans {
		if span[0] == span[1] {
			continue
		}
		if span[0] >= end {
			out.WriteString(text[end:span[0]] + blank)
			w.places++
			w.note(text[:span[0]], text[span[0]:span[1]], text[span[1]:])
		}
		end = max(end, span[1])
	}
	return out.String() + text[end:]
}
