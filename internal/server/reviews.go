package server

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// These routes know a fork by its key alone, so that a reviewer's page never holds a variant's name or a grade.

type reviewSample struct {
	// Cases is zero until a sample is drawn, and again once forks have finished that it could not draw.
	Cases int `json:"cases"`
	// HasMore says that the run has cases left to draw.
	HasMore bool          `json:"has_more"`
	Forks   []sampledFork `json:"forks"`
}

type sampledFork struct {
	Key string `json:"key"`
	// Passed is the reviewer's verdict.
	Passed *bool `json:"passed"`
}

func blindSample(run *runs.Run, book *reviews.Book) reviewSample {
	sample := reviewSample{Forks: []sampledFork{}}
	if book.Sample.Among != run.Totals.Done {
		return sample
	}
	sample.Cases = book.Sample.Cases
	sample.HasMore = sample.Cases < run.Plan.Cases || run.Plan.Cases == 1 && sample.Cases < run.Plan.Trials
	verdicts := book.ByFork()
	for _, drawn := range book.Sample.Forks {
		fork := sampledFork{Key: drawn.Key}
		if review, has := verdicts[drawn.ID]; has {
			fork.Passed = &review.Passed
		}
		sample.Forks = append(sample.Forks, fork)
	}
	return sample
}

func (s *Server) openReviews(r *http.Request) (*runs.Run, *reviews.Book, error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return nil, nil, err
	}
	book, err := reviews.Read(run)
	if err != nil {
		return nil, nil, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return run, book, nil
}

func (s *Server) getSample(r *http.Request) (reviewSample, error) {
	run, book, err := s.openReviews(r)
	if err != nil {
		return reviewSample{}, err
	}
	return blindSample(run, book), nil
}

type drawRequest struct {
	Cases int `json:"cases,omitempty"`
}

func (s *Server) drawSample(r *http.Request, in drawRequest) (reviewSample, error) {
	run, _, err := s.openReviews(r)
	if err != nil {
		return reviewSample{}, err
	}
	if in.Cases < 0 {
		return reviewSample{}, refuse(http.StatusBadRequest, "cases is %d; use 1 or more", in.Cases)
	}
	_, book, err := reviews.Draw(run, cmp.Or(in.Cases, reviews.DefaultCases))
	if errors.As(err, new(reviews.NothingToDrawError)) {
		return reviewSample{}, refuse(http.StatusConflict, "%v", err)
	}
	if err != nil {
		return reviewSample{}, err
	}
	return blindSample(run, book), nil
}

func (s *Server) openSampled(r *http.Request) (*runs.Run, reviews.ID, error) {
	run, book, err := s.openReviews(r)
	if err != nil {
		return nil, reviews.ID{}, err
	}
	key := r.PathValue("key")
	i := slices.IndexFunc(book.Sample.Forks, func(drawn reviews.Drawn) bool { return drawn.Key == key })
	if i < 0 {
		return nil, reviews.ID{}, refuse(http.StatusNotFound, "the run's sample has no fork %q; load it again", key)
	}
	return run, book.Sample.Forks[i].ID, nil
}

func (s *Server) getBlindFork(r *http.Request) (blind present.Blind, err error) {
	run, id, err := s.openSampled(r)
	if err != nil {
		return blind, err
	}
	err = s.views.use(run, func(cached *cachedRun) (err error) {
		if cached.journal == nil {
			if cached.journal, err = rundata.OpenJournal(run); err != nil {
				return err
			}
		}
		if len(cached.cases) == 0 {
			if cached.cases, err = present.CasesByID(run); err != nil {
				return err
			}
		}
		blind, err = present.BlindFork(cached.journal, id, cached.cases[id.Case])
		return err
	})
	return blind, err
}

type verdictRequest struct {
	Passed *bool `json:"passed,omitempty"`
	// Withdraw takes a verdict back.
	Withdraw bool `json:"withdraw,omitempty"`
}

func (s *Server) reviewFork(r *http.Request, in verdictRequest) (sampledFork, error) {
	run, id, err := s.openSampled(r)
	switch {
	case err != nil:
	case in.Withdraw == (in.Passed != nil):
		err = refuse(http.StatusBadRequest, "give either passed, as true or false, or withdraw")
	case in.Withdraw:
		err = reviews.Withdraw(run, id)
	default:
		err = reviews.Add(run, reviews.Review{ID: id, Passed: *in.Passed})
	}
	return sampledFork{Key: r.PathValue("key"), Passed: in.Passed}, err
}
