package dispatch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	// errandTimeout allows for a whole batch on a slow line.
	errandTimeout  = time.Hour
	pollTimeout    = 2 * time.Minute
	maxErrandBytes = 4 << 30
)

// asker sends errands as a line's model, and tries each up to so many times.
func (b *batcher) asker(ctx context.Context, line *batchLine, tries uint) wire.Asker {
	return func(errand wire.Errand) ([]byte, error) {
		return backoff.Retry(ctx, func() ([]byte, error) {
			body, err := b.recorder.network.run(ctx, line.sample, errand)
			if err != nil && !isPassing(err) {
				return nil, backoff.Permanent(err)
			}
			return body, err
		}, backoff.WithMaxTries(tries))
	}
}

func (n *network) run(ctx context.Context, sample *prepared, errand wire.Errand) ([]byte, error) {
	access, failure := n.access(sample)
	if failure != nil {
		return nil, failure
	}
	ctx, cancel := context.WithTimeout(ctx, errandTimeout)
	defer cancel()
	p := sample.at(errand.Path)
	p.Body = errand.Body
	request, failure := newRequest(ctx, access, p)
	if failure != nil {
		return nil, failure
	}
	if errand.ContentType != "" {
		request.Header.Set("Content-Type", errand.ContentType)
	}
	// The key goes to no host but the one that the user named.
	if named, err := url.Parse(errand.URL); err == nil && named.Scheme == request.URL.Scheme && named.Host == request.URL.Host {
		request.URL = named
	}
	// A connection that died while the machine slept would hold the run for the whole hour.
	silence := time.AfterFunc(pollTimeout, cancel)
	if errand.Body != nil {
		silence.Stop()
	}
	response, err := n.client.Do(request)
	silence.Stop()
	if err != nil {
		return nil, transportFailure(err, access.Secrets)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxErrandBytes))
	if err != nil {
		return nil, transportFailure(err, access.Secrets)
	}
	body = clean(body, access.Secrets)
	if response.StatusCode/100 == 2 {
		return body, nil
	}
	refusal := wire.ReadError(response.StatusCode, body)
	return nil, &errandError{refusal, reportedFailure(refusal, response.StatusCode, sample.Model)}
}

// errandError is a provider's refusal, worded as that of a call is.
type errandError struct {
	refusal *wire.Error
	failure *fault
}

func (e *errandError) Error() string { return e.failure.Message }

func (e *errandError) Unwrap() error { return e.refusal }

func isPassing(err error) bool {
	if refused, ok := errors.AsType[*errandError](err); ok {
		return refused.failure.Temporary()
	}
	failure, ok := errors.AsType[*fault](err)
	return !ok || failure.Temporary()
}

func isGone(err error) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusGone)
}
