package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// contextBytes is how far from a blanked text its neighbouring words are looked for.
const contextBytes = 40

var (
	wordsBefore = regexp.MustCompile(`(\S+ ?){0,2}$`)
	wordAfter   = regexp.MustCompile(`^ ?\S*`)
)

// Place is a setting in which a mask blanks text.
type Place struct {
	// Text is the first that was blanked between Before and After.
	Before, Text, After string
	// Texts counts the different ones there.
	Texts int
}

// Reach finds all that one mask would blank in some requests.
type Reach struct {
	set    *Set
	places []Place
	// settings gives the index in places of each Before and After, whatever numbers they hold.
	settings map[[2]string]int
	seen     map[blanked]bool
}

type blanked struct {
	place int
	text  string
}

// NewReach returns a Reach that has seen no request.
func NewReach(mask string) (*Reach, error) {
	set, err := Compile(mask)
	return &Reach{set: set, settings: map[[2]string]int{}, seen: map[blanked]bool{}}, err
}

// Add looks through a request, which is valid JSON.
func (r *Reach) Add(body []byte) { r.set.walk(body, r.note) }

func (r *Reach) note(before, text, after string) {
	before = wordsBefore.FindString(strings.ToValidUTF8(before[max(len(before)-contextBytes, 0):], ""))
	after = wordAfter.FindString(strings.ToValidUTF8(after[:min(len(after), contextBytes)], ""))
	setting := [2]string{digits.ReplaceAllString(before, "0"), digits.ReplaceAllString(after, "0")}
	i, ok := r.settings[setting]
	if !ok {
		i = len(r.places)
		r.settings[setting] = i
		r.places = append(r.places, Place{Before: before, Text: strings.Clone(text), After: after})
	}
	if key := (blanked{i, strings.Clone(text)}); !r.seen[key] {
		r.seen[key] = true
		r.places[i].Texts++
	}
}

// Places lists first those with the fewest texts: what varies from run to run
// has many, so these are the likeliest to be covered by mistake.
func (r *Reach) Places() []Place {
	return slices.SortedStableFunc(slices.Values(r.places), func(a, b Place) int { return cmp.Compare(a.Texts, b.Texts) })
}
