package tape

import (
	"cmp"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/recorder/apis"
)

// maxCompared bounds the work of explaining one miss.
const maxCompared = 200

// Nearest returns the stored request, among the first of some hashes, that is
// most like one that missed. It serves explanations, never answers.
func (r *Reader) Nearest(missed Request, hashes []string) (nearest Request, err error) {
	least := -1
	for _, hash := range hashes[:min(len(hashes), maxCompared)] {
		stored, err := r.Request(hash)
		if err != nil {
			return Request{}, err
		}
		if gap := canon.Gap(stored.Diff(missed)); least < 0 || gap < least {
			nearest, least = stored, gap
		}
	}
	return nearest, nil
}

// Diff lists where a later request differs: in its path, its headers and its body.
func (r Request) Diff(now Request) (differences []canon.Difference) {
	if r.Path != now.Path {
		differences = append(differences, canon.Difference{Path: "(path)", Was: r.Path, Now: now.Path})
	}
	if r.Features != now.Features {
		differences = append(differences, canon.Difference{Path: "(headers)", Was: cmp.Or(r.Features, canon.Absent), Now: cmp.Or(now.Features, canon.Absent)})
	}
	var schemaKeys []string
	if _, dialect := apis.At(now.Path); dialect != nil {
		schemaKeys = dialect.SchemaKeys
	}
	return append(differences, canon.Diff(labelled(r.Body), labelled(now.Body), schemaKeys...)...)
}

// labelled keeps base64 out of what people read.
func labelled(body []byte) []byte { return []byte(picture.Labelled(string(body))) }
