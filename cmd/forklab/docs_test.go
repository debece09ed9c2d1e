package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/scenarios"
)

type page struct{ path, text string }

// block is a fenced block. savedAs is set when the line before it ends in "as `NAME`:".
type block struct{ savedAs, language, text string }

var fenced = regexp.MustCompile("(?ms)(?:as `([\\w.-]+)`:\n\n)?^(?:````(\\w*)\n(.*?)^````|```(\\w*)\n(.*?)^```)$")

func (p page) blocks() (all []block) {
	for _, m := range fenced.FindAllStringSubmatch(p.text, -1) {
		all = append(all, block{m[1], m[2] + m[4], m[3] + m[5]})
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachPage(t *testing.T, test func(*testing.T, page)) {
	root := testenv.Root(t)
	for _, path := range append(testenv.Manual(t), filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, page{path, string(must(os.ReadFile(path)))})
		})
	}
}

// readerFolder makes the folder that a page's commands assume, and returns a shell in it.
func readerFolder(t *testing.T) (dir string, shell func(script string) string) {
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/docs")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "scenarios", "examples"), os.DirFS(filepath.Join(testenv.Root(t), "scenarios", "examples"))); err != nil {
		t.Fatal(err)
	}
	server := mockmodel.Handle(respond)
	t.Cleanup(server.Close)
	return dir, func(script string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
		command.Dir, command.WaitDelay = dir, time.Second
		command.Env = append(os.Environ(), "FORKLAB_STORE=.forklab")
		for _, name := range []string{"SMALL_URL", "LARGE_URL", "LLAMA_URL"} {
			command.Env = append(command.Env, name+"="+server.URL+"/v1")
		}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v\n%s", script, err, out)
		}
		return string(out)
	}
}

// Blocks marked sh are run. Those marked bash need a server, packages or a cluster.
func TestTheDocsCommandsRun(t *testing.T) {
	t.Parallel()
	failing := regexp.MustCompile(`(?m)^(.*?) +# exits (\d)$`)
	eachPage(t, func(t *testing.T, p page) {
		if !slices.ContainsFunc(p.blocks(), func(b block) bool { return b.language == "sh" }) {
			return
		}
		dir, shell := readerFolder(t)
		shell("forklab init && forklab run recall.yaml")
		for _, b := range p.blocks() {
			if b.savedAs != "" {
				if err := os.WriteFile(filepath.Join(dir, b.savedAs), []byte(b.text), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if b.language == "sh" {
				shell(failing.ReplaceAllString(b.text, `code=0; $1 || code=$$?; [ $$code = $2 ]`))
			}
		}
	})
}

func TestTheReadmeShowsTheRealReport(t *testing.T) {
	t.Parallel()
	_, shell := readerFolder(t)
	runID := regexp.MustCompile(`\d{8}-\d{6}-\w+`)
	printed := runID.ReplaceAllString(shell("forklab run scenarios/examples/recall.yaml 2>/dev/null"), "ID")
	readme := page{text: string(must(os.ReadFile(filepath.Join(testenv.Root(t), "README.md"))))}
	shown := slices.IndexFunc(readme.blocks(), func(b block) bool { return b.language == "text" })
	if runID.ReplaceAllString(readme.blocks()[shown].text, "ID") != printed {
		t.Errorf("the README's output is not this:\n%s", printed)
	}
}

func TestTheDocsNameOnlyRealCommandsAndFlags(t *testing.T) {
	mention := regexp.MustCompile("(?m)(?:^|[`:-] ?|exec | {2})forklab ([a-z][^`|#&;\n]*)")
	eachPage(t, func(t *testing.T, p page) {
		code := regexp.MustCompile("`forklab [^`]*`").FindAllString(p.text, -1)
		for _, b := range p.blocks() {
			if b.language != "text" {
				code = append(code, b.text)
			}
		}
		for _, m := range mention.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			line, _, _ := strings.Cut(m[1], " -- ")
			words, command := strings.Fields(line), &cli.Command{Subcommands: newApp().Commands}
			for len(words) > 0 && command.Command(words[0]) != nil {
				words, command = words[1:], command.Command(words[0])
			}
			if command.Name == "" {
				t.Errorf("forklab %s: no such command", line)
			}
			for _, word := range words {
				name, isFlag := strings.CutPrefix(word, "--")
				if isFlag && name != "help" && !slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }) {
					t.Errorf("forklab %s: no flag %s", line, word)
				}
			}
		}
	})
}

func TestTheDocsYAMLFitsTheSchema(t *testing.T) {
	document := must(jsonschema.UnmarshalJSON(strings.NewReader(scenarios.Schema()))).(map[string]any)
	// Pages show parts of scenarios too.
	delete(document, "required")
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("scenario.json")
	eachPage(t, func(t *testing.T, p page) {
		for _, b := range p.blocks() {
			if b.language != "yaml" {
				continue
			}
			var value map[string]any
			if err := yaml.Unmarshal([]byte(b.text), &value); err != nil {
				t.Fatalf("%s\n%v", b.text, err)
			}
			switch {
			case value["jobs"] != nil || value["apiVersion"] != nil:
				continue
			case value["grant"] != nil:
				value["say"] = "Hello."
				value = map[string]any{"stimuli": []any{value}}
			case value["default"] != nil || value["small"] != nil:
				value = map[string]any{"models": value}
			}
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s\n%v", b.text, err)
			}
		}
	})
}

func TestTheDocsLinksResolve(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	readme := string(must(os.ReadFile(filepath.Join(testenv.Root(t), "README.md"))))
	eachPage(t, func(t *testing.T, p page) {
		if name := must(filepath.Rel(testenv.Root(t), p.path)); name != "README.md" && !strings.Contains(readme, fmt.Sprintf("(%s)", name)) {
			t.Error("the README does not list this page")
		}
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(p.text, ""), -1) {
			file, anchor, _ := strings.Cut(m[1], "#")
			path := p.path
			if file != "" {
				path = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: no such file", m[1])
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: no such heading", m[1])
			}
		}
	})
}
