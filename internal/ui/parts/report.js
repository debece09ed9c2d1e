// A run's report: the finding, then the evidence, then how to repeat it.

function report(page, source, ...actions) {
  const { plan, totals } = page;
  const parts = [
    ["Labels", page.text.labels.length > 0 && section("Replay labels", null, blocks(page.text.labels))],
    ["Scores", scoresSection(page)],
    ["Measures", page.text.sections.length > 0 && section("Measures", null, blocks(page.text.sections))],
    ["Cases", section("Cases", "One mark for each fork: ✓ passed, ✕ failed, • not scored, ! error, … stopped. Open one to read it beside the baseline.", caseGrid(page, source))],
    ["Divergence", divergenceSection(page)],
    ["Transcripts", partingSection(page, source)],
    ["Overlap", overlapSection(page)],
    ["Reliability and cost", h(".columns", reliabilitySection(page), costSection(page))],
    ["Provenance", provenanceSection(page)],
  ].filter(([, part]) => part && part.childElementCount > 0);
  const jump = (part) => () => ((part.tabIndex = -1), part.scrollIntoView(), part.focus({ preventScroll: true }));
  const finding = blocks(page.text.finding);
  finding.find((element) => !element.className && element.tagName === "P")?.classList.add("lead");
  return [
    h("header.masthead", h("h1", page.scenario), badge(page.status), replayBadge(totals), h(".controls.actions.screen", actions),
      note(`${plural(plan.variants.length, "variant")} × ${plural(plan.cases, "case")} × ${plural(plan.trials, "trial")} · ${plural(totals.live_calls, "live call")} · ${moment(page.started)}`)),
    h("section.card.finding", { "aria-label": "Finding" }, page.hypothesis ? note("Hypothesis: ", page.hypothesis) : null, finding, page.left_out?.map((text) => note(text))),
    h("nav.controls.contents.screen", { "aria-label": "Sections" }, parts.map(([name, part]) => button(name, jump(part), { class: "link" }))),
    parts.map(([, part]) => part),
  ];
}

const variantIndex = (page, name) => page.plan.variants.findIndex((variant) => variant.name === name);
const variantLabel = (page, name) => swatch(variantIndex(page, name), name);
const pairLabel = (page, { a, b }) => [variantLabel(page, b), h("span.muted", a === b ? " against itself" : ` against ${a}`)];
const rowsAtOnce = 25;

function scoresSection(page) {
  const { scores, comparisons } = page;
  const metrics = distinct(scores.filter((row) => row.scored > 0).map((row) => row.metric));
  const ratesDiffer = page.pass_rates.some((row, i) => Math.abs(row.mean - scores[i].mean) > 1e-9);
  const of = (rows, metric) => rows.filter((row) => row.metric === metric);
  return metrics.length > 0 && section("Scores", "Means with 95% intervals. Intervals that overlap are no test: the paired difference is.",
    metrics.map((metric) => [
      (metrics.length > 1 || ratesDiffer || page.model_graded.includes(metric)) && h("h3", metric, page.model_graded.includes(metric) && " (model-graded)"),
      scoreTable(page, of(scores, metric)), differenceTable(page, of(comparisons, metric)),
    ]),
    ratesDiffer && [h("h3", "forks that passed every expectation"), scoreTable(page, page.pass_rates)],
    page.text.scores.map(({ text }) => note(text)));
}

function scoreTable(page, rows) {
  return table([
    ["variant", (row) => variantLabel(page, row.variant), "name"],
    scaleColumn([0, 0.25, 0.5, 0.75, 1], (mark) => percent(mark, 0), (row) => ({ ...row, value: row.mean, color: hue(variantIndex(page, row.variant)) })),
    ["mean", (row) => h("strong", percent(row.mean)), "number"],
    ["95% interval", (row) => (row.lo == null ? unknown : `${percent(row.lo)} to ${percent(row.hi)}`), "number"],
    ["scored", (row) => [`${count(row.scored)}/${count(row.planned)} `, row.errored > 0 && badge(`${count(row.errored)} unfinished`, "warn")], "number"],
  ], rows);
}

function differenceTable(page, rows) {
  if (rows.length === 0) return null;
  const reach = ticks(0, largest([0.01, ...rows.flatMap((row) => [row.lo, row.hi, row.diff].map((x) => Math.abs(x ?? 0)))]), 2).at(-1);
  return h(".differences", pagedList(rows, rowsAtOnce, "pair", (some) => table([
    ["difference", (row) => pairLabel(page, row), "name"],
    scaleColumn([-reach, 0, reach], (mark) => points(mark).replace(/\.0$/, ""), (row) => ({ ...row, value: row.diff, color: `var(--${tones.get(row.verdict) ?? "muted"})` })),
    ["points", (row) => h("strong", points(row.diff)), "number"],
    ["95% interval", (row) => (row.lo == null ? unknown : `${points(row.lo)} to ${points(row.hi)}`), "number"],
    ["p (Holm)", (row) => pValue(row.p_holm), "number"],
    ["verdict", (row) => badge(row.verdict), "number"],
  ], some)));
}

function divergenceSection(page) {
  const differences = page.step_differences, measured = page.divergence.filter((row) => row.distance != null);
  if (differences.length === 0) return null;
  const steps = [...Map.groupBy(differences, (row) => row.step)].sort(([a], [b]) => a - b);
  const columns = steps.slice(0, page.mapped_steps).map(([step, [{ stimulus_id: id }]]) => ({ step, label: id && id !== `step-${step}` ? `${step} ${id}` : `step ${step}` }));
  const pairs = [...Map.groupBy(differences, (row) => JSON.stringify([row.a, row.b])).values()]
    .sort(([x], [y]) => (x.a === x.b) - (y.a === y.b) || variantIndex(page, x.b) - variantIndex(page, y.b))
    .map((rows) => ({ label: pairLabel(page, rows[0]), steps: new Map(rows.map((row) => [row.step, row])) }));
  const cell = (pair, { step }) => pair.steps.has(step) ? { value: pair.steps.get(step).share, title: `of ${plural(pair.steps.get(step).pairs, "pair")} of forks` } : {};
  return section("Where the forks part", "The share of pairs of forks that differ at each step. A variant against itself, trial to trial, is the noise floor.",
    pagedList(pairs, rowsAtOnce, "row", (some) => heatMap("", columns, some, cell)),
    steps.length > columns.length && note(`Only the first ${columns.length} steps are shown; the view step_differences has them all.`),
    measured.length > 0 && [
      h("h3", "More than noise?"),
      note("The line runs from the variants' own noise to the distance between them. ", page.plan.trials === 1 && "With one trial the noise is unknown."),
      pagedList(measured, rowsAtOnce, "row", (some) => table([
        ["pair", (row) => pairLabel(page, row), "name"], ["facet", (row) => row.facet],
        scaleColumn([0, 0.5, 1], shortNumber, (row) => ({ value: row.distance, lo: row.noise, hi: row.distance, color: hue(variantIndex(page, row.b)) })),
        ...["noise", "distance", "excess"].map((name) => [name, (row) => decimal(row[name]), "number"]),
        ["p (Holm)", (row) => [pValue(row.p_holm), row.trials_needed && h("span.muted", ` needs ${row.trials_needed} trials`)], "number"],
      ], some)),
    ]);
}

function partingSection(page, source) {
  const partings = page.first_steps.filter((row) => row.first_step != null);
  const between = partings.filter((row) => row.a !== row.b);
  const [first] = (between.length ? between : partings).toSorted((x, y) => x.first_step - y.first_step);
  return first && section("The first divergence", `Case ${first.case_id}, where the forks part at step ${first.first_step}. Words that only one side has are marked.`,
    forkViewer(page, source, first.case_id, [{ variant: first.a, trial: first.trial }, { variant: first.b, trial: first.trial + (first.a === first.b) }]));
}

function overlapSection(page) {
  const kinds = Map.groupBy(page.overlap.filter((row) => row.jaccard != null), (row) => row.kind);
  const names = () => page.plan.variants.map(({ name }) => ({ name, label: variantLabel(page, name) }));
  const matrix = ([kind, rows]) => {
    const byPair = new Map(rows.map((row) => [JSON.stringify([row.a, row.b]), { value: row.jaccard, title: `score gap ${decimal(row.score_gap)}` }]));
    const columns = names().filter(({ name }) => rows.some((row) => row.a === name));
    return h("div", h("h3", kind), heatMap("", columns, names().slice(1), (b, a) => byPair.get(JSON.stringify([a.name, b.name]))));
  };
  return kinds.size > 0 && section("Overlap", "How much of what changed since the snapshot two variants share, by kind of state (Jaccard).", h(".matrices", [...kinds].map(matrix)));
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
