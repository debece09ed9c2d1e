// Package browser drives headless Chromium, for tests only.
package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/forklab/forklab/internal/testing/testenv"
)

// patience is long, because the machine may be busy.
const patience = 2 * time.Minute

// Tab is one page. Its methods end the test when they fail.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Open starts a browser that closes with the test. An uncaught exception in a page fails the test.
func Open(t *testing.T) *Tab {
	t.Helper()
	// The library turns off the sandbox when it runs as root, and only then.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1280, 900))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err == nil && message.IsException() {
				t.Errorf("the page threw: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-drained
	})
	return &Tab{t, ctx}
}

func (b *Tab) do(what string, actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

// Go loads an address afresh.
func (b *Tab) Go(url string) {
	b.t.Helper()
	b.do("opening "+url, chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression, as text.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Until waits for a JavaScript expression to be true.
func (b *Tab) Until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.Eval("Boolean("+expression+")") != "true"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("this never came true: %s\nThe page says:\n%s", expression, b.Eval("document.body.innerText"))
		}
	}
}

func quote(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

// find is an expression for the first element that fits, can be seen and is not being replaced.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && !e.disabled && !e.closest("[aria-busy]") && e.textContent.includes(%s))`,
		quote(selector), quote(text))
}

// See waits for an element that holds the text.
func (b *Tab) See(selector, text string) {
	b.t.Helper()
	b.Until(find(selector, text))
}

// Click waits for an element that holds the text, and clicks it.
func (b *Tab) Click(selector, text string) {
	b.t.Helper()
	b.Until("((e) => e && (e.focus(), e.click(), true))(" + find(selector, text) + ")")
}

// Fill waits for a control, and gives it a value.
func (b *Tab) Fill(selector, value string) {
	b.t.Helper()
	b.Until(fmt.Sprintf(`((e) => e && (e.value = %[1]s, e.value === %[1]s) && ["input", "change"].map((type) => e.dispatchEvent(new Event(type, {bubbles: true}))))(%[2]s)`,
		quote(value), find(selector, "")))
}

// Upload chooses a file in a file input.
func (b *Tab) Upload(selector, path string) {
	b.t.Helper()
	b.do("choosing "+path, chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

// Press types keys, as package kb names them.
func (b *Tab) Press(keys string) {
	b.t.Helper()
	b.do("typing", chromedp.KeyEvent(keys))
}

// Emulate sets the window's width, the medium (screen or print) and the colour scheme (light or dark).
func (b *Tab) Emulate(width int64, medium, scheme string) {
	b.t.Helper()
	b.do("resizing", chromedp.EmulateViewport(width, 900))
	media := emulation.SetEmulatedMediaParams{Media: medium, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatal(err)
	}
}

// Look checks that the page has no sideways scroll on a phone or a desk. With
// FORKLAB_SCREENSHOTS set to a folder, it also saves a picture of each there.
func (b *Tab) Look(name string) {
	b.t.Helper()
	b.Until(`!document.querySelector("[aria-busy]")`)
	for _, look := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {1280, "light"}} {
		b.Emulate(look.width, "screen", look.scheme)
		if b.Eval("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.t.Errorf("%s is wider than a window of %d pixels", name, look.width)
		}
		if folder := os.Getenv("FORKLAB_SCREENSHOTS"); folder != "" {
			capture := chromedp.FullScreenshot(100)
			if b.Eval(`document.querySelector("dialog") !== null`) == "true" {
				capture = chromedp.CaptureScreenshot()
			}
			picture, err := chromedp.Run(b.ctx, capture)
			if err == nil {
				err = os.WriteFile(filepath.Join(folder, name+"-"+look.scheme+".png"), picture, 0o644)
			}
			if err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

// Print prints the page to PDF and returns its number of sheets. It saves the file where Look saves pictures.
func (b *Tab) Print(name string) (sheets int) {
	b.t.Helper()
	b.Until(`!document.querySelector("[aria-busy]")`)
	b.Emulate(1280, "", "light")
	pdf, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{})
	if folder := os.Getenv("FORKLAB_SCREENSHOTS"); folder != "" && err == nil {
		err = os.WriteFile(filepath.Join(folder, name+".pdf"), pdf.Data, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	return bytes.Count(pdf.Data, []byte("/Type /Page\n"))
}
