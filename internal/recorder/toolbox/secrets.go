package toolbox

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// secretsOf adds those in an address to those in headers.
func secretsOf(access *provider.Access) []string {
	password, _ := access.Base.User.Password()
	inAddress := append(slices.Concat(slices.Collect(maps.Values(access.Base.Query()))...), password)
	return slices.Concat(access.Secrets, slices.DeleteFunc(inAddress, func(value string) bool { return len(value) < wire.MinSecret }))
}

// spellings adds how each secret looks where a tool quotes it in a URL or in JSON.
func spellings(secrets []string) (all []string) {
	for _, secret := range secrets {
		quoted := wire.PlainJSON(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		all = append(all, secret, url.QueryEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var scalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// withoutSecrets blanks them in the strings and numbers of some JSON, however those are escaped.
func withoutSecrets(data []byte, secrets []string) []byte {
	if len(secrets) == 0 {
		return data
	}
	return scalar.ReplaceAllFunc(data, func(written []byte) []byte {
		text := written
		if written[0] == '"' {
			text = []byte(gjson.ParseBytes(written).Str)
		}
		if blanked := wire.Redact(text, secrets); !bytes.Equal(blanked, text) {
			return wire.PlainJSON(string(blanked))
		}
		return written
	})
}
