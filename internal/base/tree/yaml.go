package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
)

// These bound what aliases may add to a document.
const (
	maxAliasedNodes = 1_000_000
	maxAliasedText  = textfile.MaxYAML
)

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	bareDot    = regexp.MustCompile(`^(-?)(\.\d+)$`)
)

// ReadYAML reads a file that holds one YAML document. It returns nil when the
// file cannot be understood at all, and a Null node when it is empty.
func ReadYAML(path string, problems *problem.List) *Node {
	text, err := textfile.Read(path, textfile.MaxYAML)
	var unreadable problem.Problem
	if errors.As(err, &unreadable) {
		problems.Add(unreadable)
		return nil
	}
	return ParseYAML(text, path, problems)
}

// ParseYAML is ReadYAML for text in memory.
func ParseYAML(text []byte, file string, problems *problem.List) *Node {
	root := &Node{File: file, Line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root
		}
		if err != nil {
			problems.Add(syntaxProblem(text, file, err))
			return nil
		}
		c := converter{file: file, problems: problems}
		node := c.convert(document.Content[0], false)
		switch {
		case c.pastLimit != nil:
			problems.Add(*c.pastLimit)
			return nil
		case node.Is(Null):
		case !root.Is(Null):
			problems.Add(node.Problem("keep one document in a file", "a second YAML document starts here"))
		default:
			root = node
		}
	}
}

type converter struct {
	file     string
	problems *problem.List
	open     map[*yaml.Node]bool

	depth, aliasedNodes, aliasedText int
	// pastLimit, once set, ends the conversion.
	pastLimit *problem.Problem
}

// admit counts a node against the limits.
func (c *converter) admit(source *yaml.Node, n *Node, inAlias bool) bool {
	if inAlias {
		c.aliasedNodes++
		c.aliasedText += len(source.Value)
	}
	if inAlias && source.Kind == yaml.MappingNode {
		for i := 0; i < len(source.Content); i += 2 {
			c.aliasedText += len(source.Content[i].Value)
		}
	}
	const repeatLess = "repeat less, or move the data to a case table"
	switch {
	case c.pastLimit != nil:
	case c.depth > MaxDepth:
		c.pastLimit = new(n.Problem("simplify it", "%v", ErrTooDeep))
	case c.aliasedNodes > maxAliasedNodes:
		c.pastLimit = new(n.Problem(repeatLess, "aliases expand to more than the limit of %d values", maxAliasedNodes))
	case c.aliasedText > maxAliasedText:
		c.pastLimit = new(n.Problem(repeatLess, "aliases expand to more than the limit of %d MiB of text", maxAliasedText>>20))
	}
	return c.pastLimit == nil
}

func (c *converter) convert(source *yaml.Node, inAlias bool) *Node {
	n := &Node{File: c.file, Line: source.Line}
	if !c.admit(source, n, inAlias) {
		return n
	}
	c.depth++
	defer func() { c.depth-- }()
	switch source.Kind {
	case yaml.AliasNode:
		return c.alias(source, n)
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range source.Content {
			n.Items = append(n.Items, c.convert(item, inAlias))
		}
	case yaml.MappingNode:
		return c.mapping(source, n, inAlias)
	default:
		n.Kind, n.Text = scalar(source)
	}
	return n
}

func (c *converter) alias(source *yaml.Node, n *Node) *Node {
	if c.open[source] {
		c.problems.Add(n.Problem("remove it", "the alias *%s contains itself", source.Value))
		return n
	}
	if c.open == nil {
		c.open = map[*yaml.Node]bool{}
	}
	c.open[source] = true
	defer delete(c.open, source)
	return c.convert(source.Alias, true)
}

func (c *converter) mapping(source *yaml.Node, n *Node, inAlias bool) *Node {
	n.Kind = Map
	lines := map[string]int{}
	var merged []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key, value := source.Content[i], c.convert(source.Content[i+1], inAlias)
		if c.pastLimit != nil {
			return n
		}
		value.Line = key.Line
		switch first, doubled := lines[key.Value]; {
		case key.Tag == "!!merge":
			merged = append(merged, value.Elements()...)
		case key.Kind != yaml.ScalarNode:
			c.problems.Add(value.Problem(`put quotes around text that starts with a brace, as in "{{name}}"`, "YAML reads this as a map, not as text"))
			return n.NewText("?")
		case doubled:
			c.problems.Add(value.Problem("keep one of them", "the key %q is also on line %d", key.Value, first))
		default:
			lines[key.Value] = key.Line
			n.Keys, n.Items = append(n.Keys, key.Value), append(n.Items, value)
		}
	}
	for _, base := range merged {
		if !base.Is(Map) {
			c.problems.Add(base.Problem("give it the alias of a map", "<< merges maps only"))
		}
		for key, value := range base.Pairs {
			if _, own := lines[key]; !own {
				lines[key] = value.Line
				n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
			}
		}
	}
	return n
}

// scalar keeps what YAML would rewrite, such as 007 or a date, as text.
func scalar(source *yaml.Node) (Kind, string) {
	switch source.Tag {
	case "!!null":
		return Null, source.Value
	case "!!bool":
		return Literal, strings.ToLower(source.Value)
	case "!!int", "!!float":
		if jsonNumber.MatchString(source.Value) {
			return Literal, source.Value
		}
		if match := bareDot.FindStringSubmatch(source.Value); match != nil {
			return Literal, fmt.Sprintf("%s0%s", match[1], match[2])
		}
	}
	return Text, source.Value
}

// Retype returns a Text node as a Literal if it spells a number or a boolean.
func Retype(n *Node) *Node {
	if n.Text == "true" || n.Text == "false" || jsonNumber.MatchString(n.Text) {
		return &Node{Kind: Literal, Text: n.Text, File: n.File, Line: n.Line}
	}
	return n
}
