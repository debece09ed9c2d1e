package recorder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/forklab/forklab/internal/provider"
	"github.com/forklab/forklab/internal/tape"
	"github.com/forklab/forklab/internal/wire"
)

const (
	defaultTimeout = 10 * time.Minute
	defaultRetries = 4
	firstBackoff   = 250 * time.Millisecond
	maxReplyBytes  = 64 << 20
	// outageAfter is how many calls in a row may fail before a provider counts as down.
	outageAfter = 32
	// minSecret is the shortest key that is blanked in replies. Local servers
	// take keys such as "none", and blanking those would damage a model's text.
	minSecret = 12
)

// upstream makes live calls.
type upstream struct {
	client *http.Client
	halted context.Context

	mutex     sync.Mutex
	endpoints map[endpointID]*endpoint
}

type endpointID struct{ name, baseURL, keyEnv, path string }

type endpoint struct {
	url, key string
	// failedInARow is guarded by the upstream's mutex.
	failedInARow int
}

func newUpstream(halted context.Context) *upstream {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 4096
	// Following a redirect would hand the key to a host that the user did not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &upstream{client: &http.Client{Transport: transport, CheckRedirect: stay}, halted: halted, endpoints: map[endpointID]*endpoint{}}
}

func (u *upstream) endpoint(p *prepared) (*endpoint, *Failure) {
	id := endpointID{p.Name, p.Model.BaseURL, p.Model.KeyEnv, p.Path}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if e := u.endpoints[id]; e != nil {
		return e, nil
	}
	address, err := p.Model.URL(p.Path)
	if err != nil {
		return nil, &Failure{Type: TransportFailed, Message: fmt.Sprintf("the model %q: %v", p.Name, err), Stops: true}
	}
	e := &endpoint{url: address, key: strings.TrimSpace(os.Getenv(p.Model.KeyEnv))}
	if e.key == "" && p.Model.KeyEnv != "" {
		message := fmt.Sprintf("a call to the model %q must go live, and %s is not set; export it", p.Name, p.Model.KeyEnv)
		return nil, &Failure{Type: CredentialsUnavailable, Message: message, Stops: true}
	}
	u.endpoints[id] = e
	return e, nil
}

// call makes as many attempts as the model allows.
func (u *upstream) call(ctx context.Context, p *prepared) (Result, *Failure) {
	e, failure := u.endpoint(p)
	if failure != nil {
		return Result{}, failure
	}
	retries := defaultRetries
	if p.Model.Retries != nil {
		retries = *p.Model.Retries
	}
	waits := backoff.ExponentialBackOff{InitialInterval: firstBackoff, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 30 * time.Second}
	for attempt := 1; ; attempt++ {
		result, failure := u.attempt(ctx, e, p)
		result.Attempts = attempt
		if failure != nil && ctx.Err() != nil {
			return result, stopped(context.Cause(ctx))
		}
		// A stream that the caller has begun to read cannot start again.
		if failure == nil || !failure.retryable || p.relayed || attempt > retries {
			return result, u.conclude(e, p, failure, attempt)
		}
		select {
		case <-time.After(cmp.Or(failure.retryAfter, waits.NextBackOff())):
		case <-ctx.Done():
			return result, stopped(context.Cause(ctx))
		case <-u.halted.Done():
			return result, stopped(context.Cause(u.halted))
		}
	}
}

// conclude words a call's last failure, and notices an outage.
func (u *upstream) conclude(e *endpoint, p *prepared, failure *Failure, attempts int) *Failure {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if failure == nil {
		e.failedInARow = 0
		return nil
	}
	failure.Message = fmt.Sprintf("the model %q: %s", p.Name, failure.Message)
	if attempts > 1 {
		failure.Message += fmt.Sprintf(" (after %d attempts)", attempts)
	}
	if e.failedInARow++; e.failedInARow >= outageAfter && !failure.Stops {
		failure.Stops = true
		failure.Message += fmt.Sprintf("; %d calls in a row have failed", outageAfter)
	}
	return failure
}

func (u *upstream) attempt(ctx context.Context, e *endpoint, p *prepared) (Result, *Failure) {
	timeout := cmp.Or(p.Model.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	started := time.Now()
	response, body, err := u.exchange(ctx, e, p)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Result{}, &Failure{Type: Timeout, Message: fmt.Sprintf("no answer within %s", timeout), retryable: true}
	case err != nil:
		return Result{}, &Failure{Type: TransportFailed, Message: string(e.redact([]byte(withoutURL(err).Error()))), retryable: true}
	case len(body) > maxReplyBytes:
		return Result{}, &Failure{Type: InvalidOutput, Message: fmt.Sprintf("the response is larger than the limit of %d MiB", maxReplyBytes>>20)}
	}
	contentType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	answer := tape.Answer{
		Status: response.StatusCode, ContentType: contentType, Body: body,
		LatencyMS: math.Round(time.Since(started).Seconds()*1e4) / 10, Live: true,
	}
	if failure := statusFailure(answer, response.Header, p.Model); failure != nil {
		return Result{}, failure
	}
	reply, failure := interpret(p.Path, answer)
	return Result{Answer: answer, Reply: reply, Source: Live}, failure
}

func (u *upstream) exchange(ctx context.Context, e *endpoint, p *prepared) (*http.Response, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(p.Body))
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(request.Header, p.Header)
	setHeaders(request.Header, p.Model, e.key)
	response, err := u.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if contentType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); contentType == wire.StreamType && response.StatusCode == http.StatusOK {
		body, err := e.readStream(response.Body, p)
		return response, body, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return response, e.clean(body), err
}

func setHeaders(header http.Header, model *provider.Model, key string) {
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "forklab")
	if model.API == wire.Anthropic {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case key == "":
	case model.API == wire.Anthropic:
		header.Set("X-Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
}

// withoutURL drops the address from an error, since its query may hold a secret.
func withoutURL(err error) error {
	var withURL *url.Error
	if errors.As(err, &withURL) {
		return withURL.Err
	}
	return err
}

// redact blanks the key where a server has echoed it.
func (e *endpoint) redact(text []byte) []byte {
	if len(e.key) < minSecret || !bytes.Contains(text, []byte(e.key)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(e.key), []byte("[key]"))
}
