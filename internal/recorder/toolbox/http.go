package toolbox

import (
	"bytes"
	"cmp"
	"compress/gzip"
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
	"time"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// baseMark stands for a service's own address in the headers of its responses.
const baseMark = "<forklab:tool>"

var (
	// incidental headers differ between two requests, or two responses, that mean the same.
	incidental = []string{
		"User-Agent", "Cookie", "Set-Cookie", "Date", "Age", "Expires", "Server", "Via", "Vary", "Keep-Alive", "Te", "Expect", "Alt-Svc",
		"Traceparent", "Tracestate", "Baggage", "Sentry-Trace", "B3", "Request-Id", "X-Request-Id", "Correlation-Id", "X-Correlation-Id", "X-Amzn-Trace-Id",
	}
	incidentalPrefixes = []string{"Sec-", "X-B3-", "X-Stainless-", "Cf-", "Proxy-"}

	// idempotency headers are drawn at random, so they are passed on without being matched.
	idempotency = []string{"Idempotency-Key", "X-Idempotency-Key"}

	client = newClient()
)

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 4096
	// A use fails if it meets a connection that the server is closing, which none does so soon.
	transport.IdleConnTimeout = time.Second
	// Following a redirect would hand the credentials to a host that the user did not name.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func isIncidental(name string) bool {
	hasPrefix := slices.ContainsFunc(incidentalPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	return hasPrefix || slices.Contains(incidental, name) || slices.Contains(idempotency, name)
}

func keptHeaders(header http.Header) map[string]string {
	kept := map[string]string{}
	for name, values := range header {
		value := strings.Join(values, ", ")
		describesBody := name == "Content-Type" || name == "Content-Encoding"
		acceptsAll := strings.HasPrefix(name, "Accept") && (value == "*/*" || value == "*")
		if (describesBody || !wire.IsOwnHeader(name)) && !isIncidental(name) && !acceptsAll {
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

// readPlain undoes gzip, whose bytes differ each time and would hide a secret.
func readPlain(body io.Reader, header http.Header) ([]byte, error) {
	data, err := readBody(body)
	if err != nil || len(data) == 0 || header.Get("Content-Encoding") != "gzip" {
		return data, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readBody(plain)
}

func gzipped(body []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(body)
	_ = writer.Close()
	return packed.Bytes()
}

func (c *content) setBody(body []byte) {
	if utf8.Valid(body) {
		c.Text = string(body)
	} else {
		c.Bytes = body
	}
}

func readRequest(r *http.Request) (request, error) {
	body, err := readPlain(r.Body, r.Header)
	if err != nil {
		return request{}, err
	}
	if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		return request{}, errors.New("the path leads out of the tool's address")
	}
	asked := request{Method: r.Method, Path: cmp.Or(r.URL.EscapedPath(), "/"), Query: sortedQuery(r.URL.RawQuery)}
	asked.Bare = r.URL.Path == ""
	asked.Headers = keptHeaders(r.Header)
	asked.unmatched = http.Header{}
	for _, name := range idempotency {
		asked.unmatched[name] = r.Header[name]
	}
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
		answered, err = ask(r.Context(), wire.PlainJSON(asked), asked.unmatched)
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
		w.Header().Set(name, strings.ReplaceAll(value, baseMark, base))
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

func (s service) send(ctx context.Context, r request) (answer, error) {
	outgoing, err := s.request(ctx, r)
	if err != nil {
		return answer{}, &unsent{err}
	}
	response, err := client.Do(outgoing)
	if err != nil {
		return answer{}, markUnsent(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readPlain(response.Body, response.Header)
	a := answer{Status: response.StatusCode}
	a.setBody(body)
	a.Headers = keptHeaders(response.Header)
	if a.Headers["Content-Encoding"] == "gzip" {
		delete(a.Headers, "Content-Encoding")
	}
	if r.Method == http.MethodHead && response.ContentLength >= 0 {
		a.Headers["Content-Length"] = fmt.Sprint(response.ContentLength)
	}
	if target, err := response.Location(); err == nil {
		a.Headers["Location"] = s.marked(target)
	}
	if links := a.Headers["Link"]; links != "" {
		a.Headers["Link"] = linked.ReplaceAllStringFunc(links, func(link string) string {
			target, err := outgoing.URL.Parse(strings.Trim(link, "<>"))
			if err != nil {
				return link
			}
			return "<" + s.marked(target) + ">"
		})
	}
	return a, err
}

var linked = regexp.MustCompile(`<[^<>]*>`)

// marked keeps a client that follows the service's own address from going round the recorder.
func (s service) marked(target *url.URL) string {
	base := s.access.Base
	if target.Host != base.Host {
		return target.String()
	}
	if !strings.HasPrefix(target.EscapedPath()+"/", base.EscapedPath()+"/") {
		// This leads to the recorder, which refuses it.
		return target.RequestURI()
	}
	return baseMark + strings.TrimPrefix(target.RequestURI(), base.EscapedPath())
}

func (s service) request(ctx context.Context, r request) (*http.Request, error) {
	address := s.access.Base
	address.RawQuery = strings.Trim(address.RawQuery+"&"+r.Query, "&")
	if !r.Bare {
		address.RawPath = address.EscapedPath() + r.Path
		address.Path, _ = url.PathUnescape(address.RawPath)
	}
	body := r.body()
	if r.Headers["Content-Encoding"] == "gzip" {
		body = gzipped(body)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.Method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range r.Headers {
		outgoing.Header.Set(name, value)
	}
	outgoing.Header.Set("User-Agent", "forklab")
	maps.Copy(outgoing.Header, r.unmatched)
	maps.Copy(outgoing.Header, s.access.Header)
	neverRepeat(outgoing)
	return outgoing, nil
}

// neverRepeat stops Go from sending a request again when a kept connection breaks. It does
// that if it can rewind the body, and the method is safe or a header names an idempotency key.
func neverRepeat(r *http.Request) {
	for _, name := range idempotency {
		r.Header[strings.ToLower(name)] = r.Header[name]
		delete(r.Header, name)
	}
	isSafe := slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}, r.Method)
	r.GetBody = nil
	if isSafe && r.ContentLength == 0 {
		r.Body = io.NopCloser(http.NoBody)
		r.TransferEncoding = []string{"identity"}
	}
}

func markUnsent(err error) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "dial" {
		return &unsent{wire.WithoutURL(err)}
	}
	return err
}

func (service) close() {}
