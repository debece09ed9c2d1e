// A query box, with the tables and the definitions of the measures beside it.

const draftKey = "forklab.sql", queriedRunKey = "forklab.sql.run", everyRun = "*";
const numberType = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/;

// runChooser keeps its choice as long as the query is kept, and in the address too.
function runChooser(runs, chosen) {
  const remember = (run) => {
    sessionStorage.setItem(queriedRunKey, run);
    if (location.hash.startsWith("#/sql")) history.replaceState(null, "", `#${withQuery("/sql", { run })}`);
  };
  remember(chosen);
  const options = new Map([["", "The latest run"], [everyRun, "Every run"], ...runs.map(({ id, scenario }) => [id, `${scenario} · ${id}`])]);
  if (!options.has(chosen)) options.set(chosen, chosen);
  return select([...options], chosen, remember, { "aria-label": "Runs to query" });
}

function queryResultView({ columns, items, more, partial, runs }) {
  const runLink = (id) => link(path`/experiments/${id}`, id);
  return [
    h("p.note.queried", runs.length === 1 ? ["From the run ", runLink(runs[0])] : [`From ${plural(runs.length, "run")}, `, runLink(runs[0]), " to ", runLink(runs.at(-1))]),
    partial && warning(`These results are partial. Not finished: ${partial.join(", ")}.`),
    resultTable({ columns: columns.map((c) => ({ ...c, number: numberType.test(c.type) })), rows: items.map((row) => columns.map((c) => row[c.name])), more }),
  ];
}

// The line at fault must not wrap, or its caret would point elsewhere.
function queryErrorView({ message }) {
  const [what, line] = message.split(/\n+(?=LINE \d+:)/);
  if (!line) return warning(what);
  const [, before, caret = ""] = /^(.*?)(\^+\s*)?$/s.exec(line), mark = h("b.bad", caret), quoted = h("pre.caret", before, mark);
  setTimeout(() => (quoted.scrollLeft = mark.offsetLeft - quoted.clientWidth / 2));
  return h(".warning", { role: "alert" }, what, quoted);
}

async function sqlPage({ run }) {
  const [{ items: runs }, entries] = await Promise.all([get("/experiments", { limit: 200 }), getAll("/research/measures")]);
  const over = runChooser(runs, run ?? sessionStorage.getItem(queriedRunKey) ?? "");
  const query = (sql, signal) => post("/query", { sql, text: true, ...(over.value === everyRun ? { all: true } : { run: over.value }) }, { limit: 1000 }, signal);
  const box = h("textarea.sql", { rows: 7, spellcheck: "false", autofocus: true, "aria-label": "SQL", oninput: () => sessionStorage.setItem(draftKey, box.value) });
  box.value = sessionStorage.getItem(draftKey) ?? "SELECT variant, metric, mean, lo, hi\nFROM scores";
  box.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && box.form.requestSubmit());
  // The result stands outside the form, which would take its pager's box for a field of its own.
  const result = h(".outcome");
  let running;
  const runQuery = (event) => {
    event.preventDefault();
    running?.abort();
    running = new AbortController();
    whenReady(show(result), () => query(box.value, running.signal).then(queryResultView, queryErrorView));
  };
  const editor = h("form.composer", { onsubmit: runQuery }, box, over, h(".controls", h("button.primary", "Run")));
  const use = (sql) => {
    box.value = sql;
    sessionStorage.setItem(draftKey, sql);
    editor.requestSubmit();
    box.focus();
  };
  const columnsOf = async (name) => h("p.columns-list", (await query(`FROM "${name}" LIMIT 0`)).columns.map((c) => [h("code", { title: c.type }, c.name), " "]));
  const entry = (e) => folded(h("code", e.name), () => [
    e.definition?.split(/\n(?=\s)/).map((paragraph) => note(withCode(paragraph))),
    runs.length > 0 && e.kind !== "measure" && later(() => columnsOf(e.name)),
    e.sql && folded("How it is computed", () => h("pre", e.sql)),
    runs.length > 0 && h("p", button("Query it", () => use(e.kind === "measure" ? `FROM measures WHERE name = '${e.name}'` : `FROM ${e.name}`), { class: "link" })),
  ]);
  return [
    pageHead("SQL", "One SELECT or PIVOT in DuckDB's dialect, over the results. Ctrl+Enter runs it."),
    h(".workbench",
      h(".card", runs.length ? [editor, result] : empty("No runs to query", link("/experiments", "Start an experiment"), " first.")),
      h("aside.card", [...Map.groupBy(entries, (e) => e.kind)].map(([kind, own]) => [h("h2", `${kind[0].toUpperCase()}${kind.slice(1)}s`), own.map(entry)]))),
  ];
}
