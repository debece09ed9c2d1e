package azure

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func TestEveryFormOfAddressIsAcceptedAndSent(t *testing.T) {
	const (
		dated = "?api-version=2024-10-21"
		chat  = "/chat/completions"
	)
	for _, c := range []struct{ asked, model, base, sent string }{
		{"/openai/deployments/own" + chat + dated, "own", "", "/openai/deployments/d" + chat + dated},
		{"/v1/deployments/own/embeddings" + dated, "own", "/gate", "/gate/openai/deployments/d/embeddings" + dated},
		{"/openai/deployments/own" + chat + dated, "own", "/openai/v1", "/openai/v1" + chat},
		{"/openai/responses" + dated, "", "", "/openai/responses" + dated},
		{"/openai/v1/responses?api-version=preview", "", "/openai", "/openai/v1/responses"},
		{"//openai/v1" + chat, "", dated, "/openai/deployments/d" + chat + dated},
		{"/openai/v1" + chat, "", "/openai/deployments/d" + chat + dated, "/openai/deployments/d" + chat + dated},
		{"/openai/v1" + chat, "", "/openai/deployments/d", "/openai/deployments/d" + chat + "?api-version=" + datedVersion},
	} {
		route, ok := accept(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1"+c.asked, nil))
		base, err := url.Parse("http://127.0.0.1" + c.base)
		if !ok || route.Model != c.model || err != nil {
			t.Fatalf("%s is read as %+v (%v)", c.asked, route, err)
		}
		r, err := send(wire.Outgoing{Base: base, Path: route.Path, Model: "d", Header: route.Header})
		if err != nil {
			t.Fatal(err)
		}
		if got := r.URL.RequestURI(); got != c.sent || len(route.Header) > 0 {
			t.Errorf("%+v went to %s with %v", c, got, route.Header)
		}
	}
}

func TestATokenIsABearersAndAKeyIsNot(t *testing.T) {
	for variable, want := range map[string][2]string{"AZURE_OPENAI_API_KEY": {"k", ""}, "AZURE_OPENAI_AD_TOKEN": {"", "Bearer k"}} {
		r := &http.Request{Header: http.Header{}}
		err := authorize(r, wire.Credential{Variable: variable, Value: "k"})
		if err != nil || [2]string{r.Header.Get("Api-Key"), r.Header.Get("Authorization")} != want {
			t.Errorf("%s gave %v (%v)", variable, r.Header, err)
		}
	}
}
