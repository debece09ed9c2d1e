// Two minds compared, and a mind against its own replay.

const changeTable = (title, a, b, changes) => changes?.length > 0 && [h("h3", title), table([
  ["setting", (change) => h("code", change.path)], [a, (change) => change.was, "text"], [b, (change) => change.now, "text"],
], changes)];

// nearestKin is what a mind is compared with unless another is chosen: its source, its newest fork, a sibling, or a snapshot of its own past.
function nearestKin(mind, minds, snapshots) {
  const { mind: source, snapshot: start } = mind.origin, newestFirst = minds.toSorted((a, b) => new Date(b.created) - new Date(a.created));
  const kin = minds.find(({ name }) => name === source)
    ?? newestFirst.find(({ origin }) => origin.mind === mind.name)
    ?? newestFirst.find(({ origin }) => start && origin.snapshot === start);
  const past = snapshots.findLast(({ name, origin }) => origin.mind === mind.name || name === start);
  return kin?.name ?? (past && `snapshot:${past.name}`);
}

async function compareTab(address, mind, { other }) {
  const [all, snapshots] = await Promise.all([getAll("/minds"), getAll("/snapshots")]), minds = all.filter(({ name }) => name !== mind.name);
  const others = [...minds.map(({ name }) => [name, name]), ...snapshots.map(({ name }) => [`snapshot:${name}`, `${name} (snapshot)`])];
  if (others.length === 0) return h(".card", empty("Nothing to compare with", "Take a snapshot, or fork this mind."));
  other ??= nearestKin(mind, minds, snapshots);
  const options = others.some(([name]) => name === other) ? others : [[other ?? "", other ?? "Choose…"], ...others];
  const chooser = h(".controls", `${mind.name} against`, select(options, other ?? "", (value) => visit(withQuery(`${address}/compare`, { other: value })), { "aria-label": "Compare with" }));
  const finding = (...content) => h("section.card.finding", chooser, content);
  if (!other) return finding(h("p.muted", "It has no source, fork or snapshot. Choose any other mind."));
  return comparisonView(address + path`/compare/${other}`, finding).catch((error) => finding(warning(error.message)));
}

async function comparisonView(compared, finding) {
  const c = await get(compared, { limit: 1 });
  const load = async (offset, limit) => {
    const page = await get(compared, { offset, limit });
    return { items: page.rows, total: page.total_rows };
  };
  const label = (i) => swatch(i, [c.a, c.b][i]);
  const verdict = c.equal ? "They are equal, in settings and in state."
    : c.total_rows > 0 ? `They differ in ${plural(c.total_rows, "row")} of state.` : c.same_state ? "They have the same state, and other settings." : "They differ in state that no row shows.";
  return [
    finding(h("p.lead", verdict), changeTable("Settings", c.a, c.b, c.settings), changeTable("Models", c.a, c.b, c.models)),
    c.total_rows > 0 && section("Rows that differ", "Each has its score in brackets, and below it the relations that only it has.", paged(25, "row", load, (rows) => h(".compared", table([
      ["kind", (row) => badge(row.kind)], ...[0, 1].map((i) => [label(i), (row) => comparedSide(row, i), "text.half"]),
    ], rows)))),
    h(".columns",
      c.kinds?.length > 0 && section("State", "Rows of each kind, with their mean score.", table([
        ["kind", (row) => row.kind],
        ...["a", "b"].map((key, i) => [label(i), (row) => [count(row[key]), row.scores[i] && h("span.muted", ` (${row.scores[i]})`)], "number"]),
        ["shared", (row) => count(row.shared), "number"],
      ], c.kinds)),
      c.events?.length > 0 && section("Events", "How often each has emitted each type.", table([
        ["type", (row) => h("code", row.type)], [label(0), (row) => count(row.a), "number"], [label(1), (row) => count(row.b), "number"],
      ], c.events))),
  ];
}

function comparedSide(row, i) {
  const own = [row.a, row.b][i], isPaired = row.a && row.b, mark = isPaired ? ["del", "ins"][i] : "span";
  if (!own) return h("span.muted", "absent");
  const textOf = (side) => side.text || side.key;
  return [
    isPaired ? wordDiff(textOf(row.a), textOf(row.b))[i] : textOf(own),
    row.scores[i] && [" ", h("span.name", "(", h(row.scores[0] === row.scores[1] ? "span" : mark, row.scores[i]), ")")],
    h(".about", rowName(own)),
    relationList(row.relations[i], mark),
  ];
}

async function replayTab(address, mind, { id }) {
  const snapshots = (await getAll(`${address}/snapshots`)).map(({ name }) => name);
  const at = (replay) => withQuery(`${address}/replay`, { id: replay.id });
  return [
    section("Replay", "A sandboxed copy gets the same stimuli again, and each step is labelled. The mind does not change.",
      form([select([["", "From its beginning"], ...snapshots.map((name) => [name, `From ${name}`])], "", null, { name: "from", "aria-label": "Start" }), checkField("Allow live calls", "live")],
        "Replay", async ({ from, live }) => visit(at(await post(`${address}/replays`, { from, live: Boolean(live) }))), "controls")),
    id && replayView(await get(path`/replays/${id}`)),
    section("Earlier replays", null, pagedFrom(`${address}/replays`, {}, 10, "replay", (replays) => replays.length === 0 ? note("There have been none.") : table([
      ["replay", (replay) => link(at(replay), `${replay.id}, from ${replay.from ?? "the beginning"}`)], ["label", (replay) => badge(replay.label) ?? unknown],
      ["compatibility", (replay) => badge(replay.compatibility), "wide"], ["at", (replay) => moment(replay.at), "number.wide"],
    ], replays))),
  ];
}

function replayView(replay) {
  const m = replay.mismatch, steps = replay.steps ?? [], exact = steps.filter((step) => step.label === "exact").length;
  const [was, now] = wordDiff(m?.was ?? "", m?.now ?? "");
  return h("section.card.finding",
    h(".controls", h("h2", `Replay ${replay.id}`), badge(replay.label), badge(replay.compatibility)),
    h("p.lead", steps.length ? `${count(exact)} of ${plural(steps.length, "step")} exact, with ${plural(replay.live_calls, "live call")}.` : "No step was replayed."),
    replay.error && warning(replay.error),
    m && [h("h3", `The first divergence, at step ${m.step}`), facts([
      ["why", m.reason], ["where", m.path], ["recorded", m.was && was], ["now", m.now && now],
      ["events only in the recording", m.only_recorded?.join(", ")], ["events only in the replay", m.only_replayed?.join(", ")], ["components (inferred)", m.components?.join(", ")],
    ])],
    changeTable("What changed in the runtime identity", "recorded", "now", replay.identity_changes),
    steps.length > 0 && h("h3", "Steps"),
    steps.length > 0 && pagedList(steps, 25, "step", (some) => table([
      ["step", (step) => step.step], ["label", (step) => badge(step.label)], ["stimulus", (step) => [h("span.kind", step.kind), " ", step.input], "text"], ["reply", (step) => step.reply, "text"],
    ], some)));
}
