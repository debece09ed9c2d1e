package rundata

// LeaveOut takes from the plan a fork that has not been appended, so that it
// counts as neither done nor failed. The journal does not keep this, so it is
// only for a run that is never resumed.
func LeaveOut(w *Writer, id ForkID) {
	if variant, fork, isPlanned := w.tables.place(id); isPlanned {
		w.tables.ended[variant].add(fork)
		w.tables.totals.Planned--
	}
}
