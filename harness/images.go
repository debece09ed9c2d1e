package harness

import (
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// How the names of a run's copies of image files start. A warm-up's paths start at its own folder.
const (
	imagesFolder = "images/"
	ownImages    = imagesFolder + "main-"
	warmupImages = imagesFolder + "warmup-"
)

func addImages(files map[string][]byte, s *scenarios.Scenario) {
	for key, data := range s.ImageFiles() {
		files[ownImages+key] = data
	}
	if s.Warmup != nil {
		for key, data := range s.Warmup.Images {
			files[warmupImages+key] = data
		}
	}
}

// withImageDigests leaves the digest of a scenario without images as it is.
func withImageDigests(digest string, files map[string][]byte) string {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(name, imagesFolder) {
			digest = canon.Hash(digest, name, string(files[name]))
		}
	}
	return digest
}

func restoreImages(run *runs.Run, s *scenarios.Scenario) error {
	names, err := rundata.AttachmentNames(run)
	if err != nil {
		return err
	}
	for prefix, owner := range map[string]*scenarios.Scenario{ownImages: s, warmupImages: s.Warmup} {
		if owner == nil {
			continue
		}
		owner.Images = map[string][]byte{}
		for _, name := range filter(names, func(name string) bool { return strings.HasPrefix(name, prefix) }) {
			owner.Images[name[len(prefix):]], err = rundata.ReadFile(run, name)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
