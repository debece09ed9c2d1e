package present

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/runs"
)

const judgeRole = "judge"

// settingRow is a setting that is not the same in all variants, with its value by variant.
type settingRow struct {
	Path   string            `json:"path"`
	Values map[string]string `json:"values"`
}

// unusedRow is a role or a model that a variant overrides and never called.
type unusedRow struct {
	Variant string `json:"variant"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
}

// routeRow is a role and a model that a variant called.
type routeRow struct {
	Variant, Role, Model string
	Lost, Aside          bool
}

func differingSettings(variants []runs.Variant) []settingRow {
	paths := map[string]bool{}
	for _, v := range variants {
		for path := range v.Settings {
			paths[path] = true
		}
	}
	rows := []settingRow{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		row, differs := settingRow{path, map[string]string{}}, false
		for _, v := range variants {
			value, isSet := v.Settings[path]
			if !isSet {
				value = canon.Absent
			}
			row.Values[v.Name] = value
			differs = differs || value != row.Values[variants[0].Name]
		}
		if differs {
			rows = append(rows, row)
		}
	}
	return rows
}

// routing is the part of a stored variant that says which models it calls.
type routing struct {
	Name   string
	Roles  map[string]string `json:"llm_roles"`
	Models map[string]json.RawMessage
	// Switches and Branch are set in the variant that branching made.
	Switches, Branch json.RawMessage
}

func (r routing) isBranch() bool { return r.Switches != nil || r.Branch != nil }

func (s *summary) unusedOverrides(routes []routeRow) []unusedRow {
	var scenario struct {
		Base     routing
		Variants []routing
	}
	rows, called := []unusedRow{}, map[unusedRow]bool{}
	// An imported run has no scenario. In one that stopped, the call may be still to come.
	if json.Unmarshal(s.run.Scenario, &scenario) != nil || s.Status != runs.Done {
		return rows
	}
	// A branch takes calls away from the overrides on purpose, and has only one of the cases that they were written for.
	if slices.ContainsFunc(scenario.Variants, routing.isBranch) {
		return rows
	}
	for _, r := range routes {
		if r.Role != judgeRole {
			called[unusedRow{r.Variant, "role", r.Role}], called[unusedRow{r.Variant, "model", r.Model}] = true, true
		}
	}
	for _, v := range scenario.Variants {
		for _, role := range slices.Sorted(maps.Keys(v.Roles)) {
			model, row := v.Roles[role], unusedRow{v.Name, "role", role}
			// The default role serves under other roles' names.
			served := called[row] || role == "default" && called[unusedRow{v.Name, "model", model}]
			if model != scenario.Base.Roles[role] && model != "none" && !served {
				rows = append(rows, row)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(v.Models)) {
			row := unusedRow{v.Name, "model", name}
			// A matrix sets a model for all variants, including those that are routed elsewhere.
			usedByAny := slices.ContainsFunc(routes, func(r routeRow) bool { return r.Model == name && r.Role != judgeRole })
			inMatrix := len(s.run.Plan.Variants[0].Axes) > 0
			if canon.Diff(v.Models[name], scenario.Base.Models[name]) != nil && !called[row] && (!inMatrix || !usedByAny) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func (s *summary) describeSettings(d *document) {
	variants := s.run.Plan.Variants
	var items []string
	for _, row := range s.Settings {
		a, b := row.Values[variants[0].Name], row.Values[variants[1].Name]
		if len(variants) > 2 || len(a)+len(b) > 60 {
			items = append(items, row.Path)
		} else {
			items = append(items, fmt.Sprintf("%s (%s → %s)", row.Path, a, b))
		}
	}
	switch {
	case items != nil:
		d.sayf("Settings that differ: %s.", strings.Join(items, ", "))
	case len(variants) > 1 && !s.isImported():
		d.sayf("The variants have the same settings.")
	}
	for _, row := range s.Unused[:min(len(s.Unused), mostNamed)] {
		d.warnf("%s overrides the %s %s, which was never called, so that override had no effect.", row.Variant, row.Kind, row.Name)
	}
	if more := len(s.Unused) - mostNamed; more > 0 {
		d.warnf("%d more overrides were never called; --format json lists them.", more)
	}
}
