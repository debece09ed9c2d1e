package gemini

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const signatureKey = "thoughtSignature"

var (
	// placeholder is what Gemini takes for the signature of a call that it did not make.
	placeholder = base64.StdEncoding.EncodeToString([]byte("skip_thought_signature_validator"))

	aboutSignature = regexp.MustCompile(`(?i)thought[ _]?signature`)
	aboutAbsence   = regexp.MustCompile(`(?i)missing`)
)

// signatureOf spells a signature in one way, however a client has encoded it again.
func signatureOf(part gjson.Result) string { return standardBase64(camel(part).Get(signatureKey).Str) }

// signedTurn lists a reply's parts, with the pieces of a streamed text joined. A signed part joins no other.
func signedTurn(parts []gjson.Result) json.RawMessage {
	var kept []json.RawMessage
	var text strings.Builder
	endText := func() {
		if text.Len() > 0 {
			kept = append(kept, wire.JSON(part{Text: text.String()}))
			text.Reset()
		}
	}
	for _, piece := range parts {
		if piece.Get("text").Exists() && signatureOf(piece) == "" {
			text.WriteString(spoken(piece))
			continue
		}
		endText()
		kept = append(kept, json.RawMessage(piece.Raw))
	}
	endText()
	return wire.JSON(kept)
}

// eachModelTurn rewrites the parts of the model's turns for which change returns true.
func eachModelTurn(request []byte, change func(parts []gjson.Result) ([]gjson.Result, bool)) []byte {
	root := gjson.ParseBytes(request)
	found := false
	contents := wire.Rewrite(root.Get("contents"), func(_ string, content gjson.Result) string {
		if content.Get("role").Str != modelRole {
			return content.Raw
		}
		parts, changed := change(content.Get("parts").Array())
		if !changed {
			return content.Raw
		}
		found = true
		if len(parts) == 0 {
			return ""
		}
		raw := make([]string, len(parts))
		for i, part := range parts {
			raw[i] = part.Raw
		}
		return wire.With(content, "parts", "["+strings.Join(raw, ",")+"]")
	})
	if !found {
		return request
	}
	return []byte(wire.With(root, "contents", contents))
}

// vouch gives a turn's first call the placeholder, if it has no signature.
func vouch(parts []gjson.Result) ([]gjson.Result, bool) {
	first := slices.IndexFunc(parts, func(part gjson.Result) bool { return camel(part).Get("functionCall").IsObject() })
	if first < 0 || signatureOf(parts[first]) != "" {
		return parts, false
	}
	parts[first] = gjson.Parse(wire.With(camel(parts[first]), signatureKey, `"`+placeholder+`"`))
	return parts, true
}

func unsign(request []byte, goes func(signature string) bool) []byte {
	isGoing := func(part gjson.Result) bool {
		signature := signatureOf(part)
		return signature != "" && signature != placeholder && goes(signature)
	}
	return eachModelTurn(request, func(parts []gjson.Result) ([]gjson.Result, bool) {
		if !slices.ContainsFunc(parts, isGoing) {
			return parts, false
		}
		var kept []gjson.Result
		for _, part := range parts {
			if isGoing(part) {
				part = gjson.Parse(wire.With(camel(part), signatureKey, ""))
			}
			isEmpty := !wire.IsSet(part) || part.Get("text").Type == gjson.String && part.Get("text").Str == ""
			if signatureOf(part) != "" || !isEmpty && !part.Get("thought").Bool() {
				kept = append(kept, part)
			}
		}
		kept, _ = vouch(kept)
		return kept, true
	})
}

// mend vouches for calls that another model made, and drops signatures that this one cannot read.
func mend(request []byte, complaint string) []byte {
	if !aboutSignature.MatchString(complaint) {
		return nil
	}
	if !aboutAbsence.MatchString(complaint) {
		request = unsign(request, func(string) bool { return true })
	}
	return eachModelTurn(request, vouch)
}
