// Package docs embeds the manual, so that the server defines a measure in the same words.
package docs

import "embed"

// Pages are the manual's Markdown files.
//
//go:embed *.md
var Pages embed.FS
