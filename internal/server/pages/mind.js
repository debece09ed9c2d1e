// One stored mind, a tab at a time.

async function mindPage(name, tab = "history", params) {
  const address = path`/minds/${name}`, mind = await get(address);
  const tabs = new Map([
    ["history", historyTab], ["state", stateTab], ["snapshots", snapshotsTab], ["compare", compareTab], ["replay", replayTab], ["commitments", commitmentsTab],
  ]);
  const title = (key) => key[0].toUpperCase() + key.slice(1);
  const open = tabs.get(tab) ?? historyTab;
  const content = await Promise.resolve(open(address, mind, params)).catch((error) => h(".card", warning(error.message)));
  // Drawing the page again would close a dialog.
  const showCommit = (commit) => commit && !document.querySelector("dialog") && route();
  return [
    h("header.masthead", h("h1", mind.name), badge(mind.kind),
      h(".controls.actions", action("Export", () => download(`${address}/export`, `${name}.mind.json`)), action("Take a snapshot", () => snapshotDialog(address))),
      note(title(describeOrigin(mind.origin)), mind.origin.mind && [" of ", mindLink(mind.origin.mind)], ` · ${moment(mind.created)}`)),
    h("nav.tabs", { "aria-label": "Parts of the mind" }, [...tabs.keys()].map((key) => h("a", { href: `#${address}/${key}`, "aria-current": key === tab && "page" }, title(key)))),
    open !== historyTab && outboxStatus(outboxOf(address, mind), showCommit),
    content,
  ];
}

async function snapshotDialog(address) {
  const mind = await get(address);
  ask("Take a snapshot", null, textField("Name", "name", { required: true, value: `${mind.name}-${mind.commit}` }), "Take", async (values) => {
    await post(`${address}/snapshots`, values);
    visit(`${address}/snapshots`);
  });
}

// rowName is what a grant or an operator calls a row, unless its text says the same.
const rowName = (row) => (row.version ? `${row.key} (version ${row.version})` : row.text && row.text.toLowerCase() !== row.key.toLowerCase() ? row.key : null);

function relationList(lines, tag = "span") {
  const item = (line) => h("li", h(tag, line)), rest = lines?.slice(8) ?? [];
  return lines?.length > 0 && h("ul.relations", lines.slice(0, 8).map(item), rest.length > 0 && folded(`${count(rest.length)} more`, () => rest.map(item)));
}

function stateTab(address, mind) {
  const query = {}, kinds = Object.entries(mind.rows).map(([kind, n]) => [kind, `${kind} (${count(n)})`]);
  const list = pagedFrom(`${address}/state`, query, 25, "row", (rows) => rows.length === 0 ? note("No row matches.") : table([
    ["kind", (row) => badge(row.kind)], ["text", (row) => [h(".text", row.text || row.key), h(".about", rowName(row)), relationList(row.relation_lines)], "most"],
    ["score", (row) => row.score_text ?? unknown, "number"],
  ], rows));
  const set = (key, value) => ((query[key] = value), list.go(0));
  return [
    h(".card", kinds.length === 0 ? empty("Nothing in its state yet", "Send it a stimulus.") : [
      h(".controls.filters",
        h("input", { type: "search", placeholder: "Search the state", "aria-label": "Search the state", oninput: (event) => set("search", event.target.value) }),
        select([["", "All kinds"], ...kinds], "", (value) => set("kind", value), { "aria-label": "Kind" })),
      list]),
    section("Setup", null, facts([["steps", count(mind.steps)], ["its clock", moment(mind.clock)], ["checksum", h("code", mind.checksum)]]),
      folded("Settings", () => h("pre", JSON.stringify(mind.setup, null, 2)))),
  ];
}

async function snapshotsTab(address, mind) {
  return [section("Snapshots", "Newest first.", await snapshotList(`${address}/snapshots`)), section("Lineage", null, lineage(await getAll("/minds"), mind.name))];
}
