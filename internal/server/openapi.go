package server

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type object = map[string]any

var pathParam = regexp.MustCompile(`\{(\w+)\}`)

func (s *Server) openAPI(*http.Request) (object, error) {
	paths := map[string]object{}
	for _, op := range s.routes() {
		if paths[apiPrefix+op.path] == nil {
			paths[apiPrefix+op.path] = object{}
		}
		paths[apiPrefix+op.path][strings.ToLower(op.method)] = op.describe()
	}
	return object{
		"openapi": "3.1.0", "info": object{"title": "forklab", "version": "1"}, "paths": paths, "security": []object{{"token": []string{}}},
		"components": object{"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}, nil
}

func (op route) describe() object {
	content := func(media string, t reflect.Type) object { return object{media: object{"schema": schemaOf(t, nil)}} }
	parameters := []object{}
	for _, match := range pathParam.FindAllStringSubmatch(op.path, -1) {
		parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for _, name := range op.params {
		schema := object{"type": "string"}
		if bounds, isNumber := ranges[name]; isNumber {
			schema = object{"type": "integer", "minimum": bounds[0], "maximum": bounds[1]}
		}
		parameters = append(parameters, object{"name": name, "in": "query", "schema": schema})
	}
	description := object{"summary": op.summary, "parameters": parameters, "responses": object{
		strconv.Itoa(op.status): object{"description": http.StatusText(op.status), "content": content(op.mediaType(), op.out)},
		"default":               object{"description": "What is wrong, and what to do", "content": content("application/json", reflect.TypeFor[failure]())},
	}}
	if op.in != nil {
		description["requestBody"] = object{"content": content("application/json", op.in)}
	}
	return description
}

// schemaOf describes what encoding/json makes of a type. outer are the structs that it is inside of.
func schemaOf(t reflect.Type, outer []reflect.Type) object {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t.Implements(reflect.TypeFor[json.Marshaler]()), t == reflect.TypeFor[download](), t == reflect.TypeFor[upload](), slices.Contains(outer, t):
		return object{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return object{"anyOf": []object{schemaOf(t.Elem(), outer), {"type": "null"}}}
	case reflect.Slice, reflect.Array:
		return object{"type": []string{"array", "null"}, "items": schemaOf(t.Elem(), outer)}
	case reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem(), outer)}
	case reflect.Struct:
		properties, required := fieldsOf(t, append(outer, t))
		return object{"type": "object", "properties": properties, "required": required}
	case reflect.Interface:
		return object{}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}
	default:
		return object{"type": "integer"}
	}
}

func fieldsOf(t reflect.Type, outer []reflect.Type) (properties object, required []string) {
	properties, own := object{}, object{}
	required = []string{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			inner, needed := fieldsOf(field.Type, outer)
			maps.Copy(properties, inner)
			required = append(required, needed...)
		case field.IsExported() && name != "-":
			name = cmp.Or(name, field.Name)
			if own[name] = schemaOf(field.Type, outer); options == "string" {
				own[name] = object{"type": "string"}
			}
			if !strings.Contains(options, "omit") {
				required = append(required, name)
			}
		}
	}
	maps.Copy(properties, own)
	slices.Sort(required)
	return properties, slices.Compact(required)
}
