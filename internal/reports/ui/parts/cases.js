// The case × variant grid, with a mark for each fork.

const caseFilters = [
  ["", "All cases"], ["disagree", "Variants score differently"], ["parted", "Forks part"], ["flaky", "Trials score differently"],
  ["failed", "Some fork failed"], ["unfinished", "Some fork did not finish"], ["inexact", "Replay is not exact"],
];
const forkMarks = { passed: "✓", failed: "✕", error: "!", stopped: "…", done: "•" };

const aboutCases = (page) => [
  "One mark for each fork: ✓ passed, ✕ failed, • not scored, ! error, … stopped. Open one to read it beside the baseline.",
  page.until_decided && " A variant has no marks from where it was decided.",
];

function caseGrid(page, source) {
  const query = { search: "", filter: "" }, { variants, trials } = page.plan;
  const mark = (row, variant, fork, trial) => {
    const label = `${variant.name}, case ${row.id}, trial ${trial}: ${fork.result}${fork.score == null ? "" : ", score " + percent(fork.score)}`;
    return h(`button.mark.${fork.result}`, { type: "button", tabindex: -1, title: label, "aria-label": label, onclick: () => openFork(page, source, row, variant.name, trial) },
      forkMarks[fork.result]);
  };
  const columns = [
    ["case", (row) => [h("div", row.id), h(".about", { title: row.text }, row.text)], "case"],
    ...variants.map((variant, v) => [h("span.upright", swatch(v, variant.name)), (row) =>
      h(".marks", row.forks.slice(v * trials, (v + 1) * trials).map((fork, t) => fork.result ? mark(row, variant, fork, t + 1) : null))]),
  ];
  const perPage = Math.max(1, Math.min(12, Math.floor(2000 / (variants.length * trials))));
  const grid = paged(perPage, "case", (offset, limit) => source.cases({ ...query, offset, limit }),
    (rows) => (rows.length ? withArrowKeys(table(columns, rows)) : note("No case matches.")));
  const set = (key, value) => ((query[key] = value), grid.go(0));
  const filters = caseFilters.filter(([tag]) => !tag || page.tags[tag]).map(([tag, label]) => [tag, `${label} (${count(tag ? page.tags[tag] : page.plan.cases)})`]);
  return h(variants.length > 6 ? ".cases.dense" : ".cases",
    h(".controls.screen",
      h("input", { type: "search", placeholder: "Search cases", "aria-label": "Search cases", oninput: (event) => set("search", event.target.value) }),
      select(filters, "", (value) => set("filter", value), { "aria-label": "Filter cases" })),
    grid);
}

// withArrowKeys makes the marks one stop for Tab, within which the arrow keys move.
function withArrowKeys(grid) {
  const rows = [...grid.querySelectorAll("tbody tr")].map((row) => [...row.querySelectorAll(".mark")]);
  let current = rows[0][0];
  current.tabIndex = 0;
  grid.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".mark")) return;
    current.tabIndex = -1;
    (current = target).tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    const row = rows.findIndex((marks) => marks.includes(current));
    rows[row + move[0]]?.[rows[row].indexOf(current) + move[1]]?.focus();
    event.preventDefault();
  });
  return grid;
}

// embeddedSource serves the cases and forks that a report's file holds.
function embeddedSource({ run, cases, forks }) {
  const key = (id) => JSON.stringify([id.variant, id.case, id.trial]), held = new Map(forks.map((fork) => [key(fork), fork]));
  const quote = (word) => (/^[\w.=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return {
    cases({ search, filter, offset, limit }) {
      const wanted = search.trim().toLowerCase();
      const found = cases.filter((row) => (!filter || row.tags.includes(filter)) && `${row.id} ${row.text}`.toLowerCase().includes(wanted));
      return { items: found.slice(offset, offset + limit), total: found.length };
    },
    fork(id) {
      if (held.has(key(id))) return held.get(key(id));
      throw new Error(`This file does not hold that transcript. If the fork ran, this prints it: forklab show --run ${run} --variant ${quote(id.variant)} --case ${quote(id.case)} --trial ${id.trial}`);
    },
  };
}
