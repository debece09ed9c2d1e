package scenarios

import (
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/variants"
)

func keysOf[T any]() (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestSchemaHasTheKeysThatTheLoaderReads(t *testing.T) {
	for path, want := range map[string][]string{
		"properties":                   keysOf[document](),
		"properties.limits.properties": keysOf[Limits](),
		"properties.variants.additionalProperties.properties": variants.Keys(),
		"definitions.model.anyOf.1.properties":                keysOf[provider.Model](),
	} {
		if got := slices.Sorted(maps.Keys(gjson.Get(schema, path).Map())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s has %v, and the loader reads %v", path, got, want)
		}
	}
	for path, want := range map[string][]string{"definitions.stimuli.items": stimulusKinds, "definitions.expectation": expectationKinds} {
		for _, kind := range want {
			if !gjson.Get(schema, path+".properties."+kind).Exists() || !strings.Contains(gjson.Get(schema, path+".oneOf").Raw, `"`+kind+`"`) {
				t.Errorf("%s lacks %s", path, kind)
			}
		}
	}
}

func TestSchemaAcceptsTheExamplesAndRefusesATypo(t *testing.T) {
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", parsed); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("scenario.json")
	validate := func(root *tree.Node) error {
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(root.JSON()))
		return compiled.Validate(value)
	}
	checked := 0
	_ = filepath.WalkDir("examples", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".yaml") {
			if root := tree.ReadYAML(path, new(problem.List)); root.Get("stimuli") != nil {
				checked++
				if err := validate(root); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
		return nil
	})
	if checked == 0 || validate(tree.ParseYAML([]byte("stimuli: [{sya: hi}]"), "", new(problem.List))) == nil {
		t.Errorf("checked %d examples, and a typo must be refused", checked)
	}
}
