// Package tree holds YAML and JSON values with what ordinary decoding loses:
// the order of keys, scalars as they were written, and the line of each.
package tree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
)

// Kind is the sort of value that a Node holds.
type Kind uint8

// A Literal is a number or a boolean, whose text is valid JSON as it stands.
const (
	Null Kind = iota
	Text
	Literal
	Map
	List
)

// Node is one value. Nodes are never changed once built, so trees share them.
// A nil Node reads as null.
type Node struct {
	Kind  Kind
	Text  string
	Keys  []string // of a Map, parallel to Items
	Items []*Node
	File  string
	Line  int // of its key, for a value in a map
	// Source is the path, as it was written, of the file that a text was read from.
	Source string
}

// Is reports whether the node is of the given kind.
func (n *Node) Is(kind Kind) bool {
	if n == nil {
		return kind == Null
	}
	return n.Kind == kind
}

// IsScalar reports whether the node is text, a number or a boolean.
func (n *Node) IsScalar() bool { return n.Is(Text) || n.Is(Literal) }

// Get returns a map's value for key, or nil.
func (n *Node) Get(key string) *Node {
	if n.Is(Map) {
		if i := slices.Index(n.Keys, key); i >= 0 {
			return n.Items[i]
		}
	}
	return nil
}

// Pairs iterates over a map in written order, and over nothing for other kinds.
func (n *Node) Pairs(yield func(string, *Node) bool) {
	if !n.Is(Map) {
		return
	}
	for i, key := range n.Keys {
		if !yield(key, n.Items[i]) {
			return
		}
	}
}

// Elements returns a list's items. A lone value is a list of one, and null of none.
func (n *Node) Elements() []*Node {
	switch {
	case n.Is(Null):
		return nil
	case n.Is(List):
		return n.Items
	default:
		return []*Node{n}
	}
}

// With returns a copy of a map (or of null) in which key has the given value.
func (n *Node) With(key string, value *Node) *Node {
	out := &Node{Kind: Map, File: value.File, Line: value.Line}
	if n.Is(Map) {
		out = &Node{Kind: Map, Keys: slices.Clone(n.Keys), Items: slices.Clone(n.Items), File: n.File, Line: n.Line}
	}
	if i := slices.Index(out.Keys, key); i >= 0 {
		out.Items[i] = value
	} else {
		out.Keys, out.Items = append(out.Keys, key), append(out.Items, value)
	}
	return out
}

// Merge lays override over base: maps merge key by key, and all else replaces.
func Merge(base, override *Node) *Node {
	if override == nil {
		return base
	}
	if !base.Is(Map) || !override.Is(Map) {
		return override
	}
	for key, value := range override.Pairs {
		base = base.With(key, Merge(base.Get(key), value))
	}
	return base
}

// Nearest follows a dotted path as far as it exists.
func (n *Node) Nearest(path string) *Node {
	for segment := range strings.SplitSeq(path, ".") {
		next := n.Get(segment)
		if i, err := strconv.Atoi(segment); err == nil && n.Is(List) && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// MapText returns a copy in which change has replaced each Text node.
func (n *Node) MapText(change func(*Node) *Node) *Node {
	switch {
	case n.Is(Text):
		return change(n)
	case n.Is(Map), n.Is(List):
		out := *n
		out.Items = make([]*Node, len(n.Items))
		for i, item := range n.Items {
			out.Items[i] = item.MapText(change)
		}
		return &out
	default:
		return n
	}
}

// NewText returns a Text node that stands at n's place.
func (n *Node) NewText(text string) *Node {
	return &Node{Kind: Text, Text: text, File: n.File, Line: n.Line}
}

// Problem describes a mistake at the node's place.
func (n *Node) Problem(mend, format string, args ...any) problem.Problem {
	return problem.Problem{File: n.File, Line: n.Line, What: fmt.Sprintf(format, args...), Mend: mend}
}

// JSON encodes the node, keys in written order. An absent node gives nil.
func (n *Node) JSON() []byte {
	if n == nil {
		return nil
	}
	return n.appendJSON(nil)
}

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case Text:
		return canon.AppendString(out, n.Text)
	case Literal:
		return append(out, n.Text...)
	case Map, List:
		brackets := "[]"
		if n.Kind == Map {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			if n.Kind == Map {
				out = append(canon.AppendString(out, n.Keys[i]), ':')
			}
			out = item.appendJSON(out)
		}
		return append(out, brackets[1])
	default:
		return append(out, "null"...)
	}
}

// FromJSON builds a tree from valid JSON, with every node at the given place.
func FromJSON(data []byte, file string, line int) *Node {
	return fromResult(gjson.ParseBytes(data), file, line)
}

func fromResult(value gjson.Result, file string, line int) *Node {
	n := &Node{File: file, Line: line}
	switch value.Type {
	case gjson.Null:
	case gjson.String:
		n.Kind, n.Text = Text, value.Str
	case gjson.JSON:
		n.Kind = List
		if value.IsObject() {
			n.Kind = Map
		}
		value.ForEach(func(key, item gjson.Result) bool {
			if n.Kind == Map {
				n.Keys = append(n.Keys, key.Str)
			}
			n.Items = append(n.Items, fromResult(item, file, line))
			return true
		})
	default:
		n.Kind, n.Text = Literal, value.Raw
	}
	return n
}
