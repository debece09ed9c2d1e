package azure

import (
	"cmp"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// datedVersion is for a client or an address that needs a version and names none. It has the Responses API.
const datedVersion = "2025-04-01-preview"

var keys = []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY", "AZURE_AD_TOKEN", "AZURE_OPENAI_KEY"}

// rareAddresses have what follows the host in each.
var rareAddresses = map[string]string{
	"AZURE_OPENAI_BASE_URL": "/openai/v1", "AZURE_OPENAI_BASE_PATH": "/openai/deployments", "AZURE_OPENAI_API_BASE": "",
}

// settings replaces the rarer variables only where they are set, since a program may take any as a sign to use Azure.
func settings(program wire.Program) map[string]string {
	inherited := program.Inherited
	set := map[string]string{
		// With the keys of both APIs and no type, Python's openai module refuses to make its default client.
		"OPENAI_API_TYPE":    cmp.Or(inherited["OPENAI_API_TYPE"], "openai"),
		"OPENAI_API_VERSION": cmp.Or(inherited["OPENAI_API_VERSION"], datedVersion),
	}
	for _, name := range keys {
		if inherited[name] != "" {
			set[name] = program.Key
		}
	}
	for name, suffix := range rareAddresses {
		if inherited[name] != "" {
			set[name] = program.URL + suffix
		}
	}
	return set
}
