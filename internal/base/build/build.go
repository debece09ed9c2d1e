// Package build names the running program's build.
package build

import (
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

const (
	prefix   = "build."
	platform = prefix + "platform"
)

// Identity returns the build's part of a runtime identity.
func Identity() map[string]string {
	id := map[string]string{prefix + "go": runtime.Version(), platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		id[prefix+"version"] = info.Main.Version
		names := map[string]string{"vcs.revision": "commit", "vcs.time": "commit_time", "vcs.modified": "modified"}
		for _, setting := range info.Settings {
			if name := names[setting.Key]; name != "" {
				id[prefix+name] = setting.Value
			}
		}
	}
	// Two builds of uncommitted code would otherwise always look alike.
	if id[prefix+"modified"] != "false" {
		path, _ := os.Executable()
		if info, err := os.Stat(path); err == nil {
			id[prefix+"size"] = strconv.FormatInt(info.Size(), 10)
		}
	}
	return id
}

// Name is the module's version, which for an untagged commit holds its time and hash, and the toolchain.
func Name() string {
	id := Identity()
	return id[prefix+"version"] + " " + id[prefix+"go"] + " " + id[platform]
}

// Differences lists how this build differs from the one in a runtime identity, apart from its platform.
func Differences(other map[string]string) (differences []string) {
	own := Identity()
	all := maps.Clone(own)
	maps.Copy(all, other)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if strings.HasPrefix(key, prefix) && key != platform && own[key] != other[key] {
			differences = append(differences, key+" is "+strconv.Quote(own[key])+", not "+strconv.Quote(other[key]))
		}
	}
	return differences
}
