// The list of runs, and starting one.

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
    ["status", (run) => h(".controls", statusBadge(run.status, run.totals), replayBadge(run.totals), run.totals?.errored > 0 && badge(plural(run.totals.errored, "error"), "bad"))],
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
  const about = h("div"), size = h("p.note", { role: "status" });
  let plan;
  const whole = (label, name, placeholder) => textField(label, name, { type: "number", min: 1, placeholder });
  const controls = h(".stacked", { oninput: () => show(size, plan && runSize(plan, Object.fromEntries(new FormData(controls.closest("form"))))) },
    choiceField("Scenario", "scenario", files, files[0], describe), about,
    choiceField("Calls", "calls", [["auto", "From the recording, and live for the rest"], ["recorded", "From the recording only"], ["live", "All live"]], "auto"),
    h(".sides", whole("Trials", "trials", "as written"), whole("First cases", "limit", "all"), whole("Jobs", "jobs", "8")), size);
  async function describe(file) {
    plan = null;
    show(size);
    await whenReady(about, async () => {
      const turn = about.turn, planned = await get("/scenarios/plan", { path: file });
      const earlier = (await get("/experiments", { scenario: planned.name, limit: 20 })).items.filter((run) => ["run", "record"].includes(run.command));
      if (turn === about.turn) plan = planned;
      return h(".stacked", planned.hypothesis && h("p", planned.hypothesis), earlier.length > 0 &&
        choiceField("Reuse the answers of", "reuse", [["", "No earlier run"], ...earlier.map((run) => [run.id, `${moment(run.started)} · ${run.id}`])], ""));
    });
    controls.dispatchEvent(new Event("input"));
  }
  ask("Start a scenario", null, controls, "Start", async ({ scenario, calls, reuse, trials, limit, jobs }) =>
    openRun(await post("/experiments", { scenario, calls, reuse, trials: +trials, limit: +limit, jobs: +jobs })));
  describe(files[0]);
}

// runSize says what a scenario would run with the values of the Start dialog.
function runSize(plan, values) {
  const given = (text) => (Number.isInteger(+text) && +text > 0 ? +text : null);
  const cases = Math.min(given(values.limit) ?? plan.cases, plan.cases), trials = given(values.trials) ?? plan.trials, variants = plan.variants.length;
  const sources = [values.reuse && "the earlier run", plan.recorded && values.calls !== "live" && "the recording"].filter(Boolean).join(" and ");
  const calls = values.calls === "recorded"
    ? (sources ? "No call is live." : "It has no recording, so it cannot run offline.")
    : (sources ? `Calls that are not in ${sources} are live.` : `${plan.recorded ? "Any" : "It has no recording, so any"} calls are live.`);
  return `${plural(variants, "variant")} × ${plural(cases, "case")} × ${plural(trials, "trial")} = ${plural(variants * cases * trials, "fork")}. ${calls}`;
}
