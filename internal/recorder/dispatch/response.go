package dispatch

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// maxRetryAfter is the longest wait that is worth sitting out. A longer one means a spent quota.
const maxRetryAfter = 5 * time.Minute

// accountRefusal finds the providers that report a spent balance or a bad key as a
// 400. That says nothing about the request, so it must not be recorded.
var accountRefusal = regexp.MustCompile(`(?i)credit balance is too low|API usage limits|billing hard limit|API key not valid|pass a valid API key`)

func isRejection(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

// statusFailure returns nil for a success and for a rejection of the request itself.
func statusFailure(answer tape.Answer, header http.Header, model *provider.Model) *fault {
	status := answer.Status
	if status == http.StatusBadRequest && accountRefusal.MatchString(wire.ErrorMessage(answer.Body)) {
		return halting(recorder.BackendFailed, "HTTP 400: "+wire.ErrorMessage(answer.Body))
	}
	if status == http.StatusOK || isRejection(status) {
		return nil
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		// The body is left out: servers quote part of the key in it.
		mend := "check the key in " + model.KeyEnv
		if model.KeyEnv == "" {
			mend = "name the variable that holds its key with key_env"
		}
		return halting(recorder.CredentialsUnavailable, fmt.Sprintf("access was refused (HTTP %d); %s", status, mend))
	}
	failure := lasting(recorder.BackendFailed, fmt.Sprintf("HTTP %d: %s", status, wire.ErrorMessage(answer.Body)))
	failure.retryAfter = retryAfter(header)
	switch {
	case failure.retryAfter > maxRetryAfter:
		failure.Stops = true
		failure.Message += fmt.Sprintf("; it asks for a wait of %s", failure.retryAfter.Round(time.Second))
	case status == http.StatusPaymentRequired, gjson.GetBytes(answer.Body, "error.code").Str == "insufficient_quota":
		failure.Stops = true
	case status == http.StatusNotFound:
		failure.Message += "; check its base_url and model"
	default:
		failure.retryable = status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status == http.StatusConflict
	}
	return failure
}

func retryAfter(header http.Header) time.Duration {
	const year = 365 * 24 * 3600
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return max(time.Duration(min(seconds, year)*float64(time.Second)), time.Millisecond)
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), time.Millisecond)
	}
	return 0
}

// interpret reads an answer, live or recorded, in the same way.
func interpret(path string, answer tape.Answer) (wire.Reply, *fault) {
	if isRejection(answer.Status) {
		return wire.Reply{Outcome: recorder.Rejected}, nil
	}
	reply, err := wire.Parse(path, answer.Body)
	switch {
	case errors.Is(err, wire.ErrProvider):
		return reply, passing(recorder.BackendFailed, err.Error())
	case errors.Is(err, wire.ErrCut):
		return reply, passing(recorder.TransportFailed, err.Error())
	case err != nil:
		return reply, lasting(recorder.InvalidOutput, err.Error())
	}
	return reply, nil
}
