package minds

import (
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Image is a picture in a message. It has a MediaType and Data in base64, or else a URL that the provider fetches.
type Image struct {
	MediaType string `json:"media_type,omitempty"`
	Data      string `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`
	// Offset counts the bytes of the message's text that come before it.
	Offset int `json:"offset,omitempty"`
}

// content puts each image at its place in the text.
func (m Message) content() (parts []wire.Part) {
	if len(m.Images) == 0 {
		return []wire.Part{{Text: m.Text}}
	}
	written := 0
	writeTo := func(end int) {
		end = min(max(end, written), len(m.Text))
		text := m.Text[written:end]
		if written > 0 {
			text = strings.TrimPrefix(text, "\n")
		}
		if text != "" {
			parts = append(parts, wire.Part{Text: text})
		}
		written = end
	}
	for _, image := range m.Images {
		writeTo(image.Offset)
		parts = append(parts, wire.Part{Image: &wire.Image{URL: image.URL, MediaType: image.MediaType, Data: image.Data}})
	}
	writeTo(len(m.Text))
	return parts
}
