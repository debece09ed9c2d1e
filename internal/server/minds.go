package server

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
)

func (s *Server) listMinds(r *http.Request) (stored.Paged[stored.Mind], error) {
	return s.Lab.Stored().Minds(pageOf(r))
}

// mindSetup names a new mind, and the files under the server's folder that set it up.
type mindSetup struct {
	Name     string `json:"name"`
	Settings string `json:"settings,omitempty"`
	Models   string `json:"models,omitempty"`
	Model    string `json:"model,omitempty"`
}

func (s *Server) mindOptions(in mindSetup) (options stored.MindOptions, err error) {
	options.Model = in.Model
	if in.Settings != "" {
		options.Settings, err = s.yamlFile(in.Settings)
	}
	if err == nil && in.Settings != "" {
		err = s.checkNamedFiles(options.Settings)
	}
	if err == nil && in.Models != "" {
		options.Models, err = s.yamlFile(in.Models)
	}
	return options, err
}

type createRequest struct {
	mindSetup
	Kind string `json:"kind,omitempty"`
}

func (s *Server) createMind(r *http.Request, in createRequest) (stored.Mind, error) {
	options, err := s.mindOptions(in.mindSetup)
	if err != nil {
		return stored.Mind{}, err
	}
	options.Kind = in.Kind
	return s.Lab.Stored().Create(r.Context(), in.Name, options)
}

func (s *Server) importMind(r *http.Request, archive upload) (stored.Mind, error) {
	options, err := s.mindOptions(mindSetup{Settings: text(r, "settings"), Models: text(r, "models"), Model: text(r, "model")})
	if err != nil {
		return stored.Mind{}, err
	}
	return s.Lab.Stored().Import(r.Context(), bytes.NewReader(archive), text(r, "name"), options, 0)
}

// checkCommand refuses a mind whose command is from outside the server's folder.
func (s *Server) checkCommand(_ any, frozen *stored.Frozen, err error) error {
	if err != nil || frozen.Setup.Program == nil {
		return err
	}
	return s.checkFolder("mind", frozen.Setup.Dir)
}

func (s *Server) view(r *http.Request) (stored.View, error) {
	return s.Lab.Stored().View(r.Context(), "mind:"+r.PathValue("mind"))
}

type mindDetail struct {
	stored.Mind
	Setup stored.Setup `json:"setup"`
	// Rows counts the rows of its state by kind.
	Rows map[string]int `json:"rows"`
}

func (s *Server) getMind(r *http.Request) (mindDetail, error) {
	view, err := s.view(r)
	if err != nil {
		return mindDetail{}, err
	}
	detail := mindDetail{*view.Mind, view.Setup, map[string]int{}}
	for _, row := range view.Rows {
		detail.Rows[row.Kind]++
	}
	return detail, nil
}

// stateRow is a row with its score and relations as `mind show` words them.
type stateRow struct {
	minds.Row
	ScoreText     string   `json:"score_text,omitempty"`
	RelationLines []string `json:"relation_lines,omitempty"`
}

func (s *Server) listState(r *http.Request) (stored.Paged[stateRow], error) {
	view, err := s.view(r)
	kind, search := text(r, "kind"), strings.ToLower(text(r, "search"))
	page := paged(r, slices.DeleteFunc(view.Rows, func(row minds.Row) bool {
		return cmp.Or(kind, row.Kind) != row.Kind || !strings.Contains(strings.ToLower(row.Key+" "+row.Text), search)
	}))
	return shownAs(page, func(row minds.Row) stateRow {
		return stateRow{row, present.RowScore(row.Score), stored.RelationsOf(row)}
	}), err
}

// shownAs adds to each item of a page what the pages need beside it.
func shownAs[T, Shown any](page stored.Paged[T], show func(T) Shown) stored.Paged[Shown] {
	shown := stored.Paged[Shown]{Items: []Shown{}, Total: page.Total}
	for _, item := range page.Items {
		shown.Items = append(shown.Items, show(item))
	}
	return shown
}

type verified struct {
	Commits int `json:"commits"`
}

func (s *Server) verifyMind(r *http.Request) (verified, error) {
	commits, err := s.Lab.Stored().Verify(r.PathValue("mind"))
	return verified{commits}, err
}

func (s *Server) exportMind(r *http.Request) (download, error) {
	data, err := s.Lab.Stored().Export("mind:" + r.PathValue("mind"))
	return download{r.PathValue("mind") + ".mind.json", data}, err
}

type comparedKind struct {
	stored.KindCount
	Scores [2]string `json:"scores"`
}

type comparedRow struct {
	stored.RowDifference
	present.RowContrast
}

// comparison has its scores and relations as `compare` words them.
type comparison struct {
	stored.Comparison
	Kinds []comparedKind `json:"kinds"`
	Rows  []comparedRow  `json:"rows"`
	// TotalRows counts the rows that differ, of which Rows is a page.
	TotalRows int `json:"total_rows"`
}

func (s *Server) compareMinds(r *http.Request) (comparison, error) {
	// A mind's name means the mind, also where a snapshot has the same.
	side := func(name string) string {
		if _, err := s.Lab.Stored().Mind(name); err == nil {
			return "mind:" + name
		}
		return name
	}
	c, err := s.Lab.Stored().Compare(r.Context(), side(r.PathValue("mind")), side(r.PathValue("other")))
	c.A = r.PathValue("mind")
	c.B = r.PathValue("other")
	kinds := shownAs(stored.Paged[stored.KindCount]{Items: c.Kinds}, func(kind stored.KindCount) comparedKind {
		return comparedKind{kind, present.ScoresApart(kind.MeanA, kind.MeanB)}
	})
	rows := shownAs(paged(r, c.Rows), func(row stored.RowDifference) comparedRow { return comparedRow{row, present.ContrastOf(row)} })
	return comparison{c, kinds.Items, rows.Items, rows.Total}, err
}
