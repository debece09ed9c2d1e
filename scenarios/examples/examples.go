// Package examples embeds the starter study that `forklab init` writes.
package examples

import "embed"

// Starter holds the recall study with its recording, so that it runs offline.
//
//go:embed recall.yaml recall.warmup.yaml recall.cases.csv recall.recording.jsonl
var Starter embed.FS
