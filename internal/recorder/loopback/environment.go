package loopback

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// secretName tells a secret from a profile's name or a path, which other variables may hold too.
var secretName = regexp.MustCompile(`(KEY|TOKEN)$`)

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
// So are the variables named as lost.
func (s *Server) Environ(parent, keyVariables []string, lost ...string) []string {
	program := wire.Program{URL: s.URL, Key: s.Key, Inherited: byName(parent), Lost: lost}
	own := map[string]string{}
	withheld := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return !secretName.MatchString(name) })
	for _, d := range apis.All {
		for _, address := range slices.Concat(d.Addresses, d.Unserved) {
			own[address.Variable] = s.URL + strings.Replace(address.Suffix, wire.KeyMark, "/"+s.Key, 1)
		}
		own[keyOf(d)] = s.Key
		for _, variable := range d.AlsoKeyed {
			own[variable] = s.Key
		}
		withheld = slices.Concat(withheld, d.Keys, d.Withheld)
	}
	for _, name := range keyVariables {
		if name != "" {
			own[name] = s.Key
			withheld = append(withheld, name)
		}
	}
	for _, d := range apis.All {
		if d.Settings != nil {
			maps.Copy(own, d.Settings(program))
		}
	}
	for _, name := range s.tools.Load().Names() {
		own[toolbox.Variable(name)] = s.toolsURL() + name
	}
	own[toolbox.FunctionsVariable] = s.toolsURL() + toolbox.Functions
	own["NO_PROXY"] = directHosts(parent)
	own["no_proxy"] = own["NO_PROXY"]

	secrets := valuesOf(parent, withheld)
	kept := slices.DeleteFunc(slices.Clone(parent), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		_, isOwn := own[name]
		return isOwn || slices.Contains(withheld, name) || program.Loses(name) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) })
	})
	maps.DeleteFunc(own, func(_, value string) bool { return value == "" })
	for _, name := range slices.Sorted(maps.Keys(own)) {
		kept = append(kept, name+"="+own[name])
	}
	return kept
}

func byName(environment []string) map[string]string {
	values := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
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
