package provider

import (
	"slices"
	"testing"
)

func TestURLIsWhatTheFirstReleaseGave(t *testing.T) {
	t.Setenv("HOST", "example.com")
	for api, want := range map[string]string{"openai": "https://example.com/x/messages", "anthropic": "https://example.com/x/v1/messages"} {
		model := &Model{API: api, BaseURL: "https://${HOST}/x/"}
		if got, err := model.URL("/messages"); got != want || err != nil || !slices.Equal(model.URLVariables(), []string{"HOST"}) {
			t.Errorf("%s: %s, %v, %v", api, got, err, model.URLVariables())
		}
	}
}
