package loopback

import (
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

func keyOf(d *wire.Dialect) string { return d.Keys[0] }

func usualVariables(of func(*wire.Dialect) string) string {
	var names []string
	for _, d := range apis.All {
		names = append(names, of(d))
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// AddressVariables lists, for a message, where a client should look for its server.
func AddressVariables() string {
	return usualVariables(func(d *wire.Dialect) string { return d.Addresses[0].Variable })
}

// Environ returns the environment for a child whose SDKs are to call the server.
// The usual key variables and those in keyVariables hold the throwaway key. Other
// credentials are left out, and so is any variable that holds the value of one.
func (s *Server) Environ(parent, keyVariables []string) []string {
	own := map[string]string{}
	var withheld []string
	for _, d := range apis.All {
		for _, address := range d.Addresses {
			own[address.Variable] = s.URL + address.Suffix
		}
		own[keyOf(d)] = s.Key
		withheld = slices.Concat(withheld, d.Keys, d.Withheld)
	}
	for _, name := range keyVariables {
		if name != "" {
			own[name] = s.Key
			withheld = append(withheld, name)
		}
	}
	own["NO_PROXY"] = directHosts(parent)
	own["no_proxy"] = own["NO_PROXY"]

	secrets := valuesOf(parent, withheld)
	kept := slices.DeleteFunc(slices.Clone(parent), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return own[name] != "" || slices.Contains(withheld, name) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) })
	})
	for _, name := range slices.Sorted(maps.Keys(own)) {
		kept = append(kept, name+"="+own[name])
	}
	return kept
}

func valuesOf(environment, names []string) (secrets []string) {
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if secret := strings.TrimSpace(value); len(secret) >= wire.MinSecret && slices.Contains(names, name) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// directHosts adds the server to those that the environment reaches without a proxy.
func directHosts(environment []string) string {
	hosts := []string{"127.0.0.1"}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if listed := strings.TrimSpace(value); listed != "" && strings.EqualFold(name, "no_proxy") {
			hosts = append(hosts, listed)
		}
	}
	if slices.Contains(hosts, "*") {
		return "*"
	}
	return strings.Join(hosts, ",")
}
