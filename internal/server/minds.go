package server

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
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
	if options.Model = in.Model; in.Settings != "" {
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
	if options.Kind = in.Kind; err != nil {
		return stored.Mind{}, err
	}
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

func (s *Server) listState(r *http.Request) (stored.Paged[minds.Row], error) {
	view, err := s.view(r)
	kind, search := text(r, "kind"), strings.ToLower(text(r, "search"))
	return paged(r, slices.DeleteFunc(view.Rows, func(row minds.Row) bool {
		return cmp.Or(kind, row.Kind) != row.Kind || !strings.Contains(strings.ToLower(row.Key+" "+row.Text), search)
	})), err
}

func (s *Server) listHistory(r *http.Request) (stored.Paged[stored.Commit], error) {
	return s.Lab.Stored().History(r.PathValue("mind"), pageOf(r))
}

func (s *Server) listReceipts(r *http.Request) (page stored.Paged[admission.Commit], _ error) {
	_, frozen, err := s.Lab.Stored().LoadMind(r.PathValue("mind"))
	if err != nil {
		return page, err
	}
	if frozen.Setup.Kind == "process" || !selfstate.Has(frozen.Snapshot.State) {
		return paged(r, page.Items), nil
	}
	record, err := selfstate.Read(frozen.Snapshot.State)
	if err != nil {
		return page, err
	}
	commits := slices.Clone(record.Commits())
	slices.Reverse(commits)
	return paged(r, commits), nil
}

func (s *Server) listAttempts(r *http.Request) (stored.Paged[stored.Attempt], error) {
	return s.Lab.Stored().Attempts(r.PathValue("mind"), "", pageOf(r))
}

type verified struct {
	Commits int `json:"commits"`
}

func (s *Server) verifyMind(r *http.Request) (verified, error) {
	commits, err := s.Lab.Stored().Verify(r.PathValue("mind"))
	return verified{commits}, err
}

func (s *Server) sendStimulus(r *http.Request, message stored.Message) (stored.Sent, error) {
	if err := s.checkCommand(s.Lab.Stored().LoadMind(r.PathValue("mind"))); err != nil {
		return stored.Sent{}, err
	}
	sent, err := s.Lab.Stored().Send(r.Context(), r.PathValue("mind"), message)
	sent.Tape = ""
	return sent, err
}

func (s *Server) exportMind(r *http.Request) (download, error) {
	data, err := s.Lab.Stored().Export("mind:" + r.PathValue("mind"))
	return download{r.PathValue("mind") + ".mind.json", data}, err
}

type comparison struct {
	stored.Comparison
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
	rows := paged(r, c.Rows)
	c.A, c.B, c.Rows = r.PathValue("mind"), r.PathValue("other"), rows.Items
	return comparison{c, rows.Total}, err
}
