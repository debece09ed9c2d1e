package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/testing/testenv"
)

var updateReference = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

const referenceMarker = "<!-- The rest comes from the commands' help: go test ./cmd/forklab -run Reference -update -->\n"

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	path := filepath.Join(testenv.Root(t), "docs", "commands.md")
	have := string(must(os.ReadFile(path)))
	head, _, _ := strings.Cut(have, referenceMarker)
	want := head + referenceMarker + reference("", newApp().VisibleCommands())
	if *updateReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if have != want {
		t.Error("docs/commands.md is out of date; run: go test ./cmd/forklab -run Reference -update")
	}
}

func reference(parent string, commands []*cli.Command) string {
	var out strings.Builder
	for _, command := range commands {
		name := parent + command.Name
		if len(command.Subcommands) > 0 {
			out.WriteString(reference(name+" ", command.VisibleCommands()))
			continue
		}
		fmt.Fprintf(&out, "\n## %s\n\n`%s`: %s.\n", name, strings.TrimSpace("forklab "+name+" "+command.ArgsUsage), command.Usage)
		header := "\n| Flag | |\n|---|---|\n"
		for _, f := range command.VisibleFlags() {
			if names, usage, _ := strings.Cut(f.String(), "\t"); f.Names()[0] != "store" {
				fmt.Fprintf(&out, "%s| `%s` | %s |\n", header, names, strings.ReplaceAll(usage, "|", `\|`))
				header = ""
			}
		}
	}
	return out.String()
}
