package wire

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Traffic is what a request says of tools. Unlike a Prompt, it can be read from any request.
type Traffic struct {
	// Offered names the tools that the model may ask for.
	Offered []string
	Results []SentResult
}

// A SentResult is what a model is told of a tool's use. An API gives it an ID, a Name or both.
type SentResult struct {
	ID, Name, Text string
	Failed         bool
	// IsNew says that the model has not spoken since.
	IsNew bool
}

// ModelSpoke marks the results so far as old.
func (t *Traffic) ModelSpoke() {
	for i := len(t.Results) - 1; i >= 0 && t.Results[i].IsNew; i-- {
		t.Results[i].IsNew = false
	}
}

// Add appends a result whose content is a text, a list of parts, or any other JSON.
func (t *Traffic) Add(id, name string, content gjson.Result, failed bool) {
	t.Results = append(t.Results, SentResult{ID: id, Name: name, Text: contentText(content), Failed: failed, IsNew: true})
}

func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, part := range content.Array() {
		switch {
		case part.Get("text").Exists():
			texts = append(texts, part.Get("text").Str)
		case part.Get("json").Exists():
			texts = append(texts, part.Get("json").Raw)
		case part.Get("type").Exists():
			texts = append(texts, "["+part.Get("type").Str+"]")
		case part.Get("image").Exists():
			texts = append(texts, "[image]")
		default:
			texts = append(texts, part.Raw)
		}
	}
	return strings.Join(texts, "\n")
}
