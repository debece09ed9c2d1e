// Package texts finds the places in a scenario where `{file: PATH}` may stand for a text.
package texts

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
)

// Site is the sort of text that a place holds.
type Site int

// A System is a text only to the chat mind: any other gives its config a meaning of its own.
const (
	Script Site = iota
	Personality
	System
)

// Change returns what is to stand in a place.
type Change func(site Site, written *tree.Node) *tree.Node

// FileOf returns the path in `{file: PATH}`, and nil for any other value.
func FileOf(written *tree.Node) *tree.Node {
	if path := written.Get("file"); path.IsScalar() && len(written.Keys) == 1 {
		return path
	}
	return nil
}

// Files lists the paths that a scenario names for texts.
func Files(root *tree.Node) (paths []*tree.Node) {
	Rewrite(root, func(_ Site, written *tree.Node) *tree.Node {
		if path := FileOf(written); path != nil {
			paths = append(paths, path)
		}
		return written
	})
	return paths
}

// Images lists what a scenario's stimuli give as images.
func Images(root *tree.Node) (images []*tree.Node) {
	for _, stimulus := range slices.Concat(root.Get("stimuli").Elements(), root.Get("setup").Get("stimuli").Elements()) {
		stimulus.Get("say").Get("image").MapText(func(image *tree.Node) *tree.Node {
			images = append(images, image)
			return image
		})
	}
	return images
}

// Rewrite returns a copy of a scenario in which change has seen each text.
func Rewrite(root *tree.Node, change Change) *tree.Node {
	root = at(root, "stimuli", each(change.stimulus))
	root = at(root, "setup.stimuli", each(change.stimulus))
	root = at(root, "expect", each(change.expectation))
	root = change.setting("", root)
	for name, variant := range root.Get("variants").Pairs {
		root = root.With("variants", root.Get("variants").With(name, change.setting("", variant)))
	}
	for path, values := range root.Get("matrix").Pairs {
		changed := each(func(value *tree.Node) *tree.Node { return change.setting(path, value) })(values)
		root = root.With("matrix", root.Get("matrix").With(path, changed))
	}
	return root
}

// setting takes the value at a dotted path among a variant's settings, or with none all of them.
func (c Change) setting(path string, value *tree.Node) *tree.Node {
	switch path {
	case "":
		value = at(value, "personality", c.within(Personality, "description"))
		return at(value, "config.system", c.within(System, ""))
	case "config":
		return at(value, "system", c.within(System, ""))
	case "config.system":
		return c(System, value)
	case "personality", "personality.description":
		return c.within(Personality, "description")(value)
	}
	return value
}

func (c Change) stimulus(written *tree.Node) *tree.Node {
	written = at(written, "say", c.within(Script, "text"))
	written = at(written, "observe", c.within(Script, ""))
	written = at(written, "history", c.within(Script, "messages"))
	written = at(written, "converse.system", c.within(Script, ""))
	return at(written, "expect", each(c.expectation))
}

func (c Change) expectation(written *tree.Node) *tree.Node {
	written = at(written, "judge", c.within(Script, "rubric"))
	written = at(written, "any", each(c.expectation))
	return at(written, "not", each(c.expectation))
}

type edit = func(*tree.Node) *tree.Node

// within changes a text that stands alone, or under a key beside its options.
func (c Change) within(site Site, key string) edit {
	return func(written *tree.Node) *tree.Node {
		if text := written.Get(key); text != nil && key != "" {
			return written.With(key, c(site, text))
		}
		return c(site, written)
	}
}

func at(parent *tree.Node, path string, change edit) *tree.Node {
	key, rest, isDeeper := strings.Cut(path, ".")
	switch value := parent.Get(key); {
	case value == nil:
		return parent
	case isDeeper:
		return parent.With(key, at(value, rest, change))
	default:
		return parent.With(key, change(value))
	}
}

// each changes the items of a list, or the lone value that stands for a list of one.
func each(change edit) edit {
	return func(list *tree.Node) *tree.Node {
		if !list.Is(tree.List) {
			return change(list)
		}
		changed := *list
		changed.Items = make([]*tree.Node, len(list.Items))
		for i, item := range list.Items {
			changed.Items[i] = change(item)
		}
		return &changed
	}
}
