package tape

import (
	"bytes"
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	png  = base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n and enough after it to be an image"))
	jpeg = base64.StdEncoding.EncodeToString([]byte("\xff\xd8\xff\xe0 and enough after it to be an image"))
)

func TestRequestsWithImagesReadBack(t *testing.T) {
	message := rapid.SampledFrom([]string{
		`{"url":"data:image/png;base64,` + png + `"}`,
		`{"data":"` + png + `","also":["` + jpeg + `"]}`,
		`{"text":"a,` + jpeg + ` and more"}`,
		`{"text":"` + imageMark + `0123456789abcdef","data":"` + png + `"}`,
		`{"data":"` + png[:40] + `\/` + png[40:] + `"}`,
		`"` + png + `"`,
	})
	rapid.Check(t, func(t *rapid.T) {
		var writer Writer
		var data []byte
		var requests []Request
		for _, messages := range rapid.SliceOfN(rapid.SliceOfN(message, 1, 4), 1, 4).Draw(t, "requests") {
			request := requestOf(messages)
			data, _ = writer.Append(data, request.Split(), Answer{Key: Key{Hash: request.Hash}})
			requests = append(requests, request)
		}
		for line := range bytes.Lines(data) {
			if !FitsItsID(line) {
				t.Fatalf("%s counts as damaged", line)
			}
		}
		reader := readerOf(data)
		for _, want := range requests {
			if got, err := reader.Request(want.Hash); err != nil || !bytes.Equal(got.Body, want.Body) {
				t.Fatalf("request %s came back as %s (%v)", want.Body, got.Body, err)
			}
		}
	})
}

func TestAChangedOrMissingImageIsNoticed(t *testing.T) {
	request := requestOf([]string{`{"text":"Look","data":"` + png + `"}`})
	data, _ := new(Writer).Append(nil, request.Split(), Answer{Key: Key{Hash: request.Hash}})
	lines := strings.SplitAfter(string(data), "\n")
	image, message := lines[1], lines[2]
	for _, changed := range []string{strings.Replace(image, png[20:24], "AAAA", 1), strings.Replace(message, "Look", "Book", 1)} {
		if FitsItsID([]byte(changed)) {
			t.Errorf("%s counts as whole", changed)
		}
	}
	_, err := readerOf(bytes.Replace(data, []byte(image), nil, 1)).Request(request.Hash)
	if err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("got %v", err)
	}
}

func TestTheKeptSampleReadsBack(t *testing.T) {
	data, err := os.ReadFile("testdata/images.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want := requestOf([]string{`{"url":"data:image/png;base64,` + png + `"}`, `{"data":"` + png + `","also":["` + jpeg + `"]}`})
	if got, err := readerOf(data).Request(want.Hash); err != nil || !bytes.Equal(got.Body, want.Body) {
		t.Errorf("got %s (%v)", got.Body, err)
	}
}
