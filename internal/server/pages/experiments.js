// The list of runs, and starting one.

const ended = (totals) => totals.done + totals.errored + totals.stopped;
const openRun = (run) => visit(path`/experiments/${run.id}`);

async function experimentsPage(filters) {
  const first = await get("/experiments", { limit: 1 });
  const start = action("Start a scenario", startDialog, { class: "primary" });
  const filter = (name, label, values) => values?.length > 0 &&
    select([["", label], ...values], filters[name] ?? "", (value) => visit(withQuery("/experiments", { ...filters, [name]: value })), { "aria-label": label });
  let running = false;
  const list = pagedFrom("/experiments", filters, 25, "run", (runs) => {
    running = runs.some((run) => run.status === "running");
    return runs.length ? runTable(runs) : note("No run matches.");
  });
  every(2000, list, async () => running && !list.contains(document.activeElement) ? list.go() : true);
  // The command line may add a run at any time.
  const card = h(".card");
  every(5000, card, async () => {
    if (document.hidden || document.querySelector("dialog") || card.contains(document.activeElement)) return true;
    if ((await get("/experiments", { limit: 1 })).total !== first.total && card.isConnected) route();
  });
  return [
    pageHead("Experiments", "Every run in this store, newest first.", start),
    first.unreadable?.slice(0, 3).map((text) => warning(text)),
    show(card, first.total === 0
      ? empty("No runs yet", "Start a scenario here, or run one with ", h("code", "forklab run"), ". Both use the same store.")
      : [h(".controls.filters", filter("scenario", "All scenarios", first.scenarios), filter("protocol", "All protocols", first.protocols)), list]),
  ];
}

function runTable(runs) {
  // A fork that did not finish counts against the pass rate.
  const passed = ({ totals: t }) => {
    const all = t?.scored + t?.errored + t?.stopped;
    return t?.scored ? [`${count(t.passed)}/${count(all)} `, h("meter", { value: t.passed, max: all, "aria-hidden": "true" })] : unknown;
  };
  return table([
    ["scenario", (run) => [link(path`/experiments/${run.id}`, h("strong", run.scenario)), " ", badge(run.protocol), h(".about", `${run.command} · ${run.id}`)]],
    ["status", (run) => h(".controls", badge(run.status), replayBadge(run.totals), run.totals?.errored > 0 && badge(plural(run.totals.errored, "error"), "bad"))],
    ["variants", (run) => run.variants, "number.wide"],
    ["finished", ({ totals }) => (totals ? `${count(totals.done)}/${count(totals.planned)}` : unknown), "number.wide"],
    ["passed", passed, "number"],
    ["started", (run) => moment(run.started), "number.wide"],
  ], runs);
}

async function startDialog() {
  const files = (await getAll("/scenarios")).filter((file) => file.scenario).map((file) => file.path);
  if (files.length === 0) {
    return modal("Start a scenario", empty("No scenarios", "There is none under the server's folder. ", h("code", "forklab init"), " writes one.")).classList.add("small");
  }
  const about = h("div");
  const describe = (file) => whenReady(about, async () => {
    const plan = await get("/scenarios/plan", { path: file });
    return [plan.hypothesis && h("p", plan.hypothesis), note(
      `${plural(plan.variants.length, "variant")} × ${plural(plan.cases, "case")} × ${plural(plan.trials, "trial")}. `,
      plan.recorded ? "It has a recording." : "It has no recording, so any calls are live.")];
  });
  describe(files[0]);
  const whole = (label, name, placeholder) => textField(label, name, { type: "number", min: 1, placeholder });
  ask("Start a scenario", null, [
    choiceField("Scenario", "scenario", files, files[0], describe), about,
    choiceField("Calls", "calls", [["auto", "From the recording, and live for the rest"], ["recorded", "From the recording only"], ["live", "All live"]], "auto"),
    h(".sides", whole("Trials", "trials", "as written"), whole("First cases", "limit", "all"), whole("Jobs", "jobs", "8")),
  ], "Start", async ({ scenario, calls, trials, limit, jobs }) => openRun(await post("/experiments", { scenario, calls, trials: +trials, limit: +limit, jobs: +jobs })));
}
