package server

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/scenarios"
)

// maxDepth is how far below the server's folder files are listed. Deeper ones can still be run.
const maxDepth = 5

type yamlEntry struct {
	Path string `json:"path"`
	// Scenario is false for a models file, a warm-up or anything else.
	Scenario bool `json:"scenario"`
}

func (s *Server) listFiles(r *http.Request) (stored.Paged[yamlEntry], error) {
	all, err := s.yamlFiles(r.Context())
	return paged(r, all), err
}

func (s *Server) yamlFiles(ctx context.Context) ([]yamlEntry, error) {
	var all []yamlEntry
	found := map[string][]string{}
	err := fs.WalkDir(os.DirFS(s.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "node_modules" || strings.Count(name, "/") >= maxDepth) {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() || !isYAML(name) {
			return nil
		}
		if _, refused := s.yamlFile(name); refused == nil {
			path := filepath.Join(s.Root, name)
			folder := filepath.Dir(path)
			if _, seen := found[folder]; !seen {
				found[folder], _, _ = scenarios.Find(folder)
			}
			all = append(all, yamlEntry{name, slices.Contains(found[folder], path)})
		}
		return ctx.Err()
	})
	return all, err
}

type scenarioPlan struct {
	Name       string   `json:"name"`
	Hypothesis string   `json:"hypothesis,omitempty"`
	Variants   []string `json:"variants"`
	Cases      int      `json:"cases"`
	Trials     int      `json:"trials"`
	Recorded   bool     `json:"recorded"`
}

func (s *Server) loadScenario(name string) (*scenarios.Scenario, error) {
	path, err := s.yamlFile(name)
	if err != nil {
		return nil, err
	}
	if err := s.checkNamedFiles(path); err != nil {
		return nil, err
	}
	scenario, err := s.Lab.Load(path)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if !s.holds(scenario.Recording) {
		return nil, refuse(http.StatusForbidden, "%s links out of the folder that the server was started on; move it there, or use the command line", scenario.Recording)
	}
	return scenario, nil
}

func (s *Server) planScenario(r *http.Request) (scenarioPlan, error) {
	scenario, err := s.loadScenario(text(r, "path"))
	if err != nil {
		return scenarioPlan{}, err
	}
	_, noRecording := os.Stat(scenario.Recording)
	plan := scenarioPlan{Name: scenario.Name, Hypothesis: scenario.Hypothesis, Cases: len(scenario.Cases), Trials: scenario.Trials, Recorded: noRecording == nil}
	for _, v := range scenario.Variants {
		plan.Variants = append(plan.Variants, v.Name)
	}
	return plan, nil
}
