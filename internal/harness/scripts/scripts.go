// Package scripts finds the source files behind a command, so that an edit to one is noticed.
package scripts

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxSource bounds a file that is searched for imports, and maxFiles the search.
	maxSource = 1 << 20
	maxFiles  = 2000
)

var (
	extensions = strings.Fields(".py .js .mjs .cjs .ts .mts .sh .bash .rb .pl .php .lua .r .jl .go .java")
	// pythonImport has the module after `from`, if any, and the names after `import`.
	pythonImport = regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#;]+)`)
	relativePath = regexp.MustCompile(`["' \t](\.\.?/[\w./-]+)`)
)

// Of is Digests for all the programs that a resolved scenario starts.
func Of(dir string, resolved []byte) map[string]string {
	return Digests(dir, commandsIn(gjson.ParseBytes(resolved)))
}

// commandsIn finds those of the mind, of the warm-up's mind and of every tool, scorer and `run` expectation.
func commandsIn(value gjson.Result) (commands [][]string) {
	value.ForEach(func(key, item gjson.Result) bool {
		isScorer := key.Str == "data" && slices.Contains([]string{"command", "run"}, value.Get("kind").Str)
		switch {
		case slices.Contains([]string{"command", "run", "continue"}, key.Str) || isScorer:
			var command []string
			for _, word := range item.Array() {
				command = append(command, word.Str)
			}
			commands = append(commands, command)
		case item.Type == gjson.JSON && !slices.Contains([]string{"base", "variants", "data"}, key.Str):
			commands = append(commands, commandsIn(item)...)
		}
		return true
	})
	return commands
}

// Digests has one for each script that a command names, for each program of its own in dir, and for
// the local files that those import by name. It goes by paths relative to dir. Installed packages are left out.
func Digests(dir string, commands [][]string) map[string]string {
	f := finder{dir: dir}
	for _, command := range commands {
		for i, word := range command {
			if i > 0 && command[i-1] == "-m" {
				f.addModule(dir, dir, word+".__main__")
				continue
			}
			path := word
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, word)
			}
			if isSource(path) || i == 0 && strings.Contains(word, "/") && f.isOwnProgram(path) {
				f.add(filepath.Dir(path), path)
			}
		}
	}
	return f.digests
}

type finder struct {
	dir     string
	digests map[string]string
}

func isSource(path string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// isOwnProgram leaves out an interpreter, which lies elsewhere or is a link, as in a virtual environment.
func (f *finder) isOwnProgram(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && filepath.IsLocal(f.name(path))
}

func (f *finder) name(path string) string {
	name, err := filepath.Rel(f.dir, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(name)
}

// add takes a file that may not exist. Python looks for its imports in root.
func (f *finder) add(root, path string) {
	name := f.name(path)
	if f.digests[name] != "" || len(f.digests) >= maxFiles {
		return
	}
	digest, start := read(path)
	if digest == "" {
		return
	}
	if f.digests == nil {
		f.digests = map[string]string{}
	}
	f.digests[name] = digest
	firstLine, _, _ := strings.Cut(start, "\n")
	hasShebang := strings.HasPrefix(firstLine, "#!")
	switch {
	case filepath.Ext(path) == ".py" || hasShebang && strings.Contains(firstLine, "python"):
		f.followPython(root, filepath.Dir(path), start)
	case isSource(path) || hasShebang:
		f.followPaths(filepath.Dir(path), start)
	}
}

func read(path string) (digest, start string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", ""
	}
	file, err := os.Open(path)
	if err != nil {
		return "", ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	head, _ := io.ReadAll(io.TeeReader(io.LimitReader(file, maxSource), hash))
	_, _ = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)[:8]), string(head)
}

func (f *finder) followPython(root, folder, source string) {
	for _, match := range pythonImport.FindAllStringSubmatch(source, -1) {
		module := strings.TrimLeft(match[1], ".")
		base := root
		if dots := len(match[1]) - len(module); dots > 0 {
			base = filepath.Join(folder, strings.Repeat("../", dots-1))
		}
		f.addModule(root, base, module)
		for name := range strings.SplitSeq(strings.Trim(match[2], "()"), ",") {
			if words := strings.Fields(name); len(words) > 0 {
				f.addModule(root, base, module+"."+words[0])
			}
		}
	}
}

// addModule adds each package on the way to a dotted name.
func (f *finder) addModule(root, base, module string) {
	for _, part := range strings.FieldsFunc(module, func(r rune) bool { return r == '.' }) {
		base = filepath.Join(base, part)
		f.add(root, base+".py")
		f.add(root, filepath.Join(base, "__init__.py"))
	}
}

func (f *finder) followPaths(folder, source string) {
	for _, match := range relativePath.FindAllStringSubmatch(source, -1) {
		for _, ending := range []string{"", ".js", ".ts", "/index.js", "/index.ts"} {
			if path := filepath.Join(folder, match[1]+ending); isSource(path) {
				f.add(filepath.Dir(path), path)
			}
		}
	}
}
