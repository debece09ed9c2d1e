package provider

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// None is the reserved name that routes a role to no model.
const None = "none"

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	looksLikeKey = regexp.MustCompile(`[a-z].*\d.*[A-Za-z0-9]{16}|[A-Za-z0-9]{32}`)
	headerName   = regexp.MustCompile(`^[\w-]+$`)
	secretHeader = regexp.MustCompile(`(?i)(auth(orization)?|key|token|secret|cookie|password)$`)
	secretInURL  = regexp.MustCompile(`(?i)//[^/$]*@|[?&][\w-]*(key|token|secret|sig)[\w-]*=[^$]`)
)

// Normalise turns a `models` value into a map of full definitions, ready to be
// merged: it reads the file that a path names and spells out each shorthand.
func Normalise(models *tree.Node, problems *problem.List) *tree.Node {
	models = tree.Section(models, "models", problems)
	if !models.Is(tree.Map) && !models.Is(tree.Null) {
		problems.Add(models.Problem("write a map of names to models, or the path of a file that holds one", "models is not a map"))
		return nil
	}
	for name, model := range models.Pairs {
		if model.Is(tree.Text) {
			models = models.With(name, longhand(name, model, problems))
		}
	}
	return models
}

func longhand(name string, short *tree.Node, problems *problem.List) *tree.Node {
	api, id, _ := strings.Cut(expandText(short, problems).Text, "/")
	if apis.Named(strings.ToLower(api)) == nil || id == "" {
		problems.Add(short.Problem("write "+strings.Join(apis.Names(), "/MODEL, ")+"/MODEL, or a map with api, base_url and model", "the model %q is %q", name, short.Text))
		api = apis.All[0].Name
		id = short.Text
	}
	return (*tree.Node)(nil).With("api", short.NewText(api)).With("model", short.NewText(id))
}

// expandText does not look in .env, whose values are secrets, since a run stores the result.
func expandText(n *tree.Node, problems *problem.List) *tree.Node {
	text, unset := expand(n.Text, os.Getenv)
	if unset != "" {
		problems.Add(n.Problem("set it, or give a default as in ${"+unset+":-value}; .env serves only keys, base_url and headers", "the variable %s is not set", unset))
		return n
	}
	if text == n.Text {
		return n
	}
	return tree.Retype(n.NewText(text))
}

// Parse checks normalised models and returns them by name.
func Parse(models *tree.Node, problems *problem.List) map[string]*Model {
	parsed := map[string]*Model{}
	for name, definition := range models.Pairs {
		if name == None {
			problems.Add(definition.Problem("choose another", "the model name %q is reserved", None))
			continue
		}
		parsed[name] = parseModel(name, definition, problems)
	}
	return parsed
}

func parseModel(name string, definition *tree.Node, problems *problem.List) *Model {
	for key, value := range definition.Pairs {
		if key != "base_url" && key != "key_env" && key != "headers" {
			definition = definition.With(key, value.MapText(func(n *tree.Node) *tree.Node { return expandText(n, problems) }))
		}
	}
	m := &Model{API: apis.All[0].Name}
	tree.Decode(definition, "models."+name, m, problems)
	wrong := func(key, mend, what string) {
		problems.Add(definition.Nearest(key).Problem(mend, "the model %q %s", name, what))
	}
	m.API = strings.ToLower(m.API)
	m.Endpoint = strings.ToLower(m.Endpoint)
	if apis.Named(m.API) == nil {
		wrong("api", "write one of "+strings.Join(apis.Names(), ", "), fmt.Sprintf("has the unknown api %.40q", m.API))
	}
	checkEndpoint(m, wrong)
	if m.Batch && m.Dialect().Batches == nil {
		wrong("batch", "remove it; forklab sends batches to openai, anthropic and gemini", "has `batch: true`, but speaks "+m.API)
	}
	if m.ID == "" {
		wrong("model", "add `model:` with the id that its server knows", "has no id")
	}
	if m.KeyEnv != "" && (!variableName.MatchString(m.KeyEnv) || looksLikeKey.MatchString(m.KeyEnv)) {
		wrong("key_env", "write the bare name of the variable that holds the key, such as OPENAI_API_KEY", "has a key_env that is not a variable's name")
	}
	if m.BaseURL == "" {
		m.BaseURL = m.Dialect().BaseURL
		if m.KeyEnv == "" {
			m.KeyEnv = m.Dialect().Keys[0]
		}
	}
	// Such an API has a base URL for each region, and its usual credentials serve them all.
	if m.KeyEnv == "" && m.Dialect().KeyOptional {
		m.KeyEnv = m.Dialect().Keys[0]
	}
	CheckAddress(m, "base_url", wrong)
	if params := definition.Get("params"); !params.Is(tree.Null) && !params.Is(tree.Map) {
		wrong("params", "write a map such as {temperature: 0}", "has params that are not a map")
	} else if params.Get("model") != nil {
		wrong("params.model", "move it up beside api", "has its id among its params")
	}
	switch {
	case m.Price == nil && m.BaseURL == m.Dialect().BaseURL:
		m.Price = listPrice(m.API, m.ID)
	case m.Price == nil:
	case m.Price.Input == nil || m.Price.Output == nil:
		wrong("price", "give both input and output, in dollars per million tokens", "has half a price")
	case m.Price.Source != "":
		wrong("price.source", "remove it", "names a source of its price, which only a catalogue's has")
	}
	return m
}

func checkEndpoint(m *Model, wrong func(key, mend, what string)) {
	var names []string
	for _, e := range m.Dialect().Endpoints {
		if e.Codec != nil {
			names = appendNew(names, e.Name)
		}
	}
	switch {
	case m.Endpoint == "" || len(names) > 1 && slices.Contains(names, m.Endpoint):
	case len(names) > 1:
		wrong("endpoint", "write "+strings.Join(names, " or ")+", and give its address as base_url", fmt.Sprintf("has the unknown endpoint %.40q", m.Endpoint))
	default:
		wrong("endpoint", "remove it, and give its address as base_url", "has an endpoint, but its API has only one")
	}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// CheckSecrets refuses a secret that is written out, since a run stores its scenario.
func CheckSecrets(values map[string]string, key string, wrong func(key, mend, what string)) {
	for name, value := range values {
		switch {
		case !headerName.MatchString(name) || strings.ContainsAny(value, "\r\n"):
			wrong(key, "write NAME: VALUE on one line", fmt.Sprintf("has an entry %.40q in its %s that cannot be sent", name, key))
		case secretHeader.MatchString(name) && !variable.MatchString(value) && len(value) >= wire.MinSecret:
			wrong(key, "put the secret in a ${VARIABLE}", fmt.Sprintf("has a credential in its %s, as %s", key, name))
		}
	}
}

// CheckAddress checks a server's headers, and its address, which is written under key.
func CheckAddress(m *Model, key string, wrong func(key, mend, what string)) {
	if secretInURL.MatchString(m.BaseURL) {
		wrong(key, "name a model's key with key_env, or put the URL in a ${VARIABLE}", "has a credential in its "+key)
	} else if _, unset := expand(m.BaseURL, os.Getenv); unset == "" {
		if _, err := m.base(); err != nil {
			wrong(key, "", "cannot be reached: "+strings.Replace(err.Error(), "base_url", key, 1))
		}
	}
	CheckSecrets(m.Headers, "headers", wrong)
	for _, name := range m.PassHeaders {
		if !headerName.MatchString(name) || wire.IsOwnHeader(name) {
			wrong("pass_headers", "list names such as X-Title, and give credentials under headers", fmt.Sprintf("cannot pass on the header %.40q", name))
		}
	}
}

// Route returns the name of the model that serves a role: the role's own, else
// the default role's, else a lone model. It is empty when none does.
func Route(role string, roles map[string]string, models map[string]*Model) string {
	name, routed := roles[role]
	if !routed {
		name, routed = roles["default"]
	}
	if !routed && len(models) == 1 {
		name = slices.Collect(maps.Keys(models))[0]
	}
	if models[name] == nil {
		return ""
	}
	return name
}
