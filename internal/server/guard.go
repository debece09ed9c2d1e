package server

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

var responseHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Content-Security-Policy":      "frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
}

// checkCaller keeps out the scripts of other sites, also one whose name has been pointed at this machine.
func (s *Server) checkCaller(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !s.answersTo(host) {
		return refuse(http.StatusForbidden, "this server does not answer to the name %q; start it with --allow-host to add one", host)
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	foreign := origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
	// A link to the page may be followed from anywhere.
	if foreign || r.URL.Path != "/" && (site == "cross-site" || site == "same-site") {
		return refuse(http.StatusForbidden, "requests from other origins are refused")
	}
	return nil
}

func (s *Server) answersTo(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || address.IsLoopback() || slices.ContainsFunc(s.Hosts, func(allowed string) bool {
		everywhere, _ := netip.ParseAddr(allowed)
		return host != "" && strings.EqualFold(host, allowed) || err == nil && everywhere.IsUnspecified()
	})
}

func (s *Server) checkToken(r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) != 1 {
		return refuse(http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`")
	}
	return nil
}

// within reports whether path exists and, with links followed, lies under folder.
func within(folder, path string) bool {
	folder, noFolder := realPath(folder)
	path, noPath := realPath(path)
	relative, err := filepath.Rel(folder, path)
	return noFolder == nil && noPath == nil && err == nil && filepath.IsLocal(relative)
}

// yamlFile resolves a path that a request gave. The store is left out because requests can write to it.
func (s *Server) yamlFile(name string) (string, error) {
	path := filepath.Join(s.Root, filepath.FromSlash(name))
	if !filepath.IsLocal(name) || !isYAML(name) || !within(s.Root, path) || within(filepath.Join(s.Lab.Store.Dir, "runs"), path) {
		return "", refuse(http.StatusForbidden, "%q is not a YAML file under the folder that the server was started on", name)
	}
	// A run remembers the path, and the commands that its report suggests quote it.
	if here, err := realPath("."); err == nil && within(here, path) {
		if short, err := filepath.Rel(here, path); err == nil {
			return short, nil
		}
	}
	return path, nil
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// checkFolder guards what was stored from a scenario in dir, since that can name a command and a key variable.
func (s *Server) checkFolder(noun, dir string) error {
	if dir == "" || !within(s.Root, dir) {
		return refuse(http.StatusForbidden, "this %s is not from a scenario under the folder that the server was started on; use the command line for it", noun)
	}
	return nil
}
