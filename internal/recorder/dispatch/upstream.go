package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

const (
	defaultTimeout = 10 * time.Minute
	maxReplyBytes  = 64 << 20
	// minSecret is the shortest key that is blanked in replies. Local servers
	// take keys such as "none", and blanking those would damage a model's text.
	minSecret = 12
)

// upstream makes live calls.
type upstream struct {
	client       *http.Client
	halted       context.Context
	budget       *budget
	failedBefore map[string]bool

	mutex     sync.Mutex
	endpoints map[endpointID]*endpoint
	limiters  map[limiterID]*limiter
}

type endpointID struct{ name, baseURL, keyEnv, path string }

type endpoint struct {
	url, key string
	// failedInARow is guarded by the upstream's mutex.
	failedInARow int
}

func newUpstream(halted context.Context, options Options) *upstream {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 4096
	// Following a redirect would hand the key to a host that the user did not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &upstream{
		client: &http.Client{Transport: transport, CheckRedirect: stay}, halted: halted, budget: newBudget(options), failedBefore: options.FailedBefore,
		endpoints: map[endpointID]*endpoint{}, limiters: map[limiterID]*limiter{},
	}
}

func (u *upstream) endpoint(p *prepared) (*endpoint, *fault) {
	id := endpointID{p.Name, p.Model.BaseURL, p.Model.KeyEnv, p.Path}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if e := u.endpoints[id]; e != nil {
		return e, nil
	}
	address, err := p.Model.URL(p.Path)
	if err != nil {
		return nil, halting(recorder.TransportFailed, fmt.Sprintf("the model %q: %v", p.Name, err))
	}
	e := &endpoint{url: address, key: strings.TrimSpace(os.Getenv(p.Model.KeyEnv))}
	if e.key == "" && p.Model.KeyEnv != "" {
		message := fmt.Sprintf("a call to the model %q must go live, and %s is not set; export it", p.Name, p.Model.KeyEnv)
		return nil, halting(recorder.CredentialsUnavailable, message)
	}
	u.endpoints[id] = e
	return e, nil
}

func (u *upstream) attempt(ctx context.Context, e *endpoint, p *prepared) (Result, *fault) {
	timeout := cmp.Or(p.Model.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	started := time.Now()
	response, body, err := u.exchange(ctx, e, p)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Result{}, passing(recorder.Timeout, fmt.Sprintf("no answer within %s", timeout))
	case err != nil:
		var network *net.OpError
		unreachable := errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect")
		message := string(e.redact([]byte(withoutURL(err).Error())))
		failure := passing(recorder.TransportFailed, message)
		failure.unbilled, failure.unreachable = unreachable, unreachable
		return Result{}, failure
	case len(body) > maxReplyBytes:
		return Result{}, lasting(recorder.InvalidOutput, fmt.Sprintf("the response is larger than the limit of %d MiB", maxReplyBytes>>20))
	}
	answer := tape.Answer{
		Status: response.StatusCode, ContentType: mediaType(response), Body: body,
		LatencyMS: math.Round(time.Since(started).Seconds()*1e4) / 10, Live: true,
	}
	if failure := statusFailure(answer, response.Header, p.Model); failure != nil {
		failure.unbilled, failure.throttled = true, answer.Status == http.StatusTooManyRequests
		return Result{}, failure
	}
	reply, failure := interpret(p.Path, answer)
	return Result{Answer: answer, Reply: reply, Source: recorder.Live}, failure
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
	if mediaType(response) == wire.StreamType && response.StatusCode == http.StatusOK {
		body, err := e.readStream(response.Body, p)
		return response, body, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return response, e.clean(body), err
}

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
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
