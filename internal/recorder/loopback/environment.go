package loopback

import (
	"slices"
	"strings"
)

// minSecret is the shortest value that is taken for a key wherever it appears.
const minSecret = 12

var (
	sdkKeys = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}
	// otherCredentials would be sent in place of a key, or beside it.
	otherCredentials = []string{"ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY"}
)

// Environ returns the environment for a child whose SDKs are to call the server.
// The usual key variables and those in keyVariables hold the throwaway key, and
// any other variable that holds one of their values is left out.
func (s *Server) Environ(parent, keyVariables []string) []string {
	keyVariables = slices.Concat(sdkKeys, keyVariables)
	var secrets []string
	direct := "127.0.0.1"
	for _, entry := range parent {
		name, value, _ := strings.Cut(entry, "=")
		switch value = strings.TrimSpace(value); {
		case len(value) >= minSecret && (slices.Contains(keyVariables, name) || slices.Contains(otherCredentials, name)):
			secrets = append(secrets, value)
		case value == "*" && strings.EqualFold(name, "no_proxy"):
			direct = value
		case value != "" && direct != "*" && strings.EqualFold(name, "no_proxy"):
			direct += "," + value
		}
	}
	own := []string{
		"OPENAI_BASE_URL=" + s.URL + "/v1", "ANTHROPIC_BASE_URL=" + s.URL,
		// LangChain, LlamaIndex and LiteLLM look at these first.
		"OPENAI_API_BASE=" + s.URL + "/v1", "ANTHROPIC_API_URL=" + s.URL, "ANTHROPIC_API_BASE=" + s.URL,
		"NO_PROXY=" + direct, "no_proxy=" + direct,
	}
	for _, name := range keyVariables {
		if entry := name + "=" + s.Key; name != "" && !slices.Contains(own, entry) {
			own = append(own, entry)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(parent), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.Contains(otherCredentials, name) ||
			slices.ContainsFunc(own, func(set string) bool { return strings.HasPrefix(set, name+"=") }) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) })
	})
	return append(kept, own...)
}
