package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// maxRetryAfter is the longest wait that is worth sitting out. A longer one means a spent quota.
const maxRetryAfter = 5 * time.Minute

// interpret reads an answer, live or recorded, in the same way. A rejection of the request itself is an answer.
func interpret(p *prepared, answer tape.Answer) (wire.Reply, *fault) {
	if p.Tool != nil {
		return wire.Reply{}, nil
	}
	reply, err := p.endpoint.Answer(answer.Status, answer.Body, p.rules)
	reported, isReported := errors.AsType[*wire.Error](err)
	job, isPending := errors.AsType[*wire.Pending](err)
	switch {
	case isPending:
		failure := lasting(recorder.InvalidOutput, err.Error())
		failure.job = job
		return reply, failure
	// That a stored object does not exist is an answer too.
	case isReported && (reported.Rejects() || reported.Status == http.StatusNotFound && p.endpoint.Modelless && p.uses.ID != ""):
		return wire.Reply{Outcome: recorder.Rejected, Reported: reported}, nil
	case isReported:
		return reply, reportedFailure(reported, answer.Status, p.Model)
	case errors.Is(err, wire.ErrCut):
		return reply, passing(recorder.TransportFailed, err.Error())
	case err != nil:
		return reply, lasting(recorder.InvalidOutput, err.Error())
	}
	if t := answer.Translation; t != nil && t.APIs != "" {
		reply.Usage = t.Usage
		reply.Outcome = t.Outcome
		reply.Served = t.Served
	}
	return reply, nil
}

// reportedFailure goes by what an error means, even if it came inside a response whose status was 200.
func reportedFailure(e *wire.Error, sentStatus int, model *provider.Model) *fault {
	failure := lasting(recorder.BackendFailed, fmt.Sprintf("HTTP %d: %s", e.Status, e.Message))
	if sentStatus == http.StatusOK {
		failure.Message = e.Error()
		failure.reported = true
	}
	switch {
	case e.Status == http.StatusUnauthorized, e.Status == http.StatusForbidden:
		// The body is left out: servers quote part of the key in it.
		failure = halting(recorder.CredentialsUnavailable, fmt.Sprintf("access was refused (HTTP %d); %s", e.Status, model.CredentialMend()))
	case e.BlamesAccount():
		failure.Stops = true
	case e.Status == http.StatusNotFound:
		failure.Message += "; check its base_url and model"
	case e.Status == http.StatusTooManyRequests:
		failure.retryable = true
		failure.throttled = true
	default:
		failure.retryable = e.Status == 0 || e.Status >= 500 || e.Status == http.StatusRequestTimeout || e.Status == http.StatusConflict
	}
	failure.unbilled = sentStatus != http.StatusOK
	failure.retryAfter = e.RetryAfter
	return failure
}

// heed takes in what a response's header says about trying again.
func (f *fault) heed(header http.Header) {
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && !f.Stops {
		f.retryable = should
	}
	f.retryAfter = cmp.Or(retryAfter(header), f.retryAfter)
	if f.retryAfter > maxRetryAfter && !f.Stops {
		f.Stops = true
		f.retryable = false
		f.Message += fmt.Sprintf("; it asks for a wait of %s", f.retryAfter.Round(time.Second))
	}
}

func retryAfter(header http.Header) time.Duration {
	const year = 365 * 24 * time.Hour
	for _, field := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"X-Amz-Retry-After", time.Millisecond}, {"Retry-After", time.Second}} {
		if count, err := strconv.ParseFloat(header.Get(field.name), 64); err == nil && count >= 0 {
			return max(time.Duration(min(count*float64(field.unit), float64(year))), time.Millisecond)
		}
	}
	if when, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(when), time.Millisecond)
	}
	return 0
}
