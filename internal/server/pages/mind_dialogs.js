// The dialogs that make a mind: new, imported or forked.

// setupFields offers the files that the server has tried for that origin, and the models that they give.
async function setupFields(unset, origin) {
  const files = await get("/mind-files", origin), refused = files.refused ?? [];
  const model = select([], "", null, { name: "model" });
  const fileChooser = (name, offered) => select([["", unset], ...(offered ?? []).map((file) => file.path)], "", offerModels, { name });
  const settings = fileChooser("settings", files.settings), models = fileChooser("models", files.models);
  function offerModels() {
    const modelsOf = (offered, chooser) => offered?.find((file) => file.path === chooser.value)?.models;
    const names = modelsOf(files.models, models) ?? modelsOf(files.settings, settings) ?? files.inherited ?? [];
    replaceOptions(model, [["", "as set up"], ...names, ...(names.length ? [["none", "none: rules only"]] : [])]);
  }
  offerModels();
  return [
    textField("Name", "name", { required: true }),
    field("Settings, from a scenario or a file with its keys", settings),
    h(".sides", field("Models file", models), field("Model for every role", model)),
    refused.length > 0 && folded(`${plural(refused.length, "YAML file")} cannot serve here`, () => refused.map((file) => [h("code", file.path), h("p.note.text", file.reason)])),
  ];
}

async function createDialog() {
  const kinds = [["", "as the files say"], "chat", "cognitive", "frontier"];
  ask("New mind", "With no files it is a cognitive mind that runs on rules, and needs no model.",
    [await setupFields("none", { how: "create" }), choiceField("Kind", "kind", kinds, "")], "Create", async (values) => openMind(await post("/minds", values)));
}

async function importDialog() {
  ask("Import an archive", "An archive brings state only: no policies, models or command.",
    [textField("Archive", "archive", { type: "file", required: true, accept: ".json,.gz,.zst" }), await setupFields("none", { how: "import" })], "Import",
    async ({ archive, ...params }) => openMind(await post("/minds/import-archive", archive, params)));
}

async function forkDialog(snapshot) {
  ask(`Fork ${snapshot.name}`, "The fork shares its source's past, and from here on is a mind of its own.",
    [await setupFields("as its source", { how: "fork", snapshot: snapshot.name }), checkField("Inherit policies (this is recorded)", "inherit")], "Fork",
    async ({ inherit, ...values }) => openMind(await post(path`/snapshots/${snapshot.name}/fork`, { ...values, inherit_policies: Boolean(inherit) })));
}
