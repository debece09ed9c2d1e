package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// baseMark stands for a service's own address where it redirects to itself.
const baseMark = "<forklab:tool>"

var (
	// incidental headers differ between two requests, or two responses, that mean the same.
	incidental = regexp.MustCompile(`(?i)^(user-agent|accept-(encoding|language)|sec-.*|cookie|set-cookie|date|age|expires|server|via|vary|keep-alive|te|expect|alt-svc|` +
		`trace(parent|state)|baggage|sentry-trace|b3|x-b3-.*|x-stainless-.*|(x-)?(request|correlation|amzn-trace)-id|(x-)?idempotency-key|cf-.*|proxy-.*)$`)

	client = newClient()
)

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 4096
	// Following a redirect would hand the credentials to a host that the user did not name.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func keptHeaders(header http.Header) map[string]string {
	kept := map[string]string{}
	for name, values := range header {
		value := strings.Join(values, ", ")
		if (name == "Content-Type" || !wire.IsOwnHeader(name)) && !incidental.MatchString(name) && value != "*/*" {
			kept[name] = value
		}
	}
	return kept
}

func readBody(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes+1))
	if len(data) > maxAnswerBytes {
		return nil, fmt.Errorf("a body is larger than the limit of %d MiB", maxAnswerBytes>>20)
	}
	return data, err
}

func (c *content) setBody(body []byte) {
	if utf8.Valid(body) {
		c.Text = string(body)
	} else {
		c.Bytes = body
	}
}

func readRequest(r *http.Request) (request, error) {
	body, err := readBody(r.Body)
	if err != nil {
		return request{}, err
	}
	if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		return request{}, errors.New("the path leads out of the tool's address")
	}
	asked := request{Method: r.Method, Path: cmp.Or(r.URL.EscapedPath(), "/"), Query: sortedQuery(r.URL.RawQuery)}
	asked.Headers = keptHeaders(r.Header)
	// A client draws the boundary of a form at random.
	if kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
		const steady = "forklab-boundary-5f3c9a"
		body = bytes.ReplaceAll(body, []byte("--"+params["boundary"]), []byte("--"+steady))
		asked.Headers["Content-Type"] = kind + "; boundary=" + steady
	}
	if wire.IsObject(body) {
		asked.JSON = body
	} else {
		asked.setBody(body)
	}
	return asked, nil
}

// sortedQuery keeps each field as it was written, and the order of those with one name.
func sortedQuery(query string) string {
	fields := strings.Split(query, "&")
	slices.SortStableFunc(fields, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Compare(nameA, nameB)
	})
	return strings.Join(fields, "&")
}

func serveHTTP(w http.ResponseWriter, r *http.Request, base string, ask asker) {
	var a answer
	asked, err := readRequest(r)
	var answered []byte
	if err == nil {
		answered, err = ask(r.Context(), wire.PlainJSON(asked))
	}
	if err == nil {
		err = json.Unmarshal(answered, &a)
	}
	if err != nil || a.Status < http.StatusOK || a.Status > 999 {
		// Clients repeat a request after a 502, and it may have taken effect.
		http.Error(w, fmt.Sprint("forklab: ", err), http.StatusFailedDependency)
		return
	}
	w.Header()["Content-Type"] = nil
	for name, value := range a.Headers {
		w.Header().Set(name, strings.Replace(value, baseMark, base, 1))
	}
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.body())
}

type service struct{ access *provider.Access }

func dialHTTP(spec *Spec) (connection, []string, error) {
	access, err := spec.service().Access()
	if err != nil {
		return nil, nil, err
	}
	return service{access}, secretsOf(access), nil
}

// secretsOf adds those in an address to those in headers.
func secretsOf(access *provider.Access) []string {
	password, _ := access.Base.User.Password()
	inAddress := append(slices.Concat(slices.Collect(maps.Values(access.Base.Query()))...), password)
	return slices.Concat(access.Secrets, slices.DeleteFunc(inAddress, func(value string) bool { return len(value) < wire.MinSecret }))
}

func (s service) send(ctx context.Context, r request) (answer, error) {
	address := s.access.Base
	address.RawQuery = strings.Trim(address.RawQuery+"&"+r.Query, "&")
	if r.Path != "/" {
		address.RawPath = address.EscapedPath() + r.Path
		address.Path, _ = url.PathUnescape(address.RawPath)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.Method, address.String(), bytes.NewReader(r.body()))
	if err != nil {
		return answer{}, &unsent{err}
	}
	for name, value := range r.Headers {
		outgoing.Header.Set(name, value)
	}
	outgoing.Header.Set("User-Agent", "forklab")
	maps.Copy(outgoing.Header, s.access.Header)
	// Go would send a GET again if a kept connection broke, unless it cannot rewind the body.
	outgoing.GetBody = nil
	if outgoing.Body == http.NoBody {
		outgoing.Body = io.NopCloser(http.NoBody)
		outgoing.TransferEncoding = []string{"identity"}
	}
	response, err := client.Do(outgoing)
	if err != nil {
		return answer{}, markUnsent(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readBody(response.Body)
	a := answer{Status: response.StatusCode}
	a.Headers = keptHeaders(response.Header)
	a.setBody(body)
	// A client that followed the service's own address would go round the recorder.
	if target, err := response.Location(); err == nil && target.Host == address.Host {
		a.Headers["Location"] = baseMark + strings.TrimPrefix(target.RequestURI(), s.access.Base.EscapedPath())
	}
	return a, err
}

func markUnsent(err error) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "dial" {
		return &unsent{wire.WithoutURL(err)}
	}
	return err
}

func (service) close() {}
