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
)

// network is the upstream that talks to providers.
type network struct {
	client *http.Client

	mutex    sync.Mutex
	accesses map[serverID]*provider.Access
}

// serverID is the same for variants that change only a model's params.
type serverID struct{ name, baseURL, keyEnv string }

func (p *prepared) server() serverID { return serverID{p.Name, p.Model.BaseURL, p.Model.KeyEnv} }

func newNetwork() *network {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = 0
	transport.MaxIdleConnsPerHost = 4096
	// Following a redirect would hand the key to a host that the user did not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &network{client: &http.Client{Transport: transport, CheckRedirect: stay}, accesses: map[serverID]*provider.Access{}}
}

func (n *network) access(p *prepared) (*provider.Access, *fault) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if access := n.accesses[p.server()]; access != nil {
		return access, nil
	}
	access, err := p.Model.Access()
	if missing, ok := errors.AsType[*provider.MissingSecret](err); ok {
		return nil, unsendable(recorder.CredentialsUnavailable, fmt.Sprintf("a call to the model %q must go live, and %s is not set; %s", p.Name, missing.Variable, missing.Mend))
	} else if err != nil {
		return nil, unsendable(recorder.TransportFailed, fmt.Sprintf("the model %q: %v", p.Name, err))
	}
	n.accesses[p.server()] = access
	return access, nil
}

func (n *network) answer(ctx context.Context, p *prepared) (Result, *fault) {
	access, failure := n.access(p)
	if failure != nil {
		return Result{}, failure
	}
	timeout := cmp.Or(p.Model.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, failure := newRequest(ctx, access, p)
	if failure != nil {
		return Result{}, failure
	}
	started := time.Now()
	response, body, err := n.exchange(request, access.Secrets, p)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Result{}, passing(recorder.Timeout, fmt.Sprintf("no answer within %s", timeout))
	case err != nil:
		return Result{}, transportFailure(err, access.Secrets)
	case len(body) > maxReplyBytes:
		return Result{}, lasting(recorder.InvalidOutput, fmt.Sprintf("the response is larger than the limit of %d MiB", maxReplyBytes>>20))
	}
	answer := tape.Answer{
		Status: response.StatusCode, ContentType: mediaType(response), Body: body,
		LatencyMS: math.Round(time.Since(started).Seconds()*1e4) / 10, Live: true,
	}
	reply, failure := interpret(p, answer)
	if failure != nil {
		failure.heed(response.Header)
		return Result{}, failure
	}
	return Result{Answer: answer, Reply: reply, Source: recorder.Live}, nil
}

func newRequest(ctx context.Context, access *provider.Access, p *prepared) (*http.Request, *fault) {
	dialect := p.Model.Dialect()
	passed := p.Model.Passed(p.Header)
	request, err := dialect.Send(wire.Outgoing{Base: new(access.Base), Path: p.Path, Model: p.Model.ID, Body: p.Body, Header: passed})
	if err != nil {
		return nil, unsendable(recorder.TransportFailed, fmt.Sprintf("the model %q: %v", p.Name, wire.WithoutURL(err)))
	}
	request = request.WithContext(ctx)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "forklab")
	maps.Copy(request.Header, passed)
	maps.Copy(request.Header, access.Header)
	if access.HasOwnCredential() {
		return request, nil
	}
	if err := dialect.Authorize(request, access.Key); err != nil {
		return nil, unsendable(recorder.CredentialsUnavailable, fmt.Sprintf("a call to the model %q must go live, and %v", p.Name, err))
	}
	return request, nil
}

func (n *network) exchange(request *http.Request, secrets []string, p *prepared) (*http.Response, []byte, error) {
	response, err := n.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if mediaType(response) == p.endpoint.Frames().ContentType && response.StatusCode == http.StatusOK {
		body, err := readStream(response.Body, secrets, p)
		return response, body, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return response, clean(body, secrets), err
}

func transportFailure(err error, secrets []string) *fault {
	failure := passing(recorder.TransportFailed, string(wire.Redact([]byte(wire.WithoutURL(err).Error()), secrets)))
	if operation, ok := errors.AsType[*net.OpError](err); ok && (operation.Op == "dial" || operation.Op == "proxyconnect") {
		failure.unbilled = true
		failure.unreachable = true
		if operation.Op == "dial" {
			failure.Message = string(wire.Redact([]byte("its server is down, or its address is wrong: "+dialFailure(operation)), secrets))
		}
	}
	return failure
}

// dialFailure leaves out the names of the system's calls.
func dialFailure(operation *net.OpError) string {
	cause := operation.Err
	if call, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = call.Err
	}
	if operation.Addr == nil {
		return cause.Error()
	}
	return fmt.Sprintf("%v at %v", cause, operation.Addr)
}

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// clean makes a server's bytes fit to keep.
func clean(text []byte, secrets []string) []byte {
	return wire.Redact(bytes.ToValidUTF8(text, []byte("\uFFFD")), secrets)
}
