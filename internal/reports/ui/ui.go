// Package ui holds the components that the HTML report and the server's pages
// share. They build the page from JSON and never parse text as HTML.
//
// The scripts of a page are joined into one module, so they see each other's names.
package ui

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"path"
	"strings"
)

//go:embed parts
var parts embed.FS

// Page is one self-contained HTML document.
type Page struct {
	Title string
	// Data is what the script Start finds as `data`, once every other script has loaded.
	Data  any
	Start string
	// Extra has further scripts and styles.
	Extra fs.FS
	// Fallback is the text shown where scripts are off.
	Fallback string
	// Connects lets the page call its own server. It can load nothing else.
	Connects bool
}

const document = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; connect-src %s; style-src %s; script-src %s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:image/svg+xml,%%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%%3E%%3Cpath d='M8 15V9L3 2m5 7 5-7' fill='none' stroke='%%234f63d2' stroke-width='2.5' stroke-linecap='round'/%%3E%%3C/svg%%3E">
<title>%s</title>
<style>%s</style>
</head>
<body>
<noscript><pre>%s</pre></noscript>
<script type="application/json" id="data">%s</script>
<script type="module">%s</script>
</body>
</html>
`

// Write writes the page.
func (p Page) Write(out io.Writer) error {
	// Marshal escapes <, so no text can end the element that holds the data.
	data, err := json.Marshal(p.Data)
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for _, files := range []fs.FS{parts, p.Extra} {
		if err := collect(files, sources); err != nil {
			return err
		}
	}
	style := sources[".css"]
	script := sources[".js"] + "const data = JSON.parse(document.getElementById('data').textContent);\n" + p.Start
	connect := map[bool]string{true: "'self'", false: "'none'"}[p.Connects]
	_, err = fmt.Fprintf(out, document, connect, digest(style), digest(script), html.EscapeString(p.Title), style, html.EscapeString(p.Fallback), data, script)
	return err
}

// collect joins files by their extension.
func collect(files fs.FS, sources map[string]string) error {
	if files == nil {
		return nil
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := fs.ReadFile(files, name)
		// A browser drops carriage returns before it checks the digest.
		sources[path.Ext(name)] += strings.ReplaceAll(string(source), "\r", "")
		return err
	})
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
