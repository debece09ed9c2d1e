// A run's report: the finding, then the evidence, then how to repeat it.

function report(page, source, ...actions) {
  const { plan, totals } = page, reliability = reliabilitySection(page), cost = costSection(page);
  const parts = [
    ["Labels", labelsSection(page, source)],
    ["Scores", scoresSection(page)],
    ["Variants", variantsSection(page)],
    ["Reviews", reviewsSection(page, source)],
    ["Measures", page.text.sections.length > 0 && section("Measures", null, blocks(page.text.sections))],
    ["Cases", section("Cases", aboutCases(page), caseGrid(page, source))],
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
    h("header.masthead", h("h1", page.scenario), page.tone === "bad" ? badge("failed") : statusBadge(page.status, totals), replayBadge(totals),
      plan.shard && badge(`shard ${plan.shard.index}/${plan.shard.count}`, "warn"), page.until_decided && badge("until decided", "busy"), h(".controls.actions.screen", actions),
      note(`${plural(plan.variants.length, "variant")} × ${plural(plan.cases, "case")} × ${plural(plan.trials, "trial")} · ${plural(totals.live_calls, "live call")} · ${moment(page.started)}`)),
    h(`section.card.finding.${page.tone ?? ""}`, { "aria-label": "Finding" }, page.hypothesis ? note("Hypothesis: ", page.hypothesis) : null, finding, page.left_out?.map((text) => note(withCode(text)))),
    h("nav.controls.contents.screen", { "aria-label": "Sections" }, parts.map(([name, part]) => button(name, jump(part), { class: "link" }))),
    parts.map(([, part]) => part),
  ];
}

// labelsSection lists each way in which forks differ from their recording.
function labelsSection(page, source) {
  const { changes, changes_in_all: total } = page;
  const open = (change) => modal(`Case ${change.case}`, forkViewer(page, source, change.case, [{ variant: change.variant, trial: change.trial }]));
  const item = (change) => h(".change", blocks(change.text), change.case && button("Open this fork", () => open(change), { class: "link screen" }));
  return changes.length + page.text.labels.length > 0 && section("Replay labels",
    total > 0 && `${plural(total, "distinct change")}, each at the first step of a fork that is not exact.`,
    total > 0 && pagedList(changes, rowsAtOnce, "change", (some) => some.map(item)),
    total > changes.length && note(`Only the first ${count(changes.length)} are listed; the table mismatches has them all.`),
    blocks(page.text.labels));
}

// variantsSection has the terminal's own table, and its sentences about the run.
function variantsSection(page) {
  const [grid, ...sentences] = page.text.variants;
  return section("Each variant", page.until_decided && "Tokens, cost and calls are totals, so a variant that was decided sooner has less of each.", h(".summary", blocks([grid])), sentences.map(({ text }) => note(text)));
}

function provenanceSection({ run, plan, settings, reproducibility, compatibility, until_decided: sequence, provenance: p }) {
  return section("Provenance", null,
    facts([
      ["run", h("code", run)], ["scenario", p.path], ["command", p.command], ["calls", p.calls], ["seed", plan.seed],
      ["forks", plan.filtered ? "only some of the scenario's" : null],
      ["stopping rule", sequence && `until decided, with ${sequence.margin ? marginName(sequence.margin) : "no margin"} and at most ${plural(sequence.forks, "fork")}`],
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
