package frontier

import (
	"slices"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

var systemPrompts = map[string]string{
	modeling:    "You keep the claims and the work items of a repository.",
	hands:       "You edit one file to do a task.",
	soul:        "You review an edit.",
	eyes:        "You check a claim against a file.",
	imagination: "You plan edits.",
}

// The schemas hold an answer to its shape and to names that exist. They leave
// open the choices that the gate judges: how many items, which file, which status.

func choice(name string, choices ...string) admission.Field {
	if len(choices) == 0 {
		return admission.Text(name)
	}
	return admission.Field{Name: name, Schema: admission.OneOf(slices.Compact(slices.Sorted(slices.Values(choices)))...)}
}

func listOf(name string, fields ...admission.Field) string {
	return admission.Object(admission.List(name, admission.Object(fields...)))
}

func patchSchema(s repo.State, job repo.Job) string {
	switch {
	case job.Verdict != 0:
		var ids []string
		for _, item := range s.Model.Items {
			ids = append(ids, item.ID)
		}
		return listOf("items", choice("id", ids...), choice("status", repo.Resolved, repo.Blocked))
	case job.Proposal != "":
		var proposals []string
		for id := range s.Proposals {
			proposals = append(proposals, id)
		}
		return listOf("items", choice("cites", proposals...), admission.Text("title"), admission.List("files", choice("", s.Paths()...).Schema))
	}
	return listOf("claims", admission.Text("id"), choice("file", s.Paths()...), admission.Text("text"))
}

func editSchema(s repo.State, step repo.Step) string {
	return admission.Object(choice("file", append(s.Paths(), step.File)...), admission.Text("text"))
}

func verdictSchema(withReason bool) string {
	if withReason {
		return admission.Object(admission.Text("reason"), choice("verdict", "pass", "fail"))
	}
	return admission.Object(choice("verdict", "pass", "fail"))
}

func sightSchema() string {
	return admission.Object(admission.Text("quote"), admission.Field{Name: "holds", Schema: `{"type":"boolean"}`})
}

func planSchema(s repo.State, item repo.Item) string {
	return listOf("steps", choice("file", append(s.Paths(), item.Files...)...), admission.Text("do"))
}
