// Package build names the running program's build.
package build

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// The keys of an identity.
const (
	prefix     = "build."
	toolchain  = prefix + "go"
	platform   = prefix + "platform"
	version    = prefix + "version"
	commit     = prefix + "commit"
	commitTime = prefix + "commit_time"
	modified   = prefix + "modified"
	// moduleSum is the checksum of the source that `go install` downloaded.
	moduleSum = prefix + "sum"
	// binary stands in where neither a commit nor a checksum names the source.
	binary = prefix + "binary"
)

// headBytes of an executable hold the hash that the linker made of all of it:
// the build id on Linux, and the UUID on macOS. Reading the rest would slow every command.
const headBytes = 64 << 10

var own = sync.OnceValue(func() map[string]string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	path, _ := os.Executable()
	return identify(info, path)
})

// Identity returns the build's part of a runtime identity.
func Identity() map[string]string { return maps.Clone(own()) }

func identify(info *debug.BuildInfo, executable string) map[string]string {
	id := map[string]string{toolchain: runtime.Version(), platform: runtime.GOOS + "/" + runtime.GOARCH, version: info.Main.Version}
	keys := map[string]string{"vcs.revision": commit, "vcs.time": commitTime, "vcs.modified": modified}
	for _, setting := range info.Settings {
		if key := keys[setting.Key]; key != "" {
			id[key] = setting.Value
		}
	}
	if info.Main.Sum != "" {
		id[moduleSum] = info.Main.Sum
	}
	sourceIsNamed := id[modified] == "false" || id[modified] == "" && id[moduleSum] != ""
	if !sourceIsNamed || slices.ContainsFunc(info.Deps, isFromFolder) {
		id[binary] = fingerprint(executable)
	}
	return id
}

// isFromFolder reports whether a dependency came from a workspace or a `replace`, which no version pins.
func isFromFolder(module *debug.Module) bool {
	if module.Replace != nil {
		module = module.Replace
	}
	return module.Version == "" || module.Version == "(devel)"
}

func fingerprint(executable string) string {
	file, err := os.Open(executable)
	if err != nil {
		return unreadable
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, readErr := io.Copy(hash, io.LimitReader(file, headBytes))
	size, seekErr := file.Seek(0, io.SeekEnd)
	if readErr != nil || seekErr != nil {
		return unreadable
	}
	return fmt.Sprintf("%d-%.8x", size, hash.Sum(nil))
}

// unreadable is the fingerprint of a program that cannot read its own file. It equals no other.
const unreadable = "unreadable"

// Name is the module's version, which for an untagged commit holds its time and hash, and the toolchain.
func Name() string {
	id := own()
	return id[version] + " " + id[toolchain] + " " + id[platform]
}

// Differences lists what suggests that this build has other code than the one in a runtime identity.
func Differences(other map[string]string) []string { return differences(own(), other) }

// Between is Differences for any two identities.
func Between(one, other map[string]string) []string { return differences(one, other) }

// Names reports whether a key of a runtime identity is one of the build's.
func Names(key string) bool { return strings.HasPrefix(key, prefix) }

func differences(own, other map[string]string) (found []string) {
	all := maps.Clone(own)
	maps.Copy(all, other)
	bothNamed := all[binary] == ""
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if !strings.HasPrefix(key, prefix) || key == platform {
			continue
		}
		// A clone knows a release's commit, and a download its checksum. Both know its version.
		isOneSided := own[key] == "" || other[key] == ""
		if bothNamed && isOneSided && slices.Contains([]string{commit, commitTime, modified, moduleSum}, key) {
			continue
		}
		if own[key] != other[key] || own[key] == unreadable {
			found = append(found, fmt.Sprintf("%s is %q, not %q", key, own[key], other[key]))
		}
	}
	return found
}
