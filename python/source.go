// Package python embeds the Python package, which forklab lends to the programs that it starts.
package python

import "embed"

// Source holds the folder forklab.
//
//go:embed forklab/*.py
var Source embed.FS
