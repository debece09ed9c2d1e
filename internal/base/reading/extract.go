package reading

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// An Extractor finds the part of a reply that holds its answer, or returns "".
type Extractor struct {
	// Sought says what it looks for.
	Sought string
	From   func(reply string) string
}

var extractors = map[string]Extractor{
	"json":      {"JSON", lastJSON},
	"boxed":     {`\boxed{…}`, lastBoxed},
	"last_line": {"line", lastLine},
}

// NewExtractor takes json, boxed, last_line, or a pattern with a group.
func NewExtractor(how string) (Extractor, error) {
	if named, ok := extractors[strings.ToLower(how)]; ok {
		return named, nil
	}
	pattern, err := regexp.Compile(how)
	if err != nil {
		return Extractor{}, fmt.Errorf("is not a regular expression (%w)", err)
	}
	if pattern.NumSubexp() == 0 {
		return Extractor{}, fmt.Errorf("is %.60q, which has no group in brackets", how)
	}
	from := func(reply string) string {
		if found := lastGroup(pattern, reply); found != "" {
			return found
		}
		return lastGroup(pattern, Plain(reply))
	}
	return Extractor{"match of " + how, from}, nil
}

// lastGroup returns the first group that took part in the last match.
func lastGroup(pattern *regexp.Regexp, text string) (found string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		if match[0] == "" {
			continue
		}
		found = ""
		for i := 1; i < len(match) && found == ""; i++ {
			found = match[i]
		}
	}
	return found
}

func lastLine(text string) (last string) {
	for line := range strings.Lines(text) {
		if !IsBlank(line) {
			last = line
		}
	}
	return strings.TrimSpace(last)
}

func lastBoxed(text string) string {
	start := max(strings.LastIndex(text, `\boxed`), strings.LastIndex(text, `\fbox`))
	if start < 0 {
		return ""
	}
	inside, _ := braced(strings.TrimLeft(text[start+1:], "bdefox "))
	for _, command := range []string{`\text`, `\textbf`, `\mathrm`, `\mathbf`} {
		if argument, ok := strings.CutPrefix(inside, command+"{"); ok {
			if words, rest := braced("{" + argument); rest == "" {
				return words
			}
		}
	}
	return inside
}

// braced cuts off the balanced braces that start a text, and returns what they hold.
func braced(text string) (inside, rest string) {
	if !strings.HasPrefix(text, "{") {
		return "", text
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			return strings.TrimSpace(text[1:i]), text[i+1:]
		}
	}
	return "", text
}

// IsJSON is safe at any depth of nesting.
func IsJSON(text string) bool { return json.Valid([]byte(text)) }

// lastJSON prefers the whole reply, then a fenced block, then a value among the words.
func lastJSON(text string) string {
	if IsJSON(text) {
		return strings.TrimSpace(text)
	}
	if block := lastFencedJSON(text); block != "" {
		return block
	}
	return lastEmbeddedJSON(text)
}

func lastFencedJSON(text string) (last string) {
	for i, block := range strings.Split(text, "```") {
		if len(block) >= len("json") && strings.EqualFold(block[:len("json")], "json") {
			block = block[len("json"):]
		}
		if i%2 == 1 && IsJSON(block) {
			last = strings.TrimSpace(block)
		}
	}
	return last
}

// lastEmbeddedJSON lets no plain list replace a value that has fields, since [1] may be a citation.
func lastEmbeddedJSON(text string) (last string) {
	hasFields := false
	for {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			return last
		}
		text = text[start:]
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(text)).Decode(&value)
		// Going on from the mistake keeps this linear, and grades no fragment of a value that was cut off.
		if mistake, ok := errors.AsType[*json.SyntaxError](err); ok {
			text = text[max(mistake.Offset-1, 1):]
			continue
		}
		if err != nil {
			return last
		}
		found := text[:len(value)]
		text = text[len(value):]
		if strings.Contains(found, "{") {
			last = found
			hasFields = true
		} else if !hasFields {
			last = found
		}
	}
}
