// One stored mind, a tab at a time.

async function mindPage(name, tab = "history", params) {
  const address = path`/minds/${name}`, mind = await get(address);
  const tabs = new Map([
    ["history", historyTab], ["state", stateTab], ["snapshots", snapshotsTab], ["compare", compareTab], ["replay", replayTab], ["commitments", commitmentsTab],
  ]);
  const title = (key) => key[0].toUpperCase() + key.slice(1);
  return [
    h("header.masthead", h("h1", mind.name), badge(mind.kind),
      h(".controls.actions", action("Export", () => download(`${address}/export`, `${name}.mind.json`)), button("Take a snapshot", () => snapshotDialog(address, mind))),
      note(title(describeOrigin(mind.origin)), mind.origin.mind && [" of ", mindLink(mind.origin.mind)], ` · ${moment(mind.created)}`)),
    h("nav.tabs", { "aria-label": "Parts of the mind" }, [...tabs.keys()].map((key) => h("a", { href: `#${address}/${key}`, "aria-current": key === tab && "page" }, title(key)))),
    await (tabs.get(tab) ?? historyTab)(address, mind, params),
  ];
}

function snapshotDialog(address, mind) {
  ask("Take a snapshot", null, textField("Name", "name", { required: true, value: `${mind.name}-${mind.commit}` }), "Take", async (values) => {
    await post(`${address}/snapshots`, values);
    visit(`${address}/snapshots`);
  });
}

// latestCommits shows the end of a mind's history, with a button for more of it.
async function latestCommits(address, end) {
  end ??= (await get(`${address}/history`, { limit: 1 })).total;
  const offset = Math.max(end - 20, 0), { items } = await get(`${address}/history`, { offset, limit: end - offset });
  const earlier = h("div", offset > 0 && h("p", button("Show earlier", () => whenReady(earlier, () => latestCommits(address, offset)))));
  return [earlier, items.map(commitView)];
}

function commitView(commit) {
  const details = (step) => h(".inspect", stepDetails(commit, step, null, {}));
  if (commit.origin) return h(".milestone", `${commit.mind} was ${describeOrigin(commit.origin)}`, commit.origin.notes?.map((text) => warning(text)));
  return commit.steps?.map((step) => step.kind === "wait" && !step.reply
    ? h(".milestone", step.events?.length ? folded(`${step.input} later`, () => eventList(step.events)) : `${step.input} later`)
    : h(".turn",
      h(".sent", h("span.kind", step.kind), h(".text", { dir: "auto" }, step.input)),
      h(".answer", step.reply ? h(".reply.text", { dir: "auto" }, step.reply) : null, step.outcome !== "ok" && badge(step.outcome), details(step))));
}

async function historyTab(address, mind) {
  const log = h(".log", await latestCommits(address)), models = Object.keys(mind.setup.models ?? {});
  const hints = { say: "A message", observe: "Something that the mind perceives", operator: "An action, as YAML or JSON", wait: "A length of time, such as 2h" };
  const box = h("textarea", { name: "text", rows: 2, required: true, autofocus: true, placeholder: hints.say, "aria-label": "Stimulus" });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit();
  });
  const composer = form([box,
    select(Object.keys(hints), "say", (kind) => (box.placeholder = hints[kind]), { name: "kind", "aria-label": "Kind of stimulus" }),
    models.length > 1 && select([["", "same model"], ...models], "", null, { name: "model", "aria-label": "Model" }),
  ], "Send", async (values) => {
    const commit = await post(`${address}/stimuli`, values);
    fill(log, {}, [commitView(commit)]).scrollTop = log.scrollHeight;
    if (box.value.trim() === values.text.trim()) box.value = "";
    mind.commit = commit.seq;
  }, "composer");
  setTimeout(() => (log.scrollTop = log.scrollHeight));
  return h(".card", log, composer);
}

function stateTab(address, mind) {
  const query = {}, kinds = Object.entries(mind.rows).map(([kind, n]) => [kind, `${kind} (${count(n)})`]);
  const list = pagedFrom(`${address}/state`, query, 25, "row", (rows) => rows.length === 0 ? note("No row matches.") : table([
    ["kind", (row) => badge(row.kind)], ["text", (row) => [h(".text", row.text), h(".about", row.key)], "most"], ["score", (row) => decimal(row.score), "number"],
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
  return [section("Snapshots", null, snapshotList(`${address}/snapshots`)), section("Lineage", null, lineage(await getAll("/minds"), mind.name))];
}

function commitmentsTab(address) {
  const commitments = pagedFrom(`${address}/state`, { kind: "commitment" }, 25, "commitment", (rows) => rows.length === 0 ? note("This mind has made none.") : table([
    ["status", (row) => badge(/^\[(\w+)\] /.exec(row.text)?.[1])], ["terms", (row) => [h(".text", row.text.replace(/^\[\w+\] /, "")), h(".about", row.key)], "most"],
  ], rows));
  const short = (hash) => h("code", { title: hash }, hash?.replace("sha256:", "").slice(0, 10));
  const receipts = pagedFrom(`${address}/receipts`, {}, 10, "receipt", (commits) => commits.length === 0 ? note("This mind has no ", h("code", "self"), ", so it has none.") : table([
    ["commit", (commit) => [`${commit.seq} `, short(commit.hash), h(".about", commit.kind)], "name"],
    ["change", (commit) => [
      commit.change?.changes?.length ? commit.change.changes.map((change) => h("div", h("code", change.op), " ", change.id)) : h(".muted", commit.seq ? "none" : "the first profile"),
      folded("in full", () => h("pre", JSON.stringify(commit, null, 2))),
    ]],
    ["authority", (commit) => (commit.receipt?.grant ? badge("grant", "good") : unknown)], ["model", (commit) => commit.receipt?.model ?? unknown, "wide"],
  ], commits));
  const verdict = h("div", { role: "status" });
  const verify = () => whenReady(verdict, async () => h("p", badge("intact", "good"), ` All ${plural((await get(`${address}/verify`)).commits, "commit")} match their hashes and guards.`));
  return [
    section("Commitments", "Only a grant from the host can open or close one.", commitments),
    section("Receipts", "What each turn changed in the self-state, and on whose authority.", receipts, h("p", button("Verify the chain", verify)), verdict),
    section("Attempts that changed nothing", null, pagedFrom(`${address}/attempts`, {}, 25, "attempt", (rows) => rows.length === 0 ? note("There have been none.") : table([
      ["outcome", (row) => badge(row.outcome, "warn")], ["reason", (row) => row.reason ?? unknown], ["against", (row) => short(row.head)], ["at", (row) => moment(row.at), "number.wide"],
    ], rows))),
  ];
}
