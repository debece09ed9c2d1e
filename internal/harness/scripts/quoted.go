package scripts

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// quotedPath stops at a placeholder, so "prompts/{name}.txt" gives its folder. It is slow to compile, and only a fleet needs it.
var quotedPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[\"'`]([\\pL\\pN_.][\\pL\\pN_./-]*)") })

// Quoted has a digest of each file that some scripts in dir may open, as they have its name or its
// folder's in quotes. It leaves out hidden files, which may hold keys, and those over a megabyte.
func Quoted(dir string, scripts map[string]string) map[string]string {
	f := finder{dir: dir, digests: map[string]string{}}
	for _, script := range slices.Sorted(maps.Keys(scripts)) {
		path := filepath.Join(dir, script)
		_, source := read(path)
		for _, match := range quotedPath().FindAllStringSubmatch(source, -1) {
			if isHidden(match[1]) {
				continue
			}
			f.addQuoted(filepath.Join(dir, match[1]))
			f.addQuoted(filepath.Join(filepath.Dir(path), match[1]))
		}
	}
	return f.digests
}

func (f *finder) addQuoted(path string) {
	f.addSmall(path)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !isHidden(entry.Name()) {
			f.addSmall(filepath.Join(path, entry.Name()))
		}
	}
}

// isHidden is true of "." and ".." too, which scripts quote for many reasons.
func isHidden(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }

func (f *finder) addSmall(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSource || len(f.digests) >= maxFiles {
		return
	}
	if name := f.name(path); f.digests[name] == "" {
		f.digests[name] = Digest(path)
	}
}

// Digest is a file's, or empty if there is none to read.
func Digest(path string) string {
	digest, _ := read(path)
	return digest
}
