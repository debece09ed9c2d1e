// A run's report: the finding, then the evidence, then how to repeat it.

function report(page, source, ...actions) {
  const { plan, totals } = page, reliability = reliabilitySection(page), cost = costSection(page);
  const parts = [
    ["Labels", page.text.labels.length > 0 && section("Replay labels", null, blocks(page.text.labels))],
    ["Scores", scoresSection(page)],
    ["Measures", page.text.sections.length > 0 && section("Measures", null, blocks(page.text.sections))],
    ["Cases", section("Cases", "One mark for each fork: ✓ passed, ✕ failed, • not scored, ! error, … stopped. Open one to read it beside the baseline.", caseGrid(page, source))],
    ["Divergence", divergenceSection(page)],
    ["Transcripts", partingSection(page, source)],
    ["Overlap", overlapSection(page)],
    [reliability && cost ? "Reliability and cost" : cost ? "Cost" : "Reliability", h(".columns", reliability, cost)],
    ["Provenance", provenanceSection(page)],
  ].filter(([, part]) => part && part.childElementCount > 0);
  const jump = (part) => () => ((part.tabIndex = -1), part.scrollIntoView(), part.focus({ preventScroll: true }));
  const finding = blocks(page.text.finding);
  finding.find((element) => !element.className && element.tagName === "P")?.classList.add("lead");
  return [
    h("header.masthead", h("h1", page.scenario), badge(page.status), replayBadge(totals), h(".controls.actions.screen", actions),
      note(`${plural(plan.variants.length, "variant")} × ${plural(plan.cases, "case")} × ${plural(plan.trials, "trial")} · ${plural(totals.live_calls, "live call")} · ${moment(page.started)}`)),
    h("section.card.finding", { "aria-label": "Finding" }, page.hypothesis ? note("Hypothesis: ", page.hypothesis) : null, finding, page.left_out?.map((text) => note(withCode(text)))),
    h("nav.controls.contents.screen", { "aria-label": "Sections" }, parts.map(([name, part]) => button(name, jump(part), { class: "link" }))),
    parts.map(([, part]) => part),
  ];
}

const shareAxis = { yMarks: [0, 0.25, 0.5, 0.75, 1], yLabel: percent };

function reliabilitySection(page) {
  const rows = page.pass_k.filter((row) => row.pass_all != null), { trials } = page.plan;
  if (trials === 1 || rows.length === 0) return null;
  const series = [...Map.groupBy(rows, (row) => row.variant)].map(([name, own]) => ({ name, color: variantIndex(page, name), points: own.map((row) => ({ x: row.k, y: row.pass_all })) }));
  const xMarks = trials <= 12 ? Array.from({ length: trials }, (_, i) => i + 1) : ticks(1, trials);
  return section("Reliability", "pass^k is the chance that all of k trials of a case pass.",
    xyChart(series, { xTitle: "k", yTitle: "pass^k", xMarks, lines: true, ...shareAxis }),
    folded("Figures", () => [
      table([["variant", (row) => row.variant], ["k", (row) => row.k, "number"], ["all pass", (row) => percent(row.pass_all), "number"], ["any passes", (row) => percent(row.pass_any), "number"]], rows),
      table([["variant", (row) => row.variant], ["two trials give the same output", (row) => percent(row.agreement), "number"]], page.agreement),
    ]));
}

function costSection(page) {
  const { usage, scores } = page;
  if (!usage.some((row) => row.live + row.recorded + row.shared > 0)) return null;
  const priced = usage.some((row) => row.cost > 0), measure = priced ? "cost" : "output_tokens";
  const series = page.plan.variants.map(({ name }, color) => {
    const own = usage.filter((row) => row.variant === name), score = scores.find((row) => row.variant === name && row.metric === "score");
    const known = score.mean != null && own.every((row) => row[measure] != null);
    return { name, color, points: known ? [{ x: own.reduce((sum, row) => sum + row[measure], 0), y: score.mean, lo: score.lo, hi: score.hi }] : [] };
  });
  const plotted = series.filter((s) => s.points.length), missing = series.filter((s) => !s.points.length).map((s) => s.name);
  const figures = () => table([
    ["variant", (row) => row.variant || unknown], ["phase", (row) => row.phase],
    ...["live", "recorded", "shared", "input_tokens", "output_tokens"].map((name) => [name.replace("_", " "), (row) => count(row[name]), "number"]),
    ...["cost", "spent"].map((name) => [name, (row) => dollars(row[name]), "number"]),
  ], usage);
  if (plotted.length === 0) return section("Calls and cost", null, figures());
  return section("Cost against score", priced ? "What each variant's calls are worth, whatever their source." : "No call has a price above zero, so this shows tokens written.",
    xyChart(plotted, {
      xTitle: priced ? "cost" : "output tokens", yTitle: "score", xLabel: priced ? (x) => "$" + shortNumber(x) : count,
      xMarks: ticks(0, largest(plotted.map((s) => s.points[0].x))), ...shareAxis,
    }),
    missing.length > 0 && note(`Left out for want of a score or a ${priced ? "price" : "token count"}: ${missing.join(", ")}.`),
    folded("Figures", figures));
}

function provenanceSection({ run, plan, settings, reproducibility, compatibility, provenance: p }) {
  return section("Provenance", null,
    facts([
      ["run", h("code", run)], ["scenario", p.path], ["command", p.command], ["calls", p.calls], ["seed", plan.seed],
      ["forks", plan.filtered ? "only some of the scenario's" : null],
      ["models", p.served.map((row) => `${row.model}: ${row.served} (${plural(row.calls, "call")})`).join("\n")],
      ["reproducibility", reproducibility], ["compatibility", compatibility], ["definition", p.definition && h("code", p.definition)],
    ]),
    settings.length > 0 && [h("h3", "Settings that differ"), table([
      ["variant", ({ name }) => variantLabel({ plan }, name), "name"], ...settings.map(({ path, values }) => [path, ({ name }) => values[name], "text"]),
    ], plan.variants)],
    p.scenario && [h("h3", "Repeat it, offline, from the run's folder"), h("pre", `forklab replay ${run}`)],
    p.identity && [h("h3", "Runtime identity"), h(".identity", facts(Object.entries(p.identity)))],
    p.scenario && folded("The resolved scenario", () => h("pre", JSON.stringify(p.scenario, null, 2))),
    p.checksums && folded("Checksums", () => h(".identity", facts(Object.entries(p.checksums)))));
}
