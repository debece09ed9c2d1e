package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAScenarioCannotNameAFileOutsideTheFolder(t *testing.T) {
	l := newLab(t)
	outside := t.TempDir()
	l.writeStudy(outside)
	l.check(os.WriteFile(filepath.Join(outside, "cases.csv"), []byte("id\na\n"), 0o644))
	l.check(os.Symlink(outside, filepath.Join(l.Root, "link")))
	write := func(name, text string) {
		l.check(os.WriteFile(filepath.Join(l.Root, name), []byte(text+"\nstimuli: [{say: hi}]"), 0o644))
	}
	up, err := filepath.Rel(l.Root, outside)
	l.check(err)
	for _, folder := range []string{outside, up, "link"} {
		write("warmup.yaml", "models: "+folder+"/models.yaml")
		for _, text := range []string{
			"models: DIR/models.yaml", "variants: {a: {models: DIR/models.yaml}}", "matrix: {models: [models.yaml, DIR/models.yaml]}",
			"cases: DIR/cases.csv", "cases: {file: DIR/cases.csv}", "setup: {key: id, cases: DIR/cases.csv, stimuli: [{say: hi}]}",
			"snapshot: DIR/mind.json", "snapshot: {from: DIR/slow.yaml}", "snapshot: {from: warmup.yaml}", "recording: DIR/new/r.jsonl",
			"mind: {run: [ls], files: DIR}", `mind: {run: [ls], files: "DIR/{{id}}"}`, "mind: {agent: DIR/models.yaml}",
			"config: {system: {file: DIR/cases.csv}}", "variants: {a: {personality: {file: DIR/cases.csv}}}", "matrix: {config.system: [a, {file: DIR/cases.csv}]}",
			"expect: [not: {judge: {rubric: {file: DIR/cases.csv}}}]", "setup: {stimuli: [history: {file: DIR/cases.csv}]}", "setup: {stimuli: [say: {text: {file: DIR/cases.csv}}]}",
			"setup: {stimuli: [say: {image: [DIR/a.png]}]}", `setup: {stimuli: [say: {image: {path: "DIR/{{id}}.png"}}]}`,
			"expect: [{run: [ls], files: DIR}]", `setup: {stimuli: [{say: hi, expect: [not: {run: [ls], files: "DIR/a{{id}}"}]}]}`,
		} {
			write("leaky.yaml", strings.ReplaceAll(text, "DIR", folder))
			l.wantError(l.post(http.StatusForbidden, "/experiments", `{"scenario": "leaky.yaml"}`), "is not under the folder")
		}
		l.wantError(l.post(http.StatusForbidden, "/minds", `{"name": "m", "settings": "warmup.yaml"}`), "is not under the folder")
	}
}
