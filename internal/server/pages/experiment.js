// One run: its progress, and then its report.

async function experimentPage(id, { by, partial, report: wantsReport }) {
  const run = await get(path`/experiments/${id}`), address = path`/experiments/${run.id}`;
  // A search's last stage takes the place of its run.
  if (run.id !== id) history.replaceState(null, "", `#${address}`);
  const finding = run.command === "blame" && (await get(`${address}/blame`).catch((error) => (error.status === 404 ? null : Promise.reject(error))));
  if (finding && !wantsReport && !by) return (run.status === "running" ? blameProgressPage : blamePage)(address, run, finding);
  if (run.status === "running" && !partial) return progressPage(address, run);
  const page = await get(`${address}/report`, { by });
  const content = report(page, runSource(address, run, page),
    run.status === "running" && link(address, "Progress"),
    finding ? link(address, "The search") : mendAction(address, run, page),
    run.runnable && run.status === "done" && action("Replay", async () => openRun(await post(`${address}/replay`))),
    page.splits.length > 0 && select([["", "Split by…"], ...page.splits], by ?? "", (value) => visit(withQuery(address, { by: value, partial, report: wantsReport })), { "aria-label": "Split the scores by" }),
    run.totals.done > 0 && ["done", "stopped"].includes(run.status) && button("Review", () => visit(`${address}/review`)),
    button("SQL", () => visit(withQuery("/sql", { run: run.id }))),
    action("Save report", () => download(withQuery(`${address}/report.html`, { by }), `${run.id}.html`)),
    action("Export", () => exportRun(address, run.id)));
  const isUntold = run.stop_reason && run.stop_reason !== "interrupted" && !page.failures.some(({ error }) => error?.includes(run.stop_reason));
  return content.toSpliced(1, 0, isUntold && warning(`Stopped: ${run.stop_reason}`));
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

const runFigures = (pairs) => h(".figures", pairs.map(([name, value]) => h("div", h("strong", value), note(name))));

function progressPage(address, run) {
  const failures = h("div");
  let explained = 0;
  // The report is costly, so it is read again only when the errors have doubled.
  const explain = (errors) => {
    explained = errors;
    get(`${address}/report`).then((page) => show(failures, page.failures.filter(({ status }) => status === "error")
      .map(({ error }) => warning(`A fork failed: ${error}`))), () => (explained = 0));
  };
  return watchRun(address, run, link(`${address}?partial=1`, "Results so far"), (t) => {
    if (t.errored > 2 * explained) explain(t.errored);
    return [
      h("progress", { value: t.done + t.errored, max: t.planned, "aria-label": "Forks ended" }),
      runFigures([
        ["forks finished", `${count(t.done)} of ${count(t.planned)}`], ["passed", t.scored ? `${count(t.passed)} of ${count(t.scored + t.errored)}` : unknown],
        ["errors", count(t.errored)], ["live calls", count(t.live_calls)], ["spent on priced calls", dollars(t.spent)],
      ]),
    ];
  }, failures);
}

// watchRun draws a running run's totals until it ends, and then opens its page.
function watchRun(address, run, shortcut, drawTotals, more) {
  const figures = h("div", { role: "status" }), trouble = h("div");
  const draw = ({ totals }) => {
    show(figures, drawTotals(totals));
    const text = totals.failing ? `Calls are failing. The last attempt at ${totals.failing.replaceAll("\n", "\nAt ")}` : "";
    // An alert that is made again is read out again.
    if (trouble.textContent !== visible(text)) show(trouble, text && warning(text));
  };
  draw(run);
  every(run.stoppable ? 400 : 2000, figures, async () => {
    const now = await get(address).catch((error) => (error.status === 404 && !run.stoppable ? null : Promise.reject(error)));
    if (now?.status === "running") return draw(now);
    // The run of another process's search is gone once its last stage is stored.
    if (figures.isConnected) visit(now ? address : "/experiments");
    return false;
  });
  return [
    h("header.masthead", h("h1", run.scenario), badge(run.status),
      h(".controls.actions", shortcut, run.stoppable && action("Stop", async () => openRun(await post(`${address}/stop`)))),
      note(`${run.id} · ${moment(run.started)}`)),
    h(".card", figures, trouble, more, note(run.stoppable ? "If you stop it, it can go on later, and pays for no answer twice." : "Another process is running this, and can stop it.")),
  ];
}
