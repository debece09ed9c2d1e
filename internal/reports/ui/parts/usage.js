// Reliability, and cost against score.

const shareAxis = { yMarks: [0, 0.25, 0.5, 0.75, 1], yLabel: percent };

// A fork that fails costs little and is in no pass^k, so a variant with many would look cheap and reliable.
const isPlotted = (page, name) => !page.patchy.includes(name);

const plannedOf = (page, name) => page.pass_rates[variantIndex(page, name)].planned;

// withFinished names a variant, with its share of finished forks unless that is all.
function withFinished(page, name) {
  const { planned, errored } = page.pass_rates[variantIndex(page, name)];
  return errored > 0 ? `${name} (${planned - errored}/${planned} finished)` : name;
}

const patchyWarning = (page, effect) => page.patchy.length > 0 &&
  warning(`Not plotted, since unfinished forks would make a variant look ${effect}: ${page.patchy.map((name) => withFinished(page, name)).join(", ")}.`);

const unlikeCasesNote = (page) => page.until_decided && note("Each variant's figures are over the cases that it reached.");

function reliabilitySection(page) {
  const rows = page.pass_k.filter((row) => row.pass_all != null), { trials } = page.plan;
  if (trials === 1 || rows.length === 0) return null;
  const series = [...Map.groupBy(rows.filter((row) => isPlotted(page, row.variant)), (row) => row.variant)]
    .map(([name, own]) => ({ name: withFinished(page, name), color: variantIndex(page, name), points: own.map((row) => ({ x: row.k, y: row.pass_all })) }));
  const most = Math.max(largest(rows.map((row) => row.k)), 2), xMarks = most <= 12 ? Array.from({ length: most }, (_, i) => i + 1) : wholeTicks(1, most);
  const casesOf = (name) => Math.ceil(plannedOf(page, name) / trials);
  const variant = ["variant", (row) => withFinished(page, row.variant)];
  return section("Reliability", "pass^k is the chance that all of k trials of a case pass.",
    series.length > 0 && xyChart(series, { xTitle: "k", yTitle: "pass^k", xMarks, lines: true, ...shareAxis }),
    unlikeCasesNote(page),
    patchyWarning(page, "more reliable than it is"),
    folded("Figures", () => [
      table([
        variant, ["k", (row) => row.k, "number"], ["all pass", (row) => percent(row.pass_all), "number"], ["any passes", (row) => percent(row.pass_any), "number"],
        ["cases with k scored trials", (row) => `${row.cases}/${casesOf(row.variant)}`, "number"],
      ], rows),
      table([variant, ["two trials give the same output", (row) => percent(row.agreement), "number"]], page.agreement),
    ]));
}

function costSection(page) {
  const usage = page.usage.filter((row) => row.phase === "main");
  if (!usage.some((row) => row.live + row.recorded + row.shared > 0) || page.scores.every((row) => row.mean == null)) return null;
  const priced = usage.some((row) => row.cost > 0), measure = priced ? "cost" : "output_tokens";
  // A variant that was decided early has fewer forks, so its total would make it look cheap.
  const comparable = (total, name) => (total != null && page.until_decided ? (100 * total) / plannedOf(page, name) : total);
  const series = page.plan.variants.filter(({ name }) => isPlotted(page, name)).map(({ name }) => {
    const x = comparable(usage.find((row) => row.variant === name)[measure], name), score = page.scores.find((row) => row.variant === name && row.metric === "score");
    const { value: y, lo, hi } = estimate(page, score, score.mean);
    const points = x == null || y == null ? [] : [{ x, y, lo, hi, xText: priced ? dollars(x).replace(/(?<=\.\d{2,3})0+$/, "") : count(Math.round(x)) }];
    return { name: withFinished(page, name), color: variantIndex(page, name), points };
  });
  const plotted = series.filter((s) => s.points.length), missing = series.filter((s) => !s.points.length).map((s) => s.name);
  const most = largest(plotted.map((s) => s.points[0].x));
  return section("Cost against score",
    priced ? "What each variant's calls are worth, whatever their source, without warm-up and setups." : "No call has a price above zero, so this shows tokens written.",
    plotted.length > 0 && xyChart(plotted, {
      xTitle: (priced ? "cost" : "output tokens") + (page.until_decided ? " per 100 forks" : ""), yTitle: "score", xLabel: priced ? (x) => "$" + shortNumber(x) : count,
      xMarks: priced ? ticks(0, most) : wholeTicks(0, most || 1), ...shareAxis,
    }),
    unlikeCasesNote(page),
    patchyWarning(page, "cheaper than it is"),
    missing.length > 0 && note(`Left out for want of a score or a ${priced ? "price" : "token count"}: ${missing.join(", ")}.`));
}
