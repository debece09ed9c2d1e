package server

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/forklab/forklab/internal/testing/browser"
)

func TestARequestShowsItsImageInPlaceOfBase64(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	var picture bytes.Buffer
	l.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 120, 60))))
	l.check(os.WriteFile(filepath.Join(l.Root, "night.png"), picture.Bytes(), 0o644))
	path := filepath.Join(l.Root, "night.yaml")
	l.check(os.WriteFile(path, []byte(`models: models.yaml
llm_roles: {default: echo}
cases: [{id: a}, {id: b}]
stimuli:
  - history: [{role: user, content: Hello.}, {role: assistant, content: I am.}]
  - {say: {text: Name this., image: night.png}, expect: [word: night]}
`), 0o644))
	run := l.run(path)
	tab.Go(l.url + "/#token=" + token)
	tab.See("td", "night")
	tab.Eval(`location.hash = "/experiments/` + run.ID + `"`)
	tab.Click(`.mark[title*="case a"]`, "")
	tab.See("dialog", "assistant: I am.")
	tab.Click("dialog summary", "1 call")
	tab.Click("dialog summary", "request and response")
	tab.See("dialog pre", "base64,[image 1]")
	tab.Until(`document.querySelector("dialog img").naturalWidth === 120`)
	tab.Look("image")
}
