package tape

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/picture"
)

// imageMark, followed by the id of a part, stands for that part's base64 in a part that is `cut`.
const imageMark = "forklab-image:"

// maxRestored bounds a part with its images. A damaged one could cite an image without end.
const maxRestored = 1 << 30

var markedImage = regexp.MustCompile(imageMark + `[0-9a-f]{16}`)

// cutImages appends a part for each new image in a text, and returns the text with marks in their place.
func (w *Writer) cutImages(out []byte, text string) (_ []byte, cut string) {
	// A part that is a bare string may be the image itself, and would then cite its own id.
	if w.Whole || strings.HasPrefix(text, `"`) || strings.Contains(text, imageMark) {
		return out, text
	}
	cut = picture.Replace(text, func(encoded string) string {
		quoted := `"` + encoded + `"`
		id := idOf(quoted)
		if _, written := w.parts[id]; !written {
			out = w.appendPart(out, id, quoted, false)
		}
		return fmt.Sprintf("%s%016x", imageMark, uint64(id))
	})
	return out, cut
}

// withImages undoes cutImages.
func (r *Reader) withImages(cut string) (text string, err error) {
	size := 0
	for _, mark := range markedImage.FindAllString(cut, -1) {
		size += r.parts[parseID(mark[len(imageMark):])].Length
	}
	if size > maxRestored {
		return "", fmt.Errorf("a part cites more than %d MiB of images", maxRestored>>20)
	}
	text = markedImage.ReplaceAllStringFunc(cut, func(mark string) string {
		quoted, _, failure := r.storedPart(parseID(mark[len(imageMark):]))
		if failure != nil {
			err = failure
		}
		return gjson.Parse(quoted).Str
	})
	return text, err
}
