package mask

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// path is what is left of a JSON path below some value.
type path []segment

type segment struct {
	name string
	// any stands for every key or index, and deep for any depth.
	any, deep bool
}

var segmentSyntax = regexp.MustCompile(`^(?:(\.\.?)(\*|[^.\[\]*\s]+)|\[(\*|\d+|'[^']*'|"[^"]*")\])`)

func parsePath(text string) (path, error) {
	var p path
	for rest := text[1:]; rest != ""; {
		match := segmentSyntax.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("is not a JSON path from `%s` on; write one such as $.metadata.id, $.messages[*].name or $..id", rest)
		}
		name := match[2] + match[3]
		s := segment{name: name, any: name == "*", deep: match[1] == ".."}
		if strings.ContainsAny(match[3], `'"`) {
			s.name = name[1 : len(name)-1]
		}
		p, rest = append(p, s), rest[len(match[0]):]
	}
	if len(p) == 1 && (p[0].any || p[0].name == "model" && !p[0].deep) {
		return nil, errors.New("would give one model's or request's answers to another; name only the field that varies")
	}
	return p, nil
}

// descend returns what is left of each path inside the member called name.
func descend(paths []path, name string) (inside []path) {
	for _, p := range paths {
		if p[0].any || p[0].name == name {
			inside = append(inside, p[1:])
		}
		if p[0].deep {
			inside = append(inside, p)
		}
	}
	return inside
}
