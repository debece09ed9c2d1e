// The stored minds as a family tree, and their snapshots.

const mindLink = (name) => link(path`/minds/${name}`, name);
const openMind = (mind) => visit(path`/minds/${mind.name}`);

async function mindsPage() {
  const minds = await getAll("/minds");
  return [
    pageHead("Minds", "Agents that keep their state between messages.", action("Import", importDialog), action("New mind", createDialog, { class: "primary" })),
    minds.length ? section("Lineage", "Each fork stands under the mind that it came from.", lineage(minds))
      : h(".card", empty("No minds yet", "Make one here, import an archive, or save any fork of a run as a snapshot.")),
    section("Snapshots", null, snapshotList("/snapshots")),
  ];
}

function describeOrigin(origin) {
  if (origin.snapshot) return `forked from the snapshot “${origin.snapshot}”${origin.inherited_policies ? ", with its policies" : ""}`;
  return origin.how === "import" ? `imported from a ${origin.format}` : "created";
}

// lineage lists minds under their sources. With around, it lists only that mind's family.
function lineage(minds, around) {
  const byName = new Map(minds.map((mind) => [mind.name, mind]));
  const children = Map.groupBy(minds, (mind) => byName.get(mind.origin.mind));
  const rootOf = (mind) => (byName.has(mind.origin.mind) ? rootOf(byName.get(mind.origin.mind)) : mind);
  const descend = (mind, depth) => [{ ...mind, depth }, ...(children.get(mind) ?? []).flatMap((child) => descend(child, depth + 1))];
  const rows = (around ? [rootOf(byName.get(around))] : children.get(undefined)).flatMap((mind) => descend(mind, 0));
  return pagedList(rows, 50, "mind", (some) => table([
    ["mind", (mind) => h(mind.depth ? ".twig.child" : ".twig", { style: { "--depth": Math.min(mind.depth, 8) } },
      h("strong", mind.name === around ? mind.name : mindLink(mind.name)), h(".about", describeOrigin(mind.origin)))],
    ["kind", (mind) => badge(mind.kind)], ["steps", (mind) => count(mind.steps), "number"], ["changed", (mind) => moment(mind.updated), "number.wide"],
  ], some));
}

function snapshotList(address) {
  const source = ({ origin }) => (origin.mind ? [mindLink(origin.mind), ` at commit ${origin.commit ?? 0}`] : link(path`/experiments/${origin.run}`, origin.fork));
  return pagedFrom(address, {}, 25, "snapshot", (snapshots) => snapshots.length === 0 ? note("None yet. A snapshot is a mind's whole state, frozen, to fork from.") : table([
    ["snapshot", (snapshot) => [h("strong", snapshot.name), h(".about", source(snapshot))]],
    ["steps", (snapshot) => count(snapshot.steps), "number.wide"], ["taken", (snapshot) => moment(snapshot.taken), "number.wide"],
    ["", (snapshot) => h(".controls.end",
      action("Fork", () => forkDialog(snapshot)),
      action("Download", () => download(path`/snapshots/${snapshot.name}/archive`, `${snapshot.name}.mind.json`)))],
  ], snapshots));
}

async function setupFields(unset) {
  const files = await getAll("/scenarios");
  return [
    textField("Name", "name", { required: true }),
    choiceField("Settings, from a scenario or a file with its keys", "settings", [["", unset], ...files.map((file) => file.path)], ""),
    h(".sides",
      choiceField("Models file", "models", [["", unset], ...files.filter((file) => !file.scenario).map((file) => file.path)], ""),
      textField("Model for every role", "model", { placeholder: "as set up" })),
  ];
}

async function createDialog() {
  const kinds = [["", "as the files say"], "chat", "cognitive", "frontier"];
  ask("New mind", "With no files it is a cognitive mind that runs on rules, and needs no model.",
    [await setupFields("none"), choiceField("Kind", "kind", kinds, "")], "Create", async (values) => openMind(await post("/minds", values)));
}

async function importDialog() {
  ask("Import an archive", "An archive brings state only: no policies, models or command.",
    [textField("Archive", "archive", { type: "file", required: true, accept: ".json" }), await setupFields("none")], "Import",
    async ({ archive, ...params }) => openMind(await post("/minds/import-archive", archive, params)));
}

async function forkDialog(snapshot) {
  ask(`Fork ${snapshot.name}`, "The fork shares its source's past, and from here on is a mind of its own.",
    [await setupFields("as its source"), checkField("Inherit policies (this is recorded)", "inherit")], "Fork",
    async ({ inherit, ...values }) => openMind(await post(path`/snapshots/${snapshot.name}/fork`, { ...values, inherit_policies: Boolean(inherit) })));
}
