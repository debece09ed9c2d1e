package provider

import (
	"testing"

	"github.com/forklab/forklab/internal/base/rules"
)

func TestParamsAreLaidOverARequest(t *testing.T) {
	for _, c := range []struct{ request, params, want, wantBefore string }{
		{`"output_config":{"format":{"schema":{"b":1,"a":2}}}`, `"output_config":{"effort":"low"}`, `"output_config":{"format":{"schema":{"b":1,"a":2}},"effort":"low"}`, `"output_config":{"effort":"low"}`},
		{`"text":{"a":1,"b":2}`, `"text":{"a":null}`, `"text":{"b":2}`, `"text":{"a":null}`},
		{`"thinking":{"type":"enabled","budget_tokens":9}`, `"thinking":{"type":"disabled"}`, `"thinking":{"type":"disabled"}`, `"thinking":{"type":"disabled"}`},
		{`"f":{"schema":{"a":1}}`, `"f":{"schema":{"b":1}}`, `"f":{"schema":{"b":1}}`, `"f":{"schema":{"b":1}}`},
	} {
		m := &Model{ID: "m", Params: []byte("{" + c.params + "}")}
		for inForce, want := range map[*rules.Set]string{nil: c.want, rules.Of(nil): c.wantBefore} {
			if got := string(m.Apply([]byte("{"+c.request+"}"), inForce)); got != `{"model":"m",`+want+"}" {
				t.Errorf("%s over %s gives %s, want %s", c.params, c.request, got, want)
			}
		}
	}
}
