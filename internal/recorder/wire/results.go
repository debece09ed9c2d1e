package wire

import "github.com/tidwall/gjson"

// resultDepth is how far into a list of messages a result can lie.
const resultDepth = 5

// RewriteResults copies a request with each object that holds a tool's result as change returns it.
// They come in the order of the request's Traffic, each with the names of its ResultFields.
func (e *Endpoint) RewriteResults(body []byte, change func(object gjson.Result, fields []string) string) []byte {
	var walk func(key string, value gjson.Result, depth int) string
	walk = func(key string, value gjson.Result, depth int) string {
		if value.Type != gjson.JSON || depth == 0 {
			return value.Raw
		}
		if fields := e.ResultFields(key, value); fields != nil {
			return change(value, fields)
		}
		return Rewrite(value, func(name string, member gjson.Result) string { return walk(name, member, depth-1) })
	}
	return []byte(Rewrite(gjson.ParseBytes(body), func(key string, value gjson.Result) string {
		if key != e.List {
			return value.Raw
		}
		return walk(key, value, resultDepth)
	}))
}

// Replacing copies an object with some fields left out, and others set.
func Replacing(object gjson.Result, without []string, with Object) string {
	for _, field := range without {
		object = gjson.Parse(With(object, field, ""))
	}
	for field, value := range gjson.ParseBytes(PlainJSON(with)).ForEach {
		object = gjson.Parse(With(object, field.Str, value.Raw))
	}
	return object.Raw
}
