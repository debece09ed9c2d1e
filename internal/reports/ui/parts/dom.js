// Elements, figures and tables. Children are appended as nodes or as text, never as HTML.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [key, item] of Object.entries(value)) element.style.setProperty(key, item);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : visible(String(child)));
  }
  return element;
}

// h("p.note", {title: "…"}, children…) makes an element. The attributes are optional.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function show(parent, ...children) {
  parent.replaceChildren();
  return fill(parent, {}, children);
}

// visible spells out the characters that would hide or reorder the text around them.
function visible(text) {
  return text.replace(/[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

const unknown = "–";
const count = (n) => (n == null ? unknown : n.toLocaleString("en-US"));
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
// An exact tie rounds to the even digit, as in the text report: 81.25 is 81.2.
function fixed(x, digits) {
  const isTie = Math.abs(x * 2 ** (digits + 1)) % 2 === 1;
  return (isTie ? (2 * Math.round((x * 10 ** digits) / 2)) / 10 ** digits : x).toFixed(digits);
}
const decimal = (x, digits = 2) => (x == null ? unknown : fixed(x, digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−"));
// Rounding must not turn a difference into none, nor a p above 0.05 into one that gives a verdict.
const decimalsOfPoints = (size) => (size >= 1e-9 && size < 0.05 ? Math.ceil(-Math.log10(size)) : 1);
const points = (x) => (x == null ? unknown : (x > 0 ? "+" : "") + decimal(100 * x, decimalsOfPoints(Math.abs(100 * x))));
const pValue = (p) => (p != null && p < 0.001 ? "<0.001" : decimal(p > 0.05 ? Math.max(p, 0.051) : p, 3));
const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const distinct = (items) => [...new Set(items)];
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

// percent never rounds a share that is not all or none to 100% or 0%.
function percent(share, digits = 1) {
  if (share == null) return unknown;
  const step = 10 ** -digits, text = fixed(100 * share, digits);
  if (+text === 100 && share < 1 - 1e-9) return `>${100 - step}%`;
  if (+text === 0 && share > 1e-9) return `<${step}%`;
  return text + "%";
}

function dollars(amount) {
  if (amount == null) return unknown;
  if (amount > 0 && amount < 0.00005) return "<$0.0001";
  return "$" + fixed(amount, amount === 0 || amount >= 1 ? 2 : 4);
}

const tones = new Map([
  ...["done", "exact", "better", "passed", "reproduced", "exact-candidate", "ok", "admitted"].map((word) => [word, "good"]),
  ...["error", "diverged", "worse", "failed", "incompatible", "rejected"].map((word) => [word, "bad"]),
  ...["stopped", "interrupted", "approximate", "not_run", "different-build", "truncated", "refused", "empty"].map((word) => [word, "warn"]),
  ["running", "busy"], ["equivalent", "busy"],
]);

const badge = (word, tone = tones.get(word)) => (word ? h(`span.badge.${tone ?? ""}`, word) : null);
// A run that has ended is green only if none of its forks ended in an error.
const statusBadge = (status, totals) => (status !== "done" || !totals?.errored ? badge(status) : totals.done ? badge("done, with errors", "warn") : badge("every fork failed", "bad"));
// A replay with forks that did not run is not exact, whatever its other steps are.
const replayBadge = (totals) => badge(totals?.label === "exact" && totals.stopped > 0 ? "not_run" : totals?.label);
const note = (...text) => h("p.note", ...text);
// withCode sets `these` as code. It is for the product's own sentences, not for a user's or a model's text.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
const warning = (...text) => h("p.warning", { role: "alert" }, ...text);
const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);
const field = (label, control) => h("label.field", h("span", label), control);
const scroller = (content) => h(".scroll", content);
const section = (title, about, ...content) => h("section.card", h("h2", title), about ? note(about) : null, content);
const facts = (pairs) => h("dl.facts", pairs.filter(([, value]) => value != null && value !== "").map(([name, value]) => [h("dt", name), h("dd", value)]));

// select takes options that are values, or pairs of a value and its label.
function select(options, chosen, onchange, attributes = {}) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { onchange: (event) => onchange?.(event.target.value), ...attributes },
    items.map(([value, label]) => h("option", { value: String(value), selected: String(value) === String(chosen) }, label)));
}

// switchable shows what render gives for one of the options, at first the first.
function switchable(label, options, render) {
  const place = h("div", render(options[0]));
  return [options.length > 1 && h("label.controls.switch.screen", h("span.muted", label), select(options, options[0], (value) => show(place, render(value)))), place];
}

// table takes columns of [title, cell of a row, class].
function table(columns, rows) {
  return scroller(h("table",
    h("thead", h("tr", columns.map(([title, , kind = ""]) => h(`th.${kind}`, { scope: "col" }, title)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([title, cell, kind = ""]) => h(`td.${kind}`, { "data-title": typeof title === "string" && title }, cell(row))))))));
}

// folded builds its content when it is first opened.
function folded(summary, build) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => whenReady(details.appendChild(h("div")), build), { once: true });
  return details;
}

// continued folds a part of a transcript, which print has whole. Printing waits for nothing, so build cannot.
function continued(summary, build) {
  const details = h("details.continued", h("summary", summary));
  details.unfold = () => details.childElementCount === 1 && details.append(h("div", build()));
  details.addEventListener("toggle", details.unfold);
  return details;
}

function unfoldForPrint() {
  const closed = document.querySelectorAll(".continued:not([open])");
  for (const details of closed) {
    details.unfold();
    details.open = true;
    addEventListener("afterprint", () => (details.open = false), { once: true });
  }
  if (closed.length > 0) unfoldForPrint();
}
addEventListener("beforeprint", unfoldForPrint);
matchMedia("print").addEventListener("change", ({ matches }) => matches && unfoldForPrint());

// whenReady shows what build gives, or its error, unless a later call has taken the place.
async function whenReady(place, build) {
  const turn = (place.turn = {});
  place.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await build();
  } catch (error) {
    content = warning(error.message);
  }
  if (place.turn === turn) show(place, content).removeAttribute("aria-busy");
}

function later(build) {
  const place = h("div");
  whenReady(place, build);
  return place;
}

// paged shows one page at a time of what load(offset, limit) gives: {items, total}.
function paged(limit, noun, load, render) {
  const place = h("div"), status = h("span", { role: "status" });
  let offset = 0;
  const previous = button("Previous", () => go(offset - limit)), next = button("Next", () => go(offset + limit));
  const number = h("input.screen", { type: "number", min: 1, "aria-label": "Page", title: "Page", onchange: () => go((Math.floor(number.value) - 1) * limit) });
  const pager = h(".pager", { hidden: true }, status, previous, number, next);
  function go(to = offset) {
    // Quick clicks can run ahead of the buttons' being disabled.
    offset = to = Math.max(Math.min(to, (number.max - 1) * limit), 0);
    return whenReady(place, async () => {
      const turn = place.turn, { items, total } = await load(to, limit);
      if (turn !== place.turn) return null;
      show(status, `${count(to + 1)}–${count(to + items.length)} of ${plural(total, noun)}`);
      pager.hidden = total <= limit;
      Object.assign(number, { max: Math.ceil(total / limit), value: to / limit + 1, hidden: total <= 4 * limit });
      previous.disabled = to === 0;
      next.disabled = to + limit >= total;
      return render(items);
    });
  }
  go(0);
  return Object.assign(h("div", place, pager), { go });
}

const pagedList = (all, limit, noun, render) => paged(limit, noun, (offset) => ({ items: all.slice(offset, offset + limit), total: all.length }), render);

function modal(title, ...content) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove(), onmousedown: (event) => event.target === dialog && dialog.close() },
    h(".sheet", h("header", h("h2", title), button("Close", () => dialog.close())), content));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// readable cuts a long fraction of a result to four decimals, or to four digits below 1, as Markdown does.
function readable(column, text) {
  if (!/^(DOUBLE|FLOAT)$/.test(column.type) || !/\.\d{5}/.test(text) || Math.abs(text) >= 1e6) return text;
  return Math.abs(text) < 1 ? Number(text).toPrecision(4) : Number(text).toFixed(4);
}

// resultTable shows the result of SQL.
function resultTable({ columns, rows, more }) {
  const filled = (text, short) => (short === text ? h(".value", text) : h("span", { title: text }, short));
  const cell = (i) => (row) => (row[i] == null ? h("span.muted", "NULL") : filled(row[i], readable(columns[i], row[i])));
  return [
    pagedList(rows, 50, "row", (page) => table(columns.map((c, i) => [c.name, cell(i), c.number ? "number" : "text"]), page)),
    rows.length === 0 && note("No rows."),
    more && note(`Only the first ${plural(rows.length, "row")} are shown.`),
  ];
}

// blocks shows the parts of a text report.
function blocks(list) {
  const kinds = {
    heading: (b) => h("h3", b.text),
    paragraph: (b) => h("p", b.text),
    warning: (b) => warning(b.text),
    command: (b) => h("pre", b.text),
    quotation: (b) => facts([[b.name, b.text]]),
    comparison: (b) => facts(wordDiff(...b.rows[0]).map((side, i) => [b.header[i], side])),
    grid: (b) => table(b.header.map((title, i) => [title, (row) => row[i], b.numeric && i >= b.numeric ? "number" : ""]), b.rows ?? []),
  };
  return (list ?? []).map((b) => kinds[b.kind](b));
}
