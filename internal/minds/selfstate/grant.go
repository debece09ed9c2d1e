package selfstate

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
)

const (
	grantFormat  = "forklab.grant"
	grantVersion = 1
)

// Permissions are what a host allows. They are not commands.
type Permissions struct {
	// Create maps ids to their exact terms.
	Create map[string]string     `json:"create,omitempty"`
	Settle map[string]Settlement `json:"settle,omitempty"`
	// Profile is the exact data that may replace the profile's.
	Profile json.RawMessage `json:"profile,omitempty"`
}

// Settlement allows one version of an open commitment to be settled one way.
type Settlement struct {
	Status string `json:"status" oneof:"closed retracted"`
	// Version is filled in when the grant is issued, unless it was asked for.
	Version int `json:"version" min:"1"`
}

// Binding is the one moment at which a grant holds.
type Binding struct {
	Subject string `json:"subject"`
	Head    string `json:"head"`
	// Occasion is empty in a grant for the wake that is due at that head.
	Occasion string `json:"occasion,omitempty"`
}

// Grant is permissions bound to a moment. Its JSON form is a grant file.
type Grant struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Binding
	Permissions
}

// ParsePermissions reads a JSON map of `create`, `settle` and `profile`. A
// commitment goes by its id or its full key, terms that are a map become its
// JSON, and a settlement may be a bare status.
func ParsePermissions(data []byte) (Permissions, error) {
	if !tree.IsJSON(data, tree.MaxDepth) {
		return Permissions{}, admission.Refuse(Malformed, "the grant is not JSON")
	}
	var written struct {
		Create  map[string]*tree.Node `json:"create"`
		Settle  map[string]*tree.Node `json:"settle"`
		Profile json.RawMessage       `json:"profile"`
	}
	problems := tree.DecodeJSON(data, "grant", &written)
	p := Permissions{Create: map[string]string{}, Settle: map[string]Settlement{}, Profile: written.Profile}
	for _, key := range sortedKeys(written.Create) {
		var terms string
		if node := written.Create[key]; node.Is(tree.Map) {
			terms = string(admission.JSON(json.RawMessage(node.JSON())))
		} else {
			tree.Decode(node, "grant.create."+key, &terms, &problems)
		}
		p.Create[strings.TrimPrefix(key, CommitmentPrefix)] = strings.TrimSpace(terms)
	}
	for _, key := range sortedKeys(written.Settle) {
		var settlement Settlement
		if node := written.Settle[key]; node.Is(tree.Map) {
			tree.Decode(node, "grant.settle."+key, &settlement, &problems)
		} else {
			tree.Decode(node, "grant.settle."+key, &settlement.Status, &problems)
		}
		settlement.Status = strings.ToLower(settlement.Status)
		p.Settle[strings.TrimPrefix(key, CommitmentPrefix)] = settlement
	}
	if len(p.Create) < len(written.Create) || len(p.Settle) < len(written.Settle) {
		problems.Add(problem.Problem{What: "the grant names a commitment both by its id and by its key", Mend: "keep one"})
	}
	if err := problems.Err(); err != nil {
		return p, admission.Refuse(Malformed, "%v", err)
	}
	return p, p.checkForm()
}

// ParseGrant reads a grant file.
func ParseGrant(data []byte) (*Grant, error) {
	header := gjson.GetManyBytes(data, "format", "version")
	switch {
	case !tree.IsJSON(data, tree.MaxDepth) || header[0].Str != grantFormat || header[1].Int() < 1:
		return nil, admission.Refuse(Malformed, "this is not a grant; make one with `forklab mind grant`")
	case header[1].Int() > grantVersion:
		return nil, admission.Refuse(Malformed, "the grant has format version %d, and this build reads up to %d; upgrade forklab", header[1].Int(), grantVersion)
	}
	var g Grant
	if err := tree.DecodeJSON(data, "grant", &g).Err(); err != nil {
		return nil, admission.Refuse(Malformed, "%v", err)
	}
	return &g, g.checkForm()
}

// checkForm finds what is wrong with permissions in any state.
func (p Permissions) checkForm() error {
	switch count := len(p.Create) + len(p.Settle); {
	case count == 0 && p.Profile == nil:
		return admission.Refuse(Malformed, "the grant allows nothing; give it create, settle or profile")
	case count > maxPermissions:
		return admission.Refuse(OverLimit, "the grant names %d commitments, and the limit is %d", count, maxPermissions)
	}
	for _, id := range append(sortedKeys(p.Create), sortedKeys(p.Settle)...) {
		if bare, err := idOf(id); err != nil {
			return err
		} else if bare != id {
			return admission.Refuse(Malformed, "the grant has the key %q where an id belongs", id)
		}
		if terms, creates := p.Create[id]; creates && terms == "" {
			return admission.Refuse(Malformed, "the commitment %q has no terms; write what is promised", id)
		} else if len(terms) > maxTerms {
			return admission.Refuse(OverLimit, "the terms of %q have %d bytes, and the limit is %d", id, len(terms), maxTerms)
		}
		if s, settles := p.Settle[id]; settles && s.Status != Closed && s.Status != Retracted {
			return admission.Refuse(Malformed, "%q cannot be settled as %.40q; write closed or retracted", id, s.Status)
		}
	}
	if p.Profile != nil {
		if err := checkProfile(p.Profile); err != nil {
			return err
		}
	}
	return checkGrantSize(p)
}

func checkGrantSize(grant any) error {
	if size := len(admission.JSON(grant)); size > maxGrant {
		return admission.Refuse(OverLimit, "the grant has %d bytes, and the limit is %d", size, maxGrant)
	}
	return nil
}

// Issue binds permissions to a moment and to the commitments' present versions.
func (s State) Issue(to Binding, p Permissions) (*Grant, error) {
	for id, settlement := range p.Settle {
		if settlement.Version == 0 {
			p.Settle = admission.With(p.Settle, id, Settlement{settlement.Status, s.Commitments[id].Version})
		}
	}
	if to.Occasion == "" && s.Wake.IsZero() {
		return nil, admission.Refuse(StaleGrant, "the grant is for a wake, and the mind has asked for none")
	}
	g := &Grant{grantFormat, grantVersion, to, p}
	return g, s.checkPermissions(g)
}

func (s State) checkPermissions(g *Grant) error {
	if err := g.checkForm(); err != nil {
		return err
	}
	for _, id := range sortedKeys(g.Create) {
		if old, used := s.Commitments[id]; used {
			return reuse(id, old)
		}
	}
	for _, id := range sortedKeys(g.Settle) {
		old, err := s.open(id)
		if err != nil {
			return err
		}
		if version := g.Settle[id].Version; version != old.Version {
			return admission.Refuse(StaleGrant, "the grant is for version %d of %q, which is at version %d", version, id, old.Version)
		}
	}
	return checkGrantSize(g)
}

// CheckGrant says whether a receipt's grant, if it has one, holds for its moment.
func (s State) CheckGrant(r Receipt) error {
	g, what := r.Grant, ""
	switch {
	case g == nil:
		return nil
	case g.Subject != r.Subject:
		what = fmt.Sprintf("the mind %.80q, not %q", g.Subject, r.Subject)
	case g.Head != r.Head:
		what = "another head: the mind has moved on since"
	case g.Occasion == "" && r.Wake.IsZero():
		what = "a wake, and this occasion is not one"
	case g.Occasion == "" && r.Retried:
		what = fmt.Sprintf("a wake that has since become the occasion %q", r.Occasion)
	case g.Occasion != "" && g.Occasion != r.Occasion:
		what = fmt.Sprintf("the occasion %.80q, not %q", g.Occasion, r.Occasion)
	default:
		return s.checkPermissions(g)
	}
	return admission.Refuse(StaleGrant, "the grant is for %s; issue a new one", what)
}

// Allowed spells out the changes that a grant admits, as a model must propose them.
func (s State) Allowed(g *Grant) (changes []Change) {
	if g == nil {
		return nil
	}
	for _, id := range sortedKeys(g.Create) {
		changes = append(changes, Change{OpCreate, id, g.Create[id]})
	}
	for _, id := range sortedKeys(g.Settle) {
		op := OpClose
		if g.Settle[id].Status == Retracted {
			op = OpRetract
		}
		changes = append(changes, Change{op, id, s.Commitments[id].Terms})
	}
	if g.Profile != nil {
		changes = append(changes, Change{OpProfile, ProfileKey, string(admission.JSON(g.Profile))})
	}
	return changes
}
