package variants

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
)

// maxLabel is the longest value that a variant's name spells out.
const maxLabel = 32

type axis struct {
	path, name string
	segments   []string
	values     []*tree.Node
	labels     []string
}

func cross(all []Variant, a axis) []Variant {
	numbered := slices.ContainsFunc(a.labels, func(label string) bool { return len(label) > maxLabel || strings.Contains(label, "\n") })
	var product []Variant
	for _, v := range all {
		for i, value := range a.values {
			for _, segment := range slices.Backward(a.segments) {
				value = (*tree.Node)(nil).With(segment, value)
			}
			axes := map[string]string{a.path: a.labels[i]}
			maps.Copy(axes, v.Axes)
			name := a.name + "=" + a.labels[i]
			if numbered {
				name = a.name + "#" + strconv.Itoa(i+1)
			}
			if v.Name != "" {
				name = v.Name + "/" + name
			}
			product = append(product, Variant{Name: name, Axes: axes, Overrides: tree.Merge(v.Overrides, value)})
		}
	}
	return product
}

func valueLabels(values *tree.Node) (labels []string) {
	for _, value := range values.Elements() {
		// A file's path names a variant, so that editing the file renames none.
		value = value.MapText(func(text *tree.Node) *tree.Node { return text.NewText(cmp.Or(text.Source, text.Text)) })
		label := value.Text
		if !value.IsScalar() {
			label = strings.ReplaceAll(string(value.JSON()), `"`, "")
		}
		labels = append(labels, label)
	}
	return labels
}

// axisName is a path's last segment, unless another path ends alike.
func axisName(path string, paths []string) string {
	last := path[strings.LastIndex(path, ".")+1:]
	if slices.ContainsFunc(paths, func(other string) bool { return other != path && strings.HasSuffix("."+other, "."+last) }) {
		return path
	}
	return last
}

// split cuts a path at its dots, but keeps whole a key of base that has dots
// of its own, such as the model qwen2.5.
func split(base *tree.Node, path string) (segments []string) {
	for rest := strings.Split(path, "."); len(rest) > 0; {
		n := len(rest)
		for n > 1 && base.Get(strings.Join(rest[:n], ".")) == nil {
			n--
		}
		segment := strings.Join(rest[:n], ".")
		segments, rest, base = append(segments, segment), rest[n:], base.Get(segment)
	}
	return segments
}
