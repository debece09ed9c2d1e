// What can be done with a fork of a run: branch it, search it and save it.

const forkPlace = ({ variant, case: id, trial }) => ({ variant, case: id, trial });
const forkLink = (label, work) => action(label, work, { class: "link screen" });

function runSource(address, run, page) {
  const { scenario } = page.provenance;
  const modelsOf = (fork) => Object.keys(scenario.variants.find((v) => v.name === fork.variant).models ?? {});
  const callsFrom = (fork, step) => (fork.calls ?? []).filter((call) => call.step >= step && call.scope === "mind");
  const canHandOver = (fork, step) => !scenario.source && step.digest && modelsOf(fork).length > 1 && callsFrom(fork, step.step).length > 0;
  const exchange = (fork, index) => get(`${address}/exchange`, { ...forkPlace(fork), call: index + 1 });
  const reading = { cases: (query) => get(`${address}/cases`, query), fork: (id) => get(`${address}/fork`, id), exchange };
  return !run.runnable ? reading : {
    ...reading,
    forkActions: (fork) => [
      fork.passed === false && callsFrom(fork, 0).length > 0 && forkLink("Find the call that lost it", () => blameDialog(address, forkPlace(fork))),
      fork.status === "done" && forkLink("Save as a snapshot", () => saveForkDialog(address, fork)),
    ],
    stepActions: (fork, step) => canHandOver(fork, step) &&
      forkLink("Change the model from this step", () => handOverDialog(address, fork, step.step, callsFrom(fork, step.step), modelsOf(fork))),
    callActions: (fork, call) => call.number > 0 &&
      forkLink("Fork from here", async () => forkAtCallDialog(address, fork, call, (await exchange(fork, call.seq - 1)).answer, modelsOf(fork))),
  };
}

function saveForkDialog(address, fork) {
  ask("Save as a snapshot", "The mind as this fork left it, to fork and talk to.", textField("Name", "name", { required: true }), "Save", async ({ name }) => {
    await post(`${address}/snapshots`, { ...forkPlace(fork), name });
    visit("/minds");
  });
}

function handOverDialog(address, fork, step, calls, models) {
  const used = distinct(calls.map((call) => call.model));
  ask(`Fork at step ${step}`, `A new run of case ${fork.case} keeps what ${fork.variant} did before this step, in each trial, and goes on with another model. Its new calls are live.`, [
    used.length > 1 && choiceField("In place of", "replace", used, used[0]),
    choiceField("Model", "model", models, models.find((name) => name !== used[0])),
  ], "Fork and run", async (values) => openRun(await post(`${address}/branch`, { variant: fork.variant, case: fork.case, step, replace: used[0], ...values })));
}

function forkAtCallDialog(address, fork, { number }, answer, models) {
  const how = select([["again", "Ask the model again"], ["given", "Answer as written below"]], "again", null, { name: "how" });
  const editor = answer && answerEditor(answer, () => (how.value = "given"));
  const kept = number === 1 ? "from its first call" : "up to this call, on its stored answers";
  ask(`Fork at call ${number}`, `A new run repeats this fork ${kept}. The calls from here on are live, and are paid for in each trial.`, [
    editor && [field(`The answer to call ${number}`, how), editor.element],
    h(".sides",
      models.length > 1 && choiceField("Go on with", "model", [["", "The same model"], ...models], ""),
      textField("Trials", "trials", { type: "number", min: 1, value: 1, required: true })),
  ], "Fork and run", async ({ model, trials }) =>
    openRun(await post(`${address}/branch`, { ...forkPlace(fork), call: number, model, trials: +trials, reply: how.value === "given" ? editor.reply() : null })));
}

// answerEditor has an answer's text and the tools that it asks for. Its reply is in the form of `branch --reply`.
function answerEditor(answer, onEdit) {
  const area = (name, text) => Object.assign(h("textarea", { name, dir: "auto", rows: Math.min(Math.max(text.split("\n").length, text.length / 50, 2), 8) | 0 }), { value: text });
  const text = area("text", answer.text), tools = h(".stacked");
  const addTool = ({ name, arguments: given }) => {
    const row = h("fieldset.stacked", textField("Tool", "tool", { value: name }), field("Arguments", area("arguments", given)),
      button("Remove this tool call", () => (row.remove(), onEdit()), { class: "link" }));
    tools.append(row);
  };
  answer.tool_calls.forEach(addTool);
  const readTool = (row) => {
    const name = row.elements.tool.value.trim(), given = row.elements.arguments.value.trim() || "{}";
    if (!name) throw new Error("A tool call has no name. Give it one, or remove it.");
    try {
      JSON.parse(given);
    } catch (error) {
      throw new Error(`The arguments of ${name} are not JSON: ${error.message}`);
    }
    return { name, arguments: given };
  };
  return {
    element: h(".stacked.editor", { oninput: onEdit }, field("Text", text), tools,
      button("Add a tool call", () => (addTool({ name: "", arguments: "{}" }), onEdit()), { class: "link" })),
    reply() {
      const calls = [...tools.children].map(readTool);
      if (!text.value.trim() && calls.length === 0) throw new Error("The answer is empty. Write a text, or add a tool call.");
      return JSON.stringify({ text: text.value, tool_calls: calls });
    },
  };
}
