package wire

import (
	"bytes"
	"errors"
	"net/url"
)

// WithoutURL drops the address from an error, since its query may hold a secret.
func WithoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// Redact blanks the keys that a server has echoed, or a mind has quoted.
func Redact(text []byte, secrets []string) []byte {
	for _, secret := range secrets {
		if bytes.Contains(text, []byte(secret)) {
			text = bytes.ReplaceAll(text, []byte(secret), []byte("[key]"))
		}
	}
	return text
}
