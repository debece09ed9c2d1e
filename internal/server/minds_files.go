package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/runs/stored"
)

// mindFiles sorts the YAML files by what they can be to a new mind, having tried each.
type mindFiles struct {
	Settings []offeredFile `json:"settings"`
	Models   []offeredFile `json:"models"`
	Refused  []refusedFile `json:"refused"`
	// Inherited names the models of the snapshot.
	Inherited []string `json:"inherited"`
}

type offeredFile struct {
	Path string `json:"path"`
	// Models names those that the mind has with this file alone.
	Models []string `json:"models"`
}

type refusedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (s *Server) listMindFiles(r *http.Request) (files mindFiles, _ error) {
	origin := stored.Origin{How: cmp.Or(text(r, "how"), stored.Created), Snapshot: text(r, "snapshot")}
	switch origin.How {
	case stored.Created, stored.Imported:
	case stored.Forked:
		setup, err := s.Lab.Stored().SetupOf(origin.Snapshot)
		if err != nil {
			return files, err
		}
		files.Inherited = slices.Sorted(maps.Keys(setup.Models))
	default:
		return files, refuse(http.StatusBadRequest, "how is %q; use create, import or fork", origin.How)
	}
	all, err := s.yamlFiles(r.Context())
	var others []string
	for _, file := range all {
		if models := s.modelsIn(file); len(models) > 0 {
			files.Models = append(files.Models, offeredFile{file.Path, models})
		} else {
			others = append(others, file.Path)
		}
	}
	for _, path := range others {
		if models, refusal := s.trySettings(origin, path, files.Models); refusal != nil {
			files.Refused = append(files.Refused, refusedFile{path, withoutFlags.Replace(refusal.Error())})
		} else {
			files.Settings = append(files.Settings, offeredFile{path, models})
		}
	}
	return files, err
}

// modelsIn is empty for any file but a sound models file.
func (s *Server) modelsIn(file yamlEntry) []string {
	if file.Scenario {
		return nil
	}
	models, _ := s.tryFiles(stored.Origin{How: stored.Created}, mindSetup{Models: file.Path})
	return models
}

// trySettings also accepts settings that only lack one of the models files.
func (s *Server) trySettings(origin stored.Origin, path string, modelsFiles []offeredFile) ([]string, error) {
	models, refusal := s.tryFiles(origin, mindSetup{Settings: path})
	if refusal == nil || s.namesModels(path) {
		return models, refusal
	}
	for _, file := range modelsFiles {
		if _, err := s.tryFiles(origin, mindSetup{Settings: path, Models: file.Path}); err == nil {
			return nil, nil
		}
	}
	return nil, refusal
}

func (s *Server) namesModels(name string) bool {
	path, err := s.yamlFile(name)
	return err == nil && tree.ReadYAML(path, new(problem.List)).Get("models") != nil
}

func (s *Server) tryFiles(origin stored.Origin, in mindSetup) (models []string, _ error) {
	options, err := s.mindOptions(in)
	if err != nil {
		return nil, err
	}
	setup, err := s.Lab.Stored().TryOptions(origin, options)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(setup.Models)), nil
}
