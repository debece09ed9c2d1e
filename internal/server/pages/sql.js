// A query box, with the tables and the definitions of the measures beside it.

const draftKey = "forklab.sql";
const numberType = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/;

async function sqlPage({ run = "" }) {
  const [{ items: runs }, entries] = await Promise.all([get("/experiments", { limit: 200 }), getAll("/research/measures")]);
  const known = runs.map(({ id, scenario }) => [id, `${scenario} · ${id}`]);
  const over = select([["", "The latest run"], ["*", "Every run"], ...known, ...(run && !runs.some(({ id }) => id === run) ? [run] : [])], run, null, { "aria-label": "Runs to query" });
  const query = (sql) => post("/query", { sql, text: true, ...(over.value === "*" ? { all: true } : { run: over.value }) }, { limit: 1000 });
  const box = h("textarea.sql", { rows: 7, spellcheck: "false", autofocus: true, "aria-label": "SQL", oninput: () => sessionStorage.setItem(draftKey, box.value) });
  box.value = sessionStorage.getItem(draftKey) ?? "SELECT variant, metric, mean, lo, hi\nFROM scores";
  box.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && box.form.requestSubmit());
  const editor = form([box, over], "Run", async () => {
    const { columns, items, more, partial } = await query(box.value);
    return [
      partial && warning(`These results are partial. Not finished: ${partial.join(", ")}.`),
      resultTable({ columns: columns.map((c) => ({ ...c, number: numberType.test(c.type) })), rows: items.map((row) => columns.map((c) => row[c.name])), more }),
    ];
  }, "composer");
  const use = (sql) => {
    sessionStorage.setItem(draftKey, (box.value = sql));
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
    pageHead("SQL", "One SELECT in DuckDB's dialect, over the results. Ctrl+Enter runs it."),
    h(".workbench",
      h(".card", runs.length ? editor : empty("No runs to query", link("/experiments", "Start an experiment"), " first.")),
      h("aside.card", [...Map.groupBy(entries, (e) => e.kind)].map(([kind, own]) => [h("h2", `${kind[0].toUpperCase()}${kind.slice(1)}s`), own.map(entry)]))),
  ];
}
