// One run: its progress, and then its report.

async function experimentPage(id, { by, partial }) {
  const address = path`/experiments/${id}`, run = await get(address);
  if (run.status === "running" && !partial) return progressPage(address, run);
  const page = await get(`${address}/report`, { by });
  const content = report(page, runSource(address, run, page),
    run.status === "running" && link(address, "Progress"),
    run.runnable && ["stopped", "interrupted"].includes(run.status) && action("Resume", async () => openRun(await post(`${address}/resume`)), { class: "primary" }),
    run.runnable && run.status === "done" && run.totals.errored > 0 && action("Retry errors", async () => openRun(await post(`${address}/resume`, { retry_errors: true }))),
    run.runnable && run.status === "done" && action("Replay", async () => openRun(await post(`${address}/replay`))),
    page.splits.length > 0 && select([["", "Split by…"], ...page.splits], by ?? "", (value) => visit(withQuery(address, { by: value, partial })), { "aria-label": "Split the scores by" }),
    button("SQL", () => visit(withQuery("/sql", { run: id }))),
    action("Save report", () => download(withQuery(`${address}/report.html`, { by }), `${id}.html`)),
    action("Export", () => exportRun(address, id)));
  return content.toSpliced(1, 0, run.stop_reason && run.stop_reason !== "interrupted" && warning(`Stopped: ${run.stop_reason}`));
}

async function exportRun(address, id) {
  // The pages are joined as text, since parsing would round the long numbers that a checksum covers.
  const pages = [];
  for (let offset = 0, total = 1; offset < total; offset += 1000) {
    pages.push(await (await call(withQuery(`${address}/export`, { offset, limit: 1000 }))).text());
    total = JSON.parse(pages.at(-1)).subjects.total;
  }
  saveFile(`${id}.export.${pages.length > 1 ? "jsonl" : "json"}`, new Blob(pages));
}

function progressPage(address, run) {
  const figures = h("div", { role: "status" });
  const draw = ({ totals: t }) => show(figures,
    h("progress", { value: ended(t) - t.stopped, max: t.planned, "aria-label": "Forks ended" }),
    h(".figures", [
      ["forks finished", `${count(t.done)} of ${count(t.planned)}`], ["passed", t.scored ? `${count(t.passed)} of ${count(t.scored)}` : unknown],
      ["errors", count(t.errored)], ["live calls", count(t.live_calls)], ["spent on priced calls", dollars(t.spent)],
    ].map(([name, value]) => h("div", h("strong", value), note(name)))));
  draw(run);
  every(run.stoppable ? 400 : 2000, figures, async () => {
    const now = await get(address);
    if (now.status === "running") return draw(now);
    if (figures.isConnected) route();
    return false;
  });
  return [
    h("header.masthead", h("h1", run.scenario), badge(run.status),
      h(".controls.actions", link(`${address}?partial=1`, "Results so far"), run.stoppable && action("Stop", async () => (await post(`${address}/stop`), route()))),
      note(`${run.id} · ${moment(run.started)}`)),
    h(".card", figures, note(run.stoppable ? "A stopped run can be resumed, and pays for no answer twice." : "Another process is running this, and can stop it.")),
  ];
}

function runSource(address, run, page) {
  const place = ({ variant, case: id, trial }) => ({ variant, case: id, trial });
  const modelsOf = (fork) => Object.keys(page.provenance.scenario.variants.find((v) => v.name === fork.variant).models ?? {});
  const branch = (fork, step) => {
    const used = distinct(fork.calls.filter((call) => call.step >= step.step && call.scope === "mind").map((call) => call.model));
    ask(`Fork at step ${step.step}`, `A new run of case ${fork.case} keeps what ${fork.variant} did before this step, in each trial, and goes on with another model. Its new calls are live.`, [
      used.length > 1 && choiceField("In place of", "replace", used, used[0]),
      choiceField("Model", "model", modelsOf(fork), modelsOf(fork).find((name) => name !== used[0])),
    ], "Fork and run", async (values) => openRun(await post(`${address}/branch`, { variant: fork.variant, case: fork.case, step: step.step, replace: used[0], ...values })));
  };
  const save = (fork) => ask("Save as a snapshot", "The mind as this fork left it, to fork and talk to.", textField("Name", "name", { required: true }), "Save", async ({ name }) => {
    await post(`${address}/snapshots`, { ...place(fork), name });
    visit("/minds");
  });
  const canBranch = (fork, step) => step.digest && modelsOf(fork).length > 1 && fork.calls?.some((call) => call.step >= step.step && call.scope === "mind");
  return {
    cases: (query) => get(`${address}/cases`, query),
    fork: (id) => get(`${address}/fork`, id),
    exchange: (fork, index) => get(`${address}/exchange`, { ...place(fork), call: index + 1 }),
    forkActions: (fork) => run.runnable && fork.status === "done" && button("Save as a snapshot", () => save(fork), { class: "link screen" }),
    stepActions: (fork, step) => (run.runnable && canBranch(fork, step) ? button("Fork from here", () => branch(fork, step), { class: "link screen" }) : null),
  };
}
