package provider

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Access is what a live call needs, and nothing may store.
type Access struct {
	// Base has no closing slash.
	Base   url.URL
	Key    wire.Credential
	Header http.Header
	// Secrets are the values to blank wherever they turn up.
	Secrets []string
}

// MissingSecret is a variable that a live call needs.
type MissingSecret struct{ Variable, Mend string }

func (m *Model) missing(variable string) *MissingSecret {
	if err := m.envFiles.fault(); err != nil {
		return &MissingSecret{variable, err.Error()}
	}
	return &MissingSecret{variable, "export it, or put it in a .env file beside the scenario or the settings"}
}

// getenv looks in the environment first.
func (m *Model) getenv(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return m.envFiles.value(name)
}

func (e *MissingSecret) Error() string { return e.Variable + " is not set" }

// Access reads the model's variables. Its errors quote none of their values.
func (m *Model) Access() (*Access, error) {
	base, err := m.base()
	if err != nil {
		return nil, err
	}
	access := &Access{Base: *base, Key: m.credential(), Header: http.Header{}, Secrets: m.Secrets()}
	for name, template := range m.Headers {
		value, unset := expand(template, m.getenv)
		value = strings.TrimSpace(value)
		if unset != "" {
			return nil, m.missing(unset)
		}
		if strings.ContainsAny(value, "\r\n") {
			return nil, fmt.Errorf("the header %s has a line break; take it out of its variable", name)
		}
		access.Header.Set(name, value)
	}
	isOptional := m.KeyEnv == "" || m.Dialect().KeyOptional && m.hasUsualKey() || access.HasOwnCredential()
	if access.Key.Value == "" && !isOptional {
		return nil, m.missing(m.KeyEnv)
	}
	return access, nil
}

// HasOwnCredential reports whether `headers` say who is calling, in place of a key.
func (a *Access) HasOwnCredential() bool {
	return slices.ContainsFunc(wire.CredentialHeaders, func(name string) bool { return a.Header.Get(name) != "" }) &&
		(a.Key.Value == "" || a.Header.Get("Authorization") != "")
}

func (m *Model) base() (*url.URL, error) {
	base, unset := expand(m.BaseURL, m.getenv)
	if unset != "" {
		return nil, fmt.Errorf("base_url needs the variable %s; %s", unset, m.missing(unset).Mend)
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("base_url is not an http or https URL; write one such as http://127.0.0.1:8080/v1")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	return u, nil
}

// URL returns where a request for path goes. Like URLVariables, it is for users' programs, which reach a Model through its scenario.
func (m *Model) URL(path string) (string, error) {
	base, err := m.base()
	if err != nil {
		return "", err
	}
	request, err := m.Dialect().Send(wire.Outgoing{Base: base, Path: path, Model: m.ID})
	if err != nil {
		return "", wire.WithoutURL(err)
	}
	return request.URL.String(), nil
}

// URLVariables names the variables in the model's base URL.
func (m *Model) URLVariables() []string { return VariablesIn(m.BaseURL) }

func (m *Model) hasUsualKey() bool { return m.KeyEnv == m.Dialect().Keys[0] }

// credential looks in an API's other variables too, where the model names the usual one.
func (m *Model) credential() wire.Credential {
	variables := []string{m.KeyEnv}
	if m.hasUsualKey() {
		variables = m.Dialect().Keys
	}
	for _, getenv := range []func(string) string{os.Getenv, m.envFiles.value} {
		for _, name := range variables {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return wire.Credential{Variable: name, Value: value}
			}
		}
	}
	return wire.Credential{}
}

// CredentialMend says what to do when a provider refuses access.
func (m *Model) CredentialMend() string {
	switch key := m.credential(); {
	case key.Value != "":
		return "check the key in " + key.Variable
	case len(m.Headers) > 0 || m.Dialect().KeyOptional:
		return "check its credentials"
	}
	return "name the variable that holds its key with key_env"
}

// Secrets returns the values of the model's key and of the variables in its headers.
func (m *Model) Secrets() (secrets []string) {
	if m.KeyEnv == "" && m.Headers == nil {
		return nil
	}
	secrets = append(secrets, m.credential().Value)
	for _, name := range VariablesIn(slices.Collect(maps.Values(m.Headers))...) {
		secrets = append(secrets, strings.TrimSpace(m.getenv(name)))
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < wire.MinSecret })
}

// Variables names those that a mind must not inherit: the ones in the model's
// address and headers, and its API's credentials if it uses them.
func (m *Model) Variables() []string {
	names := VariablesIn(slices.Collect(maps.Values(m.Headers))...)
	if m.BaseURL != m.Dialect().BaseURL {
		names = append(names, VariablesIn(m.BaseURL)...)
	}
	if m.KeyEnv == "" || m.hasUsualKey() {
		names = append(names, m.Dialect().WithheldInUse...)
	}
	return names
}

// Passed returns those of a client's headers that go to the model, when both speak one API.
func (m *Model) Passed(header http.Header) http.Header {
	return only(header, slices.Concat(m.Dialect().Features, m.Dialect().Passed, m.PassHeaders))
}

// Chosen returns those that the user has named, which go whatever the API.
func (m *Model) Chosen(header http.Header) http.Header { return only(header, m.PassHeaders) }

func only(header http.Header, names []string) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if slices.ContainsFunc(names, func(wanted string) bool { return strings.EqualFold(wanted, name) }) {
			kept[http.CanonicalHeaderKey(name)] = values
		}
	}
	return kept
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// VariablesIn names those that some texts refer to.
func VariablesIn(texts ...string) (names []string) {
	for _, match := range variable.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		names = append(names, match[1])
	}
	return names
}

// ExpandAll fills the variables in some values, and returns theirs as secrets.
func ExpandAll(templates map[string]string, envFiles *EnvFiles) (values map[string]string, secrets []string, err error) {
	m := &Model{Headers: templates, envFiles: envFiles}
	values = map[string]string{}
	for name, template := range templates {
		value, unset := expand(template, m.getenv)
		if unset != "" {
			return nil, nil, m.missing(unset)
		}
		values[name] = value
	}
	return values, m.Secrets(), nil
}

// expand fills ${NAME} and ${NAME:-default}, and names a variable that has no value.
func expand(text string, getenv func(string) string) (expanded, unset string) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		match := variable.FindStringSubmatch(reference)
		if value := getenv(match[1]); value != "" {
			return value
		}
		if match[2] == "" {
			unset = match[1]
		}
		return strings.TrimPrefix(match[2], ":-")
	})
	return expanded, unset
}

// FromEnvironment returns a model where an API's SDKs would look for it.
func FromEnvironment(d *wire.Dialect, id string) *Model {
	m := &Model{API: d.Name, ID: id, BaseURL: d.BaseURL, KeyEnv: d.Keys[0]}
	i := slices.IndexFunc(d.Addresses, func(a wire.Address) bool { return os.Getenv(a.Variable) != "" })
	if i < 0 {
		return m
	}
	m.BaseURL = os.Getenv(d.Addresses[i].Variable)
	// A local server may need no key.
	if m.credential().Value == "" {
		m.KeyEnv = ""
	}
	return m
}
