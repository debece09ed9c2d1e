// Going on with a run that stopped, or whose forks failed.

// runCaps has, by the kind of a stop, which of a scenario's limits was reached.
const runCaps = {
  max_calls: { limit: "calls", label: "Most live calls, for the whole run", step: 1, format: count },
  max_cost: { limit: "cost", label: "Most dollars, for the whole run", step: "any", format: dollars },
};

function mendAction(address, run, page) {
  // An offline run has all the answers that it will ever get.
  const isOffline = run.calls === "recorded", cap = runCaps[run.stop_kind];
  const offer = (label, work) => action(label, work, { class: "primary" });
  if (!run.runnable || run.status === "running") return null;
  if (run.status === "done") return run.totals.errored > repeatedErrors(page) && !isOffline && offer("Retry errors", () => retryDialog(address, run));
  if (cap) return offer("Raise the cap", () => capDialog(address, run, cap, page.provenance.scenario.limits[cap.limit]));
  return !(isOffline && run.status === "stopped" && !run.stop_reason) && offer("Resume", () => resumeRun(address));
}

// repeatedErrors counts those of a branch's original, which only repeats a stored fork and so would fail again.
function repeatedErrors({ provenance, scores }) {
  return scores.find((row) => row.variant === provenance.scenario.source?.variant)?.errored ?? 0;
}

function capDialog(address, run, cap, reached) {
  const { live_calls: calls, spent, done, planned } = run.totals;
  ask("Raise the cap", `The run stopped at its cap of ${cap.format(reached)}, after ${plural(calls, "live call")} and ${dollars(spent)}, with ${count(done)} of ${plural(planned, "fork")} finished. It pays for no answer twice.`,
    textField(cap.label, "cap", { type: "number", min: reached, step: cap.step, required: true }), "Resume", async (values) => {
      if (+values.cap <= reached) throw new Error(`The cap is ${cap.format(reached)} already. Give a higher one.`);
      await openRun(await post(`${address}/resume`, { [run.stop_kind]: +values.cap }));
    });
}

// resumeRun asks first if the scenario's file has changed, since a resumed run does not read it.
async function resumeRun(address) {
  const rerun = await get(`${address}/rerun`);
  if (rerun.changes.length > 0) return goOnDialog("Resume", null, address, rerun, {});
  try {
    await openRun(await post(`${address}/resume`));
  } catch (error) {
    if (!rerun.start) throw error;
    goOnDialog("Resume", error.message, address, rerun, {});
  }
}

async function retryDialog(address, run) {
  goOnDialog("Retry errors", `${plural(run.totals.errored, "fork")} ended in an error.`, address, await get(`${address}/rerun`), { retry_errors: true });
}

function goOnDialog(title, about, address, { start, changes, problem }, resumption) {
  const named = changes.slice(0, 5).join(", ") + (changes.length > 5 ? `, and ${changes.length - 5} more` : "");
  const ways = [["file", "A new run of the file as it is now"], ["stored", "This run, with the scenario as it was"]];
  ask(title, about, [
    problem && warning(`Its scenario's file cannot be run now: ${problem}`),
    changes.length > 0 && warning(`The scenario has changed since this run: ${named}.`),
    start && choiceField("Go on in", "way", ways, changes.length > 0 ? "file" : "stored"),
    note(start ? "Either way, the answers that this run has are reused, and only new calls are paid for." : "It goes on with the scenario as the run has it, and pays for no answer twice."),
  ], title, async ({ way }) => openRun(await (way === "file" ? post("/experiments", start) : post(`${address}/resume`, resumption))));
}
