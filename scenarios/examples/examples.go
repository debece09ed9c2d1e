// Package examples embeds the starter studies that `forklab init` writes.
package examples

import (
	"embed"
	"io/fs"
)

// Starter holds the recall study with its recording, so that it runs offline.
//
//go:embed recall.yaml recall.warmup.yaml recall.cases.csv recall.recording.jsonl
var Starter embed.FS

//go:embed agents/notes.yaml agents/notes_agent.py agents/notes.recording.jsonl agents/models.yaml agents/requirements.txt
var python embed.FS

// PythonStarter holds a Python agent with its study and recording.
func PythonStarter() fs.FS {
	starter, _ := fs.Sub(python, "agents")
	return starter
}
