// Each variant's scores, and the paired differences.

// One case of a mind without noise is no sample, so it has no interval and no test.
const isSample = (page) => !page.deterministic || page.plan.cases > 1;
// A column that no row has a figure for is left out.
const sampled = (page, rows, key, column) => (isSample(page) && rows.some((row) => row[key] != null && row[key] !== "") ? [column] : []);
const estimate = (page, row, value) => (isSample(page) ? { value, lo: row.lo, hi: row.hi } : { value });

function aboutScores(page) {
  if (page.until_decided) return "Each mean is over the cases that its variant reached, so go by the paired difference. Only the score against the baseline is tested, with an interval that holds whenever the run stops.";
  return isSample(page) && page.scores.some((row) => row.lo != null) && "Means with 95% intervals. Intervals that overlap are no test: the paired difference is.";
}

function scoresSection(page) {
  const { scores, comparisons } = page;
  const metrics = distinct(scores.filter((row) => row.scored > 0).map((row) => row.metric));
  const ratesDiffer = page.pass_rates.some((row, i) => Math.abs(row.mean - scores[i].mean) > 1e-9);
  const of = (rows, metric) => rows.filter((row) => row.metric === metric);
  const title = (metric) => (page.model_graded.includes(metric) ? `${metric} (model-graded)` : metric);
  const detail = (metric) => [
    (metrics.length > 1 || ratesDiffer || page.model_graded.includes(metric)) && h("h3", title(metric)),
    scoreTable(page, of(scores, metric)), differenceTable(page, of(comparisons, metric)),
  ];
  const [first, ...named] = metrics;
  const means = (metric) => new Map(of(scores, metric).map((row) => [row.variant, { value: row.mean, title: `${row.scored}/${row.planned} scored` }]));
  const rates = () => scoreTable(page, page.pass_rates), ratesTitle = "forks that passed every expectation";
  const roomy = metrics.length * page.plan.variants.length <= 8;
  return metrics.length > 0 && section("Scores", aboutScores(page),
    roomy || named.length === 0 ? metrics.map(detail) : [
      detail(first), h("h3", "named metrics"),
      heatMap("", named.map((metric) => ({ label: title(metric), means: means(metric) })),
        page.plan.variants.map(({ name }) => ({ name, label: variantLabel(page, name) })), (variant, metric) => metric.means.get(variant.name)),
      folded("Each in full", () => switchable("Metric", named, detail)),
    ],
    ratesDiffer && (roomy ? [h("h3", ratesTitle), rates()] : folded(`The share of ${ratesTitle}`, rates)));
}

// rankBadge marks the variant with the highest score, and those tied with it.
function rankBadge({ ranking }, { variant, metric }) {
  if (!ranking || metric !== "score") return null;
  if (variant === ranking.highest) return ranking.is_best ? badge("best", "good") : badge("highest", "busy");
  return ranking.tied?.includes(variant) && badge("tied", "busy");
}

function scoreTable(page, rows) {
  return table([
    ["variant", (row) => [variantLabel(page, row.variant), rankBadge(page, row)], "name"],
    scaleColumn([0, 0.25, 0.5, 0.75, 1], (mark) => percent(mark, 0), (row) => ({ ...estimate(page, row, row.mean), color: hue(variantIndex(page, row.variant)) })),
    ["mean", (row) => h("strong", percent(row.mean)), "number"],
    ...sampled(page, rows, "lo", ["95% interval", (row) => (row.lo == null ? unknown : `${percent(row.lo)} to ${percent(row.hi)}`), "number"]),
    ["scored", (row) => [`${count(row.scored)}/${count(row.planned)} `, row.errored > 0 && badge(`${count(row.errored)} unfinished`, "warn")], "number"],
  ], rows);
}

function reversed(row) {
  const minus = (x) => (x == null ? x : -x);
  return { ...row, diff: minus(row.diff), lo: minus(row.hi), hi: minus(row.lo), verdict: { better: "worse", worse: "better" }[row.verdict] ?? row.verdict };
}

const verdictBadge = (row) =>
  h("span", { title: row.cases_needed && `A sample of about ${count(row.cases_needed)} would settle a difference of this size` }, badge(row.verdict) ?? h("span.muted", "not tested"));

const marginName = (margin) => `a margin of ${plural(+(100 * margin).toPrecision(4), "point")}`;

function differenceTable(page, pairs) {
  if (pairs.length === 0) return null;
  const marginOf = (row) => (row.test === "sequential" ? page.until_decided.margin : 0), margin = largest(pairs.map(marginOf));
  const [unit, planned] = (page.until_decided ?? page.plan).cases > 1 ? ["cases", page.plan.cases] : ["trials", page.plan.trials];
  const reach = ticks(0, largest([0.01, margin, ...pairs.flatMap((row) => [row.lo, row.hi, row.diff].map((x) => Math.abs(x ?? 0)))]), 2).at(-1);
  return h(".differences", againstOne(page, pairs, (rows, name) => pagedList(rows, rowsAtOnce, "pair", (some) => table([
    [`difference from ${name}`, (row) => variantLabel(page, row.b), "name"],
    scaleColumn([-reach, 0, reach], (mark) => points(mark).replace(/\.0$/, ""), (row) => ({ ...estimate(page, row, row.diff), margin: marginOf(row), color: `var(--${tones.get(row.verdict) ?? "muted"})` })),
    ["points", (row) => h("strong", points(row.diff)), "number"],
    ...sampled(page, rows, "lo", ["95% interval", (row) => (row.lo == null ? unknown : `${points(row.lo)} to ${points(row.hi)}`), "number"]),
    ...(page.until_decided || rows.some((row) => row.n < planned) ? [[unit, (row) => count(row.n), "number"]] : []),
    ...sampled(page, rows, "p_holm", ["p (Holm)", (row) => pValue(row.p_holm), "number"]),
    ...sampled(page, rows, "verdict", ["verdict", verdictBadge, "number"]),
  ], some)), reversed),
  margin > 0 && note(`The band is ${marginName(margin)}, within which a variant is equivalent.`));
}
