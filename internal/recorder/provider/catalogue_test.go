package provider

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

func TestOnlyAVendorsOwnModelGetsItsListPrice(t *testing.T) {
	for declared, want := range map[string]string{
		"anthropic/claude-sonnet-4-6":                           `{"input":3,"output":15,"cache_read":0.3,"cache_write":3.75,"source":"catwalk`,
		"openai/gpt-4.1-mini":                                   `{"input":0.4,"output":1.6,"cache_read":0.1,"source":"catwalk`,
		"openai/gpt-5.4":                                        `{"input":2.5,"output":15,"cache_read":0.25,"source":"catwalk`,
		"{model: gpt-4o, params: {max_tokens: 9}}":              `{"input":2.5,"output":10,"cache_read":1.25,"source":"catwalk`,
		"{model: gpt-4o, price: {input: 1, output: 2}}":         `{"input":1,"output":2}`,
		"{model: gpt-4o, base_url: 'http://127.0.0.1:8080/v1'}": "null",
		"openai/gpt-4o-of-my-own":                               "null",
		"openai/claude-sonnet-4-6":                              "null",
	} {
		var problems problem.List
		models := Parse(Normalise(tree.ParseYAML([]byte("m: "+declared), "models", &problems), &problems), &problems)
		got, _ := json.Marshal(models["m"].Price)
		if problems != nil || !strings.HasPrefix(string(got), want) {
			t.Errorf("%s has the price %s, want %s (%v)", declared, got, want, problems)
		}
	}
}
