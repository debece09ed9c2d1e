package rundata

// LeaveOut takes from the plan a fork that has not been appended, so that it
// counts as neither done nor failed. The journal does not keep this, so it is
// only for a run that is never resumed.
func LeaveOut(w *Writer, id ForkID) {
	t := w.tables
	t.ended[(t.caseIndex[id.Case]*t.plan.Trials+id.Trial-1)*len(t.plan.Variants)+t.variantIndex[id.Variant]] = true
	t.totals.Planned--
}
