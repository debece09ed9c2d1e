package child

import (
	"os"
	"path/filepath"
	"slices"
)

// partsOfSystem cannot be hidden, even where one is a user's home folder.
var partsOfSystem = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local", "/usr/local/bin"}

// OriginLink, in a folder that a fleet's worker has put together, leads to the one that it stands for.
const OriginLink = ".forklab/origin"

// hiddenFolders are the user's own that the system's would show, as when a study lies in /usr/src/app. Parents come first.
func hiddenFolders(scenarioDir string) (hidden []string) {
	home, _ := os.UserHomeDir()
	for _, path := range []string{home, scenarioDir, filepath.Join(scenarioDir, OriginLink)} {
		path, err := filepath.EvalSymlinks(path)
		if err == nil && isSystems(path) && !slices.Contains(systemFolders, path) && !slices.Contains(partsOfSystem, path) {
			hidden = append(hidden, path)
		}
	}
	slices.Sort(hidden)
	return slices.Compact(hidden)
}

// systemShows is true of a path that needs no mount of its own.
func (v *view) systemShows(path string) bool {
	return isSystems(path) && !slices.ContainsFunc(v.hidden, func(folder string) bool { return within(path, folder) })
}
