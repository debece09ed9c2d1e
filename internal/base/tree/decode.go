package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
)

// Decode fills target from n and notes every mistake, naming keys from path down.
//
// Struct fields take their keys from json tags, and unknown keys are mistakes.
// A `min`, `max` or `oneof` tag bounds a value. Null leaves a default in place.
// A *Node or json.RawMessage field takes any value.
func Decode(n *Node, path string, target any, problems *problem.List) {
	decoder{problems}.value(n, path, reflect.ValueOf(target).Elem(), "")
}

// DecodeJSON is Decode for valid JSON. Its problems have a Path but no line.
func DecodeJSON(data []byte, path string, target any) problem.List {
	var problems problem.List
	Decode(FromJSON(data, "", 0), path, target, &problems)
	return problems
}

// CheckKeys notes each key of a map that is not known.
func CheckKeys(n *Node, path string, known []string, problems *problem.List) {
	for key, value := range n.Pairs {
		if !slices.Contains(known, key) {
			p := value.Problem(problem.Choose(key, known), "unknown key %q", key)
			if p.Path = join(path, key); path != "" {
				p.What += " in " + path
			}
			problems.Add(p)
		}
	}
}

type decoder struct{ problems *problem.List }

func (d decoder) wrong(n *Node, path, want string) {
	found := map[Kind]string{Map: "a map", List: "a list"}[n.Kind]
	if found == "" {
		found = fmt.Sprintf("%.60q", n.Text)
	}
	p := n.Problem("write "+want, "%s cannot be %s", path, found)
	p.Path = path
	d.problems.Add(p)
}

func (d decoder) value(n *Node, path string, target reflect.Value, tag reflect.StructTag) {
	if n.Is(Null) {
		return
	}
	switch pointer := target.Addr().Interface().(type) {
	case **Node:
		*pointer = n
		return
	case *json.RawMessage:
		*pointer = n.JSON()
		return
	case *time.Duration:
		duration, err := ParseDuration(n.Text)
		if *pointer = duration; err != nil {
			d.wrong(n, path, "a length of time such as 90s, 10m, 2h or 3d")
		}
		return
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.value(n, path, target.Elem(), tag)
	case reflect.Struct:
		d.structure(n, path, target)
	case reflect.Map:
		d.mapping(n, path, target)
	case reflect.Slice:
		items := n.Elements()
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			d.value(item, join(path, strconv.Itoa(i)), target.Index(i), tag)
		}
	case reflect.String:
		d.text(n, path, target, tag)
	case reflect.Bool:
		truth, ok := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(n.Text)]
		if target.SetBool(truth); !ok {
			d.wrong(n, path, "true or false")
		}
	default:
		d.number(n, path, target, tag)
	}
}

func (d decoder) text(n *Node, path string, target reflect.Value, tag reflect.StructTag) {
	choices := strings.Fields(tag.Get("oneof"))
	switch {
	case !n.IsScalar():
		d.wrong(n, path, "text, in quotes if it holds a colon or starts with a bracket")
	case len(choices) == 0:
		target.SetString(n.Text)
	case slices.Contains(choices, strings.ToLower(n.Text)):
		target.SetString(strings.ToLower(n.Text))
	default:
		d.wrong(n, path, "one of "+strings.Join(choices, ", "))
	}
}

func (d decoder) number(n *Node, path string, target reflect.Value, tag reflect.StructTag) {
	want := "a number"
	number, err := strconv.ParseFloat(n.Text, 64)
	var whole int64
	if target.CanInt() {
		want = "a whole number"
		whole, err = strconv.ParseInt(n.Text, 10, 64)
	}
	valid := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	if low, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil {
		valid, want = valid && number >= low, want+" from "+tag.Get("min")
	}
	if high, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil {
		valid, want = valid && number <= high, want+" up to "+tag.Get("max")
	}
	switch {
	case !valid:
		d.wrong(n, path, want)
	case target.CanInt():
		target.SetInt(whole)
	default:
		target.SetFloat(number)
	}
}

func (d decoder) mapping(n *Node, path string, target reflect.Value) {
	if !n.Is(Map) {
		d.wrong(n, path, "a map of names to values")
		return
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for key, item := range n.Pairs {
		value := reflect.New(target.Type().Elem()).Elem()
		d.value(item, join(path, key), value, "")
		target.SetMapIndex(reflect.ValueOf(key).Convert(target.Type().Key()), value)
	}
}

func (d decoder) structure(n *Node, path string, target reflect.Value) {
	var known []string
	for _, field := range reflect.VisibleFields(target.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		known = append(known, key)
		d.value(n.Get(key), join(path, key), target.FieldByIndex(field.Index), field.Tag)
	}
	if !n.Is(Map) {
		d.wrong(n, path, "a map with keys from "+strings.Join(known, ", "))
	}
	CheckKeys(n, path, known, d.problems)
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)

// ParseDuration reads Go's durations, with days (d) too. None is negative.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.ParseFloat(match[1], 64)
		text = strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + match[2]
	}
	duration, err := time.ParseDuration(text)
	if err == nil && duration < 0 {
		return 0, errors.New("a length of time cannot be negative")
	}
	return duration, err
}
