// Package picture knows the images that models take, as bytes and as base64 inside text.
package picture

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
)

// MaxBytes bounds one image.
const MaxBytes = 20 << 20

// The refusals of bytes as an image. Each reads after the image's name.
var (
	ErrTooLarge = fmt.Errorf("is larger than the limit of %d MiB", MaxBytes>>20)
	errFormat   = errors.New("is no PNG, JPEG, GIF or WebP")
	errBase64   = errors.New("is not valid base64")
)

// TypeOf goes by the content, since APIs refuse an image whose declared type is wrong.
func TypeOf(data []byte) (mediaType string, err error) {
	mediaType = http.DetectContentType(data)
	switch {
	case len(data) > MaxBytes:
		return "", ErrTooLarge
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType):
		return "", errFormat
	}
	return mediaType, nil
}

var plainAlphabet = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\n", "", "\r", "")

// Decode reads base64 in either alphabet, or a data URL that holds it.
func Decode(text string) ([]byte, error) {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	if len(text) > 2*MaxBytes {
		return nil, ErrTooLarge
	}
	data, err := base64.RawStdEncoding.DecodeString(plainAlphabet.Replace(text))
	if err != nil {
		return nil, errBase64
	}
	return data, nil
}

// openings are how the four formats start in base64.
var openings = []string{"iVBORw0KGg", "/9j/", "_9j_", "R0lGOD", "UklGR"}

// shortest is the length in base64 of the smallest GIF.
const shortest = 35

// IsEncoded reports whether a text starts as an image in base64 does.
func IsEncoded(text string) bool {
	return len(text) >= shortest && slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(text, opening) })
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("+/-_=", c) >= 0
}

// Replace swaps the base64 of each image that is a JSON string, or the end of a data URL.
func Replace(text string, with func(encoded string) string) string {
	if !slices.ContainsFunc(openings, func(opening string) bool { return strings.Contains(text, opening) }) {
		return text
	}
	var out strings.Builder
	copied := 0
	for start := 1; start < len(text); start++ {
		if before := text[start-1]; before != '"' && before != ',' || !IsEncoded(text[start:]) {
			continue
		}
		end := start
		for end < len(text) && isBase64(text[end]) {
			end++
		}
		// A path or a sentence may start alike, and WebP starts as sound does.
		if _, isImage := sniff(text[start:end]); isImage {
			out.WriteString(text[copied:start])
			out.WriteString(with(text[start:end]))
			copied = end
		}
		start = end
	}
	out.WriteString(text[copied:])
	return out.String()
}

func sniff(encoded string) (mediaType string, isImage bool) {
	if len(encoded) < shortest {
		return "", false
	}
	start, _ := Decode(encoded[:32])
	mediaType, err := TypeOf(start)
	return mediaType, err == nil
}

// Label stands for an image in base64 wherever people read. Its hash tells two images apart.
func Label(encoded string) string {
	mediaType, _ := sniff(encoded)
	size := base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(encoded, "=")))
	return fmt.Sprintf("[image: %s, %d bytes, %.12s]", strings.TrimPrefix(mediaType, "image/"), size, canon.Digest(encoded))
}

// Labelled returns a text with labels in place of its images.
func Labelled(text string) string { return Replace(text, Label) }

// SizeOf is that of a request in which no image counts for more than most bytes.
func SizeOf(body []byte, most int) int {
	size := len(body)
	Replace(string(body), func(encoded string) string {
		size -= max(len(encoded)-most, 0)
		return ""
	})
	return size
}

var webAddress = regexp.MustCompile(`^(?i)https?://`)

// IsOnTheWeb reports whether a text is the address of an image that a provider would fetch.
func IsOnTheWeb(text string) bool { return webAddress.MatchString(text) }
