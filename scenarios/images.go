package scenarios

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/minds"
)

const (
	// maxImageFiles bounds all that a scenario names, since they are held in memory.
	maxImageFiles = 1 << 30
	// maxPath is longer than any path, so a longer text was meant as the image itself.
	maxPath = 4096

	imageMend = "give a PNG, JPEG, GIF or WebP as its path, its bytes or a data URL"
)

// parseSay reads a `say` that is a map.
func (s *Stimulus) parseSay(value *tree.Node, problems *problem.List) {
	var written struct {
		Text  string          `json:"text"`
		Image json.RawMessage `json:"image"`
	}
	before := len(*problems)
	tree.Decode(value, minds.Say, &written, problems)
	s.Text = written.Text
	s.Image = written.Image
	switch {
	case len(*problems) > before:
	case value.Get("image") != nil && s.Image == nil:
		problems.Add(value.Get("image").Problem(imageMend, "image has no value"))
	case value.Get("text").Is(tree.Null) && s.Image == nil:
		problems.Add(value.Problem("add `text`, `image` or both", "say has no value"))
	}
}

// album has the image files that a scenario names, by a digest of each one's path as it is written.
type album struct {
	files map[string][]byte
	// dir is where paths start. It is set only during loading, after which no file is read.
	dir  string
	size int
	// used, if set, gets the files that are asked for.
	used map[string][]byte
}

// ImageFiles returns those of Images that the scenario's cases and setup rows use.
func (s *Scenario) ImageFiles() map[string][]byte {
	if len(s.Images) == 0 {
		return nil
	}
	a := &album{files: s.Images, used: map[string][]byte{}}
	use := func(rows []Case, stimuli []Stimulus) {
		for _, row := range rows {
			f := filler{c: row, trial: 1, seed: s.Seed, album: a}
			f.script(stimuli, nil)
		}
	}
	use(s.Cases, s.Stimuli)
	if s.Setup != nil {
		use(s.Setup.Cases, s.Setup.Stimuli)
	}
	return a.used
}

// images reads what a `say` gives as its image. The scenario's own value is a template, and a case's is not.
func (f *filler) images(value gjson.Result, isTemplate bool, at place) (images []minds.Image) {
	template := fromCase
	text := value.Str
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			images = append(images, f.images(item, isTemplate, at)...)
		}
		return images
	case value.IsObject():
		// Hugging Face's datasets hold an image as its bytes, or else its path.
		for _, key := range []string{"bytes", "path", "url"} {
			if inner := value.Get(key); inner.Str != "" {
				return f.images(inner, isTemplate, at)
			}
		}
		if value.Get("bytes").Exists() {
			return nil
		}
		f.problems.Add(at.problem(imageMend, "image is a map without `bytes`, `path` or `url`"))
		return nil
	case isTemplate && isLonePlaceholder(text) && cellsOf(text) != nil:
		return f.imagesIn(cellsOf(text)[0], at)
	case isTemplate && slices.ContainsFunc(columnsNeeded([]Stimulus{{Text: text}}, nil), func(n need) bool { return n.column == "trial" }):
		f.problems.Add(at.problem("make each image a case", "an image cannot differ by {{trial}}"))
		return nil
	case isTemplate:
		template = text
		text = fill(text, f.value)
	case value.Type == gjson.Null || value.Type == gjson.String && text == "":
		return nil
	}
	if value.Type != gjson.String {
		text = value.Raw
	}
	if image, ok := f.image(text, template, at); ok {
		images = append(images, image)
	}
	return images
}

func (f *filler) imagesIn(column string, at place) []minds.Image {
	before := len(f.problems)
	images := f.images(unquoted(f.c.cell(column)), false, f.c.at)
	if images == nil && len(f.problems) == before {
		f.notes = append(f.notes, note{at, fmt.Sprintf("the column %q is empty, and so gives no image", column), true})
	}
	return images
}

func (f *filler) image(text, template string, at place) (image minds.Image, ok bool) {
	// The limit has been reported, and a long list must not go on filling memory.
	if f.imageBytes > maxFilled {
		return image, false
	}
	var err error
	name := "the image"
	switch {
	case strings.ContainsRune(text, 0):
		// Bytes that happen to be valid UTF-8 are read from a table as text.
		image, err = conversation.ImageOf([]byte(text))
	case strings.HasPrefix(text, "data:"), picture.IsOnTheWeb(text), picture.IsEncoded(text), len(text) > maxPath:
		image, err = conversation.ImageAt(text)
	case f.album.dir != "" && !f.isAllowed("image", f.album.dir, text, template, at):
		return image, false
	default:
		name = fmt.Sprintf("the image %.80q", text)
		image, err = f.album.image(text)
	}
	f.imageBytes += len(image.Data)
	switch {
	case errors.Is(err, picture.ErrTooLarge):
		f.wrong(at, template, "scale it down", "%s %v", name, err)
	case errors.Is(err, errTooManyImages):
		f.problems.Add(problem.Problem{File: at.file, What: err.Error(), Mend: "scale them down, or keep fewer cases with `where`"})
	case err != nil:
		f.wrong(at, template, imageMend, "%s %v", name, err)
	case f.imageBytes > maxFilled:
		f.wrong(at, template, "use fewer or smaller ones", "the images of one script are larger than the limit of %d MiB", maxFilled>>20)
	}
	return image, err == nil
}

var errTooManyImages = fmt.Errorf("the image files are larger in all than the limit of %d MiB", maxImageFiles>>20)

func (a *album) image(path string) (minds.Image, error) {
	key := canon.Digest(path)
	data, known := a.files[key]
	if !known {
		var err error
		data, err = a.read(path)
		if err != nil {
			return minds.Image{}, err
		}
		a.files[key] = data
		a.size += len(data)
	}
	if a.used != nil {
		a.used[key] = data
	}
	return conversation.ImageOf(data)
}

func (a *album) read(path string) (data []byte, err error) {
	if a.dir == "" {
		return nil, errors.New("is not among the run's files")
	}
	path = tree.Beside(filepath.Join(a.dir, "x"), path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, errors.New("is no plain file")
	case info.Size() > picture.MaxBytes:
		return nil, picture.ErrTooLarge
	case a.size+int(info.Size()) > maxImageFiles:
		return nil, errTooManyImages
	default:
		data, err = os.ReadFile(path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot be read (%w)", failure.Err)
	}
	return data, err
}
