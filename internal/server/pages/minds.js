// The stored minds as a family tree, and their snapshots.

const mindLink = (name) => link(path`/minds/${name}`, name);
const openMind = (mind) => visit(path`/minds/${mind.name}`);

// getListing gets all that can be read of a list, and why the rest cannot.
async function getListing(address) {
  const { items, total, unreadable = [] } = await get(address, { limit: 1000 });
  return { items: items.length < total ? await getAll(address) : items, unreadable };
}

async function mindsPage() {
  const { items: minds, unreadable } = await getListing("/minds");
  return [
    pageHead("Minds", "Agents that keep their state between messages.", action("Import", importDialog), action("New mind", createDialog, { class: "primary" })),
    unreadable.map((why) => warning(why)),
    minds.length ? section("Lineage", "Each fork stands under the mind that it came from.", lineage(minds))
      : unreadable.length === 0 && h(".card", empty("No minds yet", "Make one here, import an archive, or save any fork of a run as a snapshot.")),
    section("Snapshots", "Newest first.", later(() => snapshotList("/snapshots"))),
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

async function snapshotList(address) {
  const { items, unreadable } = await getListing(address);
  const source = ({ origin }) => (origin.mind ? [mindLink(origin.mind), ` at commit ${origin.commit ?? 0}`] : link(path`/experiments/${origin.run}`, origin.fork));
  const list = pagedList(items.toReversed(), 25, "snapshot", (snapshots) => snapshots.length === 0 ? note("None yet. A snapshot is a mind's whole state, frozen, to fork from.") : table([
    ["snapshot", (snapshot) => [h("strong", snapshot.name), h(".about", source(snapshot))]],
    ["steps", (snapshot) => count(snapshot.steps), "number.wide"], ["taken", (snapshot) => moment(snapshot.taken), "number.wide"],
    ["", (snapshot) => h(".controls.end",
      action("Fork", () => forkDialog(snapshot)),
      action("Download", () => download(path`/snapshots/${snapshot.name}/archive`, `${snapshot.name}.mind.json`)))],
  ], snapshots));
  return [unreadable.map((why) => warning(why)), list];
}
