// Where the forks part, whether that is more than noise, and what state they share.

function divergenceSection(page) {
  const differences = page.step_differences, measured = page.divergence.filter((row) => row.distance != null);
  if (differences.length === 0) return null;
  const steps = [...Map.groupBy(differences, (row) => row.step)].sort(([a], [b]) => a - b);
  const columns = steps.slice(0, page.mapped_steps).map(([step, [{ stimulus_id: id }]]) => ({ step, label: id && id !== `step-${step}` ? `${step} ${id}` : step }));
  const label = ({ a, b }) => [variantLabel(page, b), h("span.muted", a === b ? " against itself" : ` against ${page.plan.variants.length > 2 ? "the baseline" : a}`)];
  const pairs = [...Map.groupBy(differences, (row) => JSON.stringify([row.a, row.b])).values()]
    .sort(([x], [y]) => (x.a === x.b) - (y.a === y.b) || variantIndex(page, x.b) - variantIndex(page, y.b))
    .map((rows) => ({ label: label(rows[0]), steps: new Map(rows.map((row) => [row.step, row])) }));
  const cell = (pair, { step }) => pair.steps.has(step) ? { value: pair.steps.get(step).share_with_tools, title: `of ${plural(pair.steps.get(step).pairs, "pair")} of forks` } : {};
  const withheld = page.deterministic ? ["noise", "excess", "p (Holm)"] : page.until_decided ? ["p (Holm)"] : [];
  return section("Where the forks part", "The share of pairs of forks that differ at each step. A variant against itself, trial to trial, is the noise floor.",
    pagedList(pairs, rowsAtOnce, "row", (some) => heatMap("variant, by step", columns, some, cell)),
    steps.length > columns.length && note(`Only the first ${columns.length} steps are shown; the view step_differences has them all.`),
    measured.length > 0 && [
      h("h3", withheld.length > 0 ? "Distances" : "More than noise?"),
      note(page.deterministic ? "The rules have no noise, so the settings made every difference."
        : ["The line runs from the variants' own noise to the distance between them. ", page.plan.trials === 1 && "With one trial the noise is unknown."]),
      h(".distances", againstOne(page, measured, (rows, name) => pagedList(rows, 12, "row", (some) => table([
        [`distance from ${name}`, (row) => variantLabel(page, row.b), "name"], ["facet", (row) => row.facet],
        scaleColumn([0, 0.5, 1], shortNumber, (row) => ({ value: row.distance, lo: row.noise, hi: row.distance, color: hue(variantIndex(page, row.b)) })),
        ...["noise", "distance"].map((key) => [key, (row) => decimal(row[key]), "number"]), ["excess", (row) => decimal(row.excess, 3), "number"],
        ["p (Holm)", (row) => [pValue(row.p_holm), row.trials_needed && h("span.muted", ` needs ${row.trials_needed} trials`)], "number"],
      ].filter(([title]) => !withheld.includes(title)), some)))),
    ]);
}

function partingSection(page, source) {
  const partings = page.parting_points.filter((row) => row.step != null);
  const between = partings.filter((row) => row.a !== row.b);
  const [first] = (between.length ? between : partings).toSorted((x, y) => x.step - y.step);
  return first && section("The first divergence", `Case ${first.case_id}, where the forks part at step ${first.step}${pointName(first)}. Words that only one side has are marked.`,
    forkViewer(page, source, first.case_id, [{ variant: first.a, trial: first.trial }, { variant: first.b, trial: first.trial + (first.a === first.b) }]));
}

function overlapSection(page) {
  const known = page.overlap.filter((row) => row.jaccard != null), kinds = distinct(known.map((row) => row.kind));
  if (known.length === 0) return null;
  const key = (a, b, kind) => JSON.stringify([[a, b].sort(), kind]);
  const cells = new Map(known.map((row) => [key(row.a, row.b, row.kind), { value: row.jaccard, title: `score gap ${decimal(row.score_gap)}` }]));
  const variants = () => page.plan.variants.map(({ name }) => ({ name, label: variantLabel(page, name) })), baseline = page.plan.variants[0].name;
  // In a very wide run only the baseline is paired with the others.
  const matrix = (kind) => heatMap(kind, variants().filter(({ name }) => known.some((row) => row.a === name)), variants().slice(1), (b, a) => cells.get(key(a.name, b.name, kind)));
  return section("Overlap", "How much of what changed since the snapshot two variants share, by kind of state (Jaccard).",
    heatMap(`shared with ${baseline}`, kinds.map((label) => ({ label })), variants().slice(1), ({ name }, kind) => cells.get(key(baseline, name, kind.label))),
    page.plan.variants.length > 2 && folded("Every pair of variants", () => switchable("Kind", kinds, matrix)));
}
