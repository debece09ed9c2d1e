// The search for the call that lost a fork: its budget, its progress and what it found.

async function blameDialog(address, place) {
  const { calls, budget, earlier } = await get(`${address}/blame/plan`, place);
  ask("Find the call that lost it", `The search repeats this fork up to one of its ${plural(calls, "call")} and lets it go on live, many times over, to see where the chance of passing falls.`, [
    h("p", h("strong", `Budget: at most ${plural(budget.live_calls, "live call")}.`),
      ` It runs up to ${plural(budget.trials, "trial")} to search and ${count(budget.fresh_trials)} fresh ones to confirm, and stops as soon as it is sure.`),
    textField("Most live calls", "max_calls", { type: "number", min: 1, placeholder: budget.live_calls }),
    earlier && [
      choiceField("Answers", "reuse", [[earlier.run, "Reuse those of the earlier search"], ["", "Pay for new ones"]], earlier.run),
      note("This fork has been searched before. ", link(path`/experiments/${earlier.run}`, "Open that search")),
    ],
  ], "Start the search", async ({ max_calls: most, reuse }) => openRun(await post(`${address}/blame`, { ...place, max_calls: +most, reuse })));
}

const blamedPlace = (finding) => ({ variant: finding.variant, case: finding.case_id, trial: finding.trial });
const blamedName = (finding) => `Variant ${finding.variant}, case ${finding.case_id}, trial ${finding.trial}: failed after ${plural(finding.calls, "call")}`;

function blameProgressPage(address, run, finding) {
  const most = finding.budget.live_calls;
  return watchRun(address, run, null, ({ live_calls: used }) => [
    h("p", blamedName(finding)),
    run.stoppable
      ? [h("progress", { value: used, max: most, "aria-label": "Budget used" }), runFigures([["live calls of the budget", `${count(used)} of ${count(most)}`]])]
      : note(`Its budget is ${plural(most, "live call")}.`),
  ]);
}

async function blamePage(address, run, finding) {
  const origin = path`/experiments/${finding.source_run}`, isStopped = Boolean(finding.note);
  const text = blocks(finding.text), forkColumn = later(() => blamedTranscript(address, origin, finding));
  text.find((element) => !element.className)?.classList.add("lead");
  return [
    h("header.masthead", h("h1", run.scenario), isStopped ? badge("stopped") : badge(finding.call ? `lost at call ${finding.call}` : "no call to blame", finding.call ? "bad" : "warn"),
      h(".controls.actions", button("The original run", () => visit(origin)), !isStopped && button("Report of the fresh trials", () => visit(`${address}?report=1`)),
        isStopped && action("Go on", () => blameDialog(origin, blamedPlace(finding)), { class: "primary" })),
      note(`${blamedName(finding)} · ${plural(finding.live_calls, "live call")} of at most ${count(finding.budget.live_calls)}${finding.spent ? `, ${dollars(finding.spent)} for those with a price` : ""} · ${moment(run.started)}`)),
    h("section.card.finding", { "aria-label": "Finding" }, text, run.stop_reason && warning(run.stop_reason)),
    h(".blame",
      section("The chance of passing", "By the first call that is asked again, with its 95% interval. At “none”, every answer is kept.", blameCurve(finding),
        finding.call && button(`Go to call ${finding.call}`, () => forkColumn.querySelector(".lost")?.scrollIntoView({ block: "center" }), { class: "link screen" })),
      section("The failed fork", null, forkColumn)),
  ];
}

function blameCurve({ curve, calls, call: blamed }) {
  if (!curve?.length) return note("No trial has ended.");
  const callLabel = (call) => (call > calls ? "none" : String(call)), stride = Math.ceil(calls / 7);
  const xMarks = [...Array.from({ length: Math.max(Math.round(calls / stride), 1) }, (_, i) => 1 + i * stride), calls + 1];
  const plotted = (some) => some.map((point) => ({ x: point.call, y: point.passed / point.trials, lo: point.lo, hi: point.hi }));
  const fall = curve.filter((point) => blamed && [blamed, blamed + 1].includes(point.call));
  const series = [{ name: "trials that passed", color: 0, points: plotted(curve) }, { name: `the fall at call ${blamed}`, color: 1, points: plotted(fall) }];
  return [
    xyChart(series.filter((own) => own.points.length), { xTitle: "first live call", yTitle: "passed", xMarks, xLabel: callLabel, lines: true, ...shareAxis }),
    folded("Figures", () => table([
      ["call", (point) => callLabel(point.call)], ["passed", (point) => `${point.passed}/${point.trials}`, "number"],
      ["95% interval", (point) => `${percent(point.lo, 0)} to ${percent(point.hi, 0)}`, "number"],
    ], curve)),
  ];
}

async function blamedTranscript(address, origin, finding) {
  const open = async (at, place) => ({ at, run: await get(at), page: await get(`${at}/report`), fork: await get(`${at}/fork`, place) });
  // A search that has ended holds a copy of the fork, as its first trial.
  const { at, run, page, fork } = await open(origin, blamedPlace(finding))
    .catch((error) => (finding.note ? Promise.reject(error) : open(address, { ...blamedPlace(finding), trial: 1 })));
  const source = runSource(at, run, page), points = new Map(finding.curve?.map((point) => [point.call, point]));
  const callActions = (_, call) => {
    const point = points.get(call.number);
    return [
      call.number === finding.call && h("span.badge.bad.lost", finding.conclusion === "confirmed" ? "lost here" : "may be lost here"),
      point && h("span.muted.chance", h("meter", { value: point.passed, max: point.trials, "aria-hidden": "true" }), ` ${point.passed}/${point.trials} pass if asked again`),
      source.callActions?.(fork, call),
    ];
  };
  return transcript([fork], page.plan.variants.map((v) => v.name), { ...source, callActions, forkActions: null });
}
