package loopback

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/apis"
)

func TestAWSCredentialsGoOnlyWhereAModelUsesThem(t *testing.T) {
	s := listen(t)
	config := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(config, []byte("[profile work]\nregion = eu-west-1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	parent := []string{
		"AWS_SECRET_ACCESS_KEY=secret-secret-1", "ALIAS=secret-secret-1", "AWS_BEARER_TOKEN_BEDROCK=token",
		"AWS_PROFILE=work", "AWS_CONFIG_FILE=" + config, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/role",
	}
	all := apis.Named("bedrock").WithheldInUse
	butProfile := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == "AWS_PROFILE" })
	for name, c := range map[string]struct {
		lost []string
		want map[string]string
	}{
		"no model uses them": {nil, map[string]string{
			"AWS_SECRET_ACCESS_KEY": "secret-secret-1", "AWS_CONFIG_FILE": config, "AWS_DEFAULT_REGION": "",
			"AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_EC2_METADATA_DISABLED": "",
		}},
		"a model uses them": {all, map[string]string{
			"AWS_SECRET_ACCESS_KEY": "", "ALIAS": "", "AWS_PROFILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
			"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1",
		}},
		"the profile is passed": {butProfile, map[string]string{"AWS_SECRET_ACCESS_KEY": "", "AWS_PROFILE": "work", "AWS_CONFIG_FILE": config, "AWS_DEFAULT_REGION": ""}},
	} {
		got := byName(s.Environ(parent, []string{"AWS_BEARER_TOKEN_BEDROCK"}, c.lost...))
		if _, isSet := got["AWS_BEARER_TOKEN_BEDROCK"]; isSet {
			t.Errorf("%s: there is a token, which boto3 would refuse to send", name)
		}
		for variable, want := range c.want {
			if got[variable] != want {
				t.Errorf("%s: %s is %q, want %q", name, variable, got[variable], want)
			}
		}
	}
	if got := byName(s.Environ([]string{"AWS_CONFIG_FILE=" + config}, nil, butProfile...))["AWS_DEFAULT_REGION"]; got != "us-east-1" {
		t.Errorf("where only another profile has a region, it is %q", got)
	}
}

func TestASigningClientHasTheKeyInItsAddress(t *testing.T) {
	s := listen(t)
	env := byName(s.Environ([]string{"AWS_EC2_METADATA_DISABLED=true"}, nil))
	ask := func(method, address string) *httptest.ResponseRecorder {
		r := httptest.NewRequestWithContext(t.Context(), method, address, strings.NewReader("{}"))
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=own")
		w := httptest.NewRecorder()
		s.serve(w, r)
		return w
	}
	if got := ask(http.MethodGet, env["AWS_CONTAINER_CREDENTIALS_FULL_URI"]); !strings.Contains(got.Body.String(), "AccessKeyId") {
		t.Errorf("outside a step, the credentials are %s", got.Body)
	}
	defer s.Attach(t.Context(), func(_ context.Context, r Request) (Response, error) {
		return Response{Status: http.StatusBadRequest, Body: []byte(r.Role)}, nil
	})()
	address := env["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
	for _, c := range []struct{ address, exception, says string }{
		{address + "/model/a%3Ab%2Fc/converse", "ValidationException", "a:b/c"},
		{address + "/model/m/invoke", "forklab_refused", "InvokeModel is not recorded"},
		{env["AWS_BEDROCK_BASE_URL"] + "/responses", "forklab_refused", "use the plain ones"},
		{address + "X/model/m/converse", "forklab_refused", "throwaway key"},
	} {
		if got := ask(http.MethodPost, c.address); got.Header().Get("X-Amzn-Errortype") != c.exception || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s gave %v %s", c.address, got.Header(), got.Body)
		}
	}
}

func TestAzureVariablesLeaveOpenAITheDefault(t *testing.T) {
	s := listen(t)
	env := byName(s.Environ([]string{"AZURE_OPENAI_AD_TOKEN=real"}, nil))
	for variable, want := range map[string]string{
		"AZURE_OPENAI_ENDPOINT": s.URL, "AZURE_OPENAI_API_KEY": s.Key, "AZURE_OPENAI_AD_TOKEN": s.Key, "OPENAI_API_TYPE": "openai", "AZURE_OPENAI_BASE_PATH": "",
	} {
		if env[variable] != want {
			t.Errorf("%s is %q, want %q", variable, env[variable], want)
		}
	}
}
