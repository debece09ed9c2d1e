package bedrock

import (
	"io"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// onlyVariables leaves the SDK nothing of the machine's to find.
func onlyVariables(t *testing.T, entries ...string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, entry := range append(entries, noMetadata+"=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func TestARequestIsAddressedAndSigned(t *testing.T) {
	const keys = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret AWS_REGION=eu-west-1"
	for _, c := range []struct{ variables, base, model, token, address, want string }{
		{keys, Dialect.BaseURL, "a.b:0", "", "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a.b%3A0/converse", "/eu-west-1/bedrock/aws4_request"},
		{keys, Dialect.BaseURL, "arn:aws:bedrock:us-west-2:1:p/a", "",
			"https://bedrock-runtime.us-west-2.amazonaws.com/model/arn%3Aaws%3Abedrock%3Aus-west-2%3A1%3Ap%2Fa/converse", "/us-west-2/bedrock/aws4_request"},
		{keys, "http://127.0.0.1/gate?a=b", "m", "token", "http://127.0.0.1/gate/model/m/converse?a=b", "Bearer token"},
		{"AWS_REGION=eu-west-1", Dialect.BaseURL, "m", "", "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse", "it has no credentials"},
	} {
		onlyVariables(t, strings.Fields(c.variables)...)
		r := must(send(wire.Outgoing{Base: must(url.Parse(c.base)), Path: conversePath, Model: c.model, Body: []byte(`{"model":"m","messages":[]}`)}))
		err := authorize(r, wire.Credential{Value: c.token})
		got := r.Header.Get("Authorization")
		if err != nil {
			got = err.Error()
		}
		if body := string(must(io.ReadAll(r.Body))); r.URL.String() != c.address || !strings.Contains(got, c.want) || body != `{"messages":[]}` {
			t.Errorf("%+v gave %s, %s, %s", c, r.URL, got, body)
		}
		if route, _ := accept(r); c.base == Dialect.BaseURL && (route.Model != c.model || route.Path != conversePath) {
			t.Errorf("%s is read as %+v", r.URL, route)
		}
	}
	onlyVariables(t)
	if _, err := usualAddress("m"); err == nil || !strings.Contains(err.Error(), "AWS_REGION") {
		t.Errorf("with no region: %v", err)
	}
}
