package toolbox

import (
	"context"
	"maps"
	"net/http"
	"slices"
)

// A Caller gets the answer to a request to a tool, through the recorder. unmatched is as in Asked.
type Caller func(ctx context.Context, tool string, asked []byte, unmatched http.Header) (answered []byte, err error)

// A Lister gets the answer to a listing through the recorder, once for a whole run. live is for when that has none.
type Lister func(ctx context.Context, tool string, asked []byte, live *Session) (answered []byte, err error)

// A Box is the tools of one run. The nil Box has none.
type Box struct {
	specs Specs
	dir   string
	list  Lister
	// withheld names the variables that a command does not inherit.
	withheld []string
}

// New returns a Box whose commands run in dir, without the withheld variables.
func New(specs Specs, dir string, withheld []string, list Lister) *Box {
	if len(specs) == 0 {
		return nil
	}
	return &Box{specs, dir, list, withheld}
}

// Names lists the tools.
func (b *Box) Names() []string {
	if b == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(b.specs))
}

// List answers a listing. An agent may ask once and then serve many forks, so it belongs to none of them.
func (b *Box) List(ctx context.Context, tool string, asked []byte) ([]byte, error) {
	session := b.session(tool)
	defer session.close()
	return b.list(ctx, tool, asked, session)
}

// Serve poses as a tool, which is at the URL base. The request's path is what follows that.
func (b *Box) Serve(w http.ResponseWriter, r *http.Request, tool, base string, call Caller) {
	ask := func(ctx context.Context, asked []byte, unmatched http.Header) ([]byte, error) {
		return call(ctx, tool, asked, unmatched)
	}
	if b.specs[tool].IsMCP() {
		serveMCP(w, r, ask)
	} else {
		serveHTTP(w, r, base, ask)
	}
}

type asker func(ctx context.Context, asked []byte, unmatched http.Header) (answered []byte, err error)
