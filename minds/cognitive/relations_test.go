package cognitive

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/minds"
)

func (s *subject) wantRelations(kind, key string, alternatives []string, links ...minds.Link) {
	s.t.Helper()
	want := &minds.Relations{Alternatives: alternatives, Links: links}
	if got := s.row(kind, key).Relations; !reflect.DeepEqual(got, want) {
		s.t.Fatalf("%s: got %+v, want %+v", key, got, want)
	}
}

func TestRowsHaveTheirRelations(t *testing.T) {
	const heater, pump = "episodic: the heater started", "episodic: the pump failed"
	link := func(relation, key string) minds.Link { return minds.Link{Relation: relation, Key: key} }
	s := newSubject(t, equipped).play("observe: The owl called.", "observe: The heater started.", "observe: The pump failed.")
	s.play("say: The gate is shut.", "say: The gate is open.", "say: The code is 41.", "say: The code is 42.")
	s.play("say: It rains.", "say: The sky is blue.", "say: The sky is blue.", "say: The sky is blue.", allowAll, "say: Please close the dome.")
	s = s.restarted()

	s.wantRelations("belief", "the gate is shut", []string{"The gate is open."}, link(contradicts, "the gate is open"))
	s.wantRelations("former_belief", "the code is 41", nil, link(supersededBy, "the code is 42"))
	s.wantRelations("belief", "the heater started may cause the pump failed", []string{"“The owl called” may cause “The pump failed”."},
		link(derivedFrom, heater), link(derivedFrom, pump))
	s.wantRelations("memory", pump, nil, link(supports, "the pump failed"), link(mayFollowFrom, heater))
	s.wantRelations("memory", "semantic: this keeps recurring the sky is blue", nil, link(derivedFrom, "episodic: the sky is blue"))
	s.wantRelations("memory", "procedural: i know how to do this please close the dome", nil, link(learnedFrom, "please close the dome"))
	if state := string(s.snapshot().State); strings.Contains(state, `"links"`) || strings.Contains(state, `"relations"`) {
		t.Error("the relations are in the state, so its checksum has changed")
	}
}

func TestANoemaArchiveKeepsItsLinks(t *testing.T) {
	data, err := os.ReadFile("testdata/links.noema.json")
	if err != nil {
		t.Fatal(err)
	}
	archive, err := noema.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	imported, _, notes := Kind().(noema.Reader).FromNoema(archive)
	s := newSubject(t, "").from(imported, minds.Fork{}).play("say: The road is wet.", "observe: Rain fell.").restarted()
	s.wantRelations("belief", "the road is wet", []string{"A pipe has burst."}, minds.Link{Relation: "supports", Key: "it has rained", Confidence: 0.7})
	s.wantRelations("former_belief", "the sky looks dry", nil, minds.Link{Relation: supersededBy, Key: "it has rained"})
	s.wantRelations("memory", "episodic: rain fell", nil,
		minds.Link{Relation: "precedes", Key: "episodic: the river rose", Confidence: 1}, minds.Link{Relation: supports, Key: "rain fell"})
	if len(notes) != 1 || !strings.HasSuffix(notes[0], "belief_links (1)") {
		t.Errorf("the orphaned link gave the notes %q", notes)
	}
}
