// Plots. Each is a table, or comes with one, so that its figures can be read without seeing it.

const hue = (index) => `var(--series-${index % 8})`;
const swatch = (index, name) => h("span.series", h("i", { style: { background: hue(index) } }), name);
const shortNumber = (x) => String(+x.toPrecision(6));

// ticks returns round numbers that cover low to high.
function ticks(low, high, wanted = 4) {
  if (!(high > low)) [low, high] = [Math.min(low, 0), Math.max(high, 0) || 1];
  const rough = (high - low) / wanted, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9), last = Math.ceil(high / step - 1e-9);
  return Array.from({ length: last - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

// scaleColumn is a table column that plots each row's {value, lo, hi, color, bar} on the scale of marks.
function scaleColumn(marks, label, read) {
  const share = (x) => Math.min(Math.max((x - marks[0]) / (marks.at(-1) - marks[0]), 0), 1);
  const at = (x) => `${100 * share(x)}%`;
  const span = (kind, from, to) => h(kind, { style: { left: at(Math.min(from, to)), width: `${100 * Math.abs(share(to) - share(from))}%` } });
  const axis = h(".track.axis", { "aria-hidden": "true" }, marks.map((mark) => h("span", { style: { left: at(mark) } }, label(mark))));
  return [axis, (row) => {
    const { value, lo, hi, color, bar } = read(row);
    return h(".track", { "aria-hidden": "true", style: { "--color": color } },
      marks.map((mark) => h(mark === 0 ? "i.rule.zero" : "i.rule", { style: { left: at(mark) } })),
      value != null && bar && span("i.bar", 0, value),
      lo != null && hi != null && span(bar ? "i.whisker" : "i.range", lo, hi),
      value != null && !bar && h("i.dot", { style: { left: at(value) } }));
  }, "plot"];
}

// xyChart plots series of {name, color, points: [{x, y, lo, hi}]}.
function xyChart(series, { xTitle, yTitle, xMarks, yMarks, xLabel = shortNumber, yLabel = shortNumber, lines }) {
  const all = series.flatMap((s) => s.points);
  if (all.length === 0) return note("There is nothing to plot.");
  const ys = all.flatMap((p) => [p.y, p.lo ?? p.y, p.hi ?? p.y]), xs = all.map((p) => p.x);
  const span = largest(xs) - smallest(xs);
  xMarks ??= ticks(smallest(xs), largest(xs), xs.every(Number.isInteger) ? Math.min(span || 1, 4) : 4);
  yMarks ??= ticks(smallest(ys), largest(ys));
  const box = { left: 62, right: 456, top: 12, bottom: 206 };
  const place = (marks, from, to) => (v) => from + ((to - from) * (v - marks[0])) / (marks.at(-1) - marks[0] || 1);
  const x = place(xMarks, box.left + 10, box.right - 10), y = place(yMarks, box.bottom, box.top);
  const describe = (s, p) => `${s.name}: ${xTitle} ${xLabel(p.x)}, ${yTitle} ${yLabel(p.y)}`;
  // Colours repeat, so pointing at a name singles its series out.
  const single = (chosen) => figure.querySelectorAll("g").forEach((group, i) => group.classList.toggle("faint", chosen != null && i !== chosen));
  const figure = h("figure",
    svg("svg", { viewBox: "0 0 480 252", role: "img", "aria-label": `${yTitle} against ${xTitle}` },
      yMarks.map((mark) => [
        svg("line", { class: "rule", x1: box.left, x2: box.right, y1: y(mark), y2: y(mark) }),
        svg("text", { x: box.left - 8, y: y(mark) + 4, "text-anchor": "end" }, yLabel(mark, 0)),
      ]),
      xMarks.map((mark) => svg("text", { x: x(mark), y: box.bottom + 20, "text-anchor": "middle" }, xLabel(mark))),
      svg("text", { x: (box.left + box.right) / 2, y: 247, "text-anchor": "middle" }, xTitle),
      svg("text", { transform: "translate(11 109) rotate(-90)", "text-anchor": "middle" }, yTitle),
      series.map((s) => svg("g", { style: { color: hue(s.color) } },
        lines && svg("polyline", { points: s.points.map((p) => `${x(p.x)},${y(p.y)}`).join(" ") }),
        s.points.map((p) => [
          p.lo != null && p.hi != null && svg("line", { class: "range", x1: x(p.x), x2: x(p.x), y1: y(p.lo), y2: y(p.hi) }),
          svg("circle", { cx: x(p.x), cy: y(p.y), r: all.length > 100 ? 2 : 4.5 }, svg("title", {}, describe(s, p))),
        ])))),
    h("figcaption", series.map((s, i) => h("span", { onpointerenter: () => single(i), onpointerleave: () => single() }, swatch(s.color, s.name)))));
  return figure;
}

// heatMap shades a table by the shares that cell(row, column) gives as {value, title}.
function heatMap(corner, columns, rows, cell) {
  const shade = ({ value, title } = {}) => value == null
    ? h("span.heat.muted", unknown)
    : h("span.heat", { title, style: { "--share": value } }, percent(value, 0));
  return h(columns.length > 8 ? ".map.dense" : ".map", table([[corner, (row) => row.label, "name"], ...columns.map((column) => [h(typeof column.label === "number" ? "span" : "span.upright", column.label), (row) => shade(cell(row, column)), "cell"])], rows));
}

// resultChart plots the result of SQL. The fields of chart are positions of its columns, or -1.
function resultChart(result, chart) {
  const number = (row, column) => (row[column] == null || !Number.isFinite(+row[column]) ? null : +row[column]);
  const names = distinct(result.rows.map((row) => row[chart.series]));
  const read = (row) => ({ x: number(row, chart.x), y: number(row, chart.y), lo: number(row, chart.lo), hi: number(row, chart.hi) });
  const title = (column) => result.columns[column].name;
  if (chart.kind !== "bar") {
    const series = names.map((name, color) => ({
      name: name ?? title(chart.y), color,
      points: result.rows.filter((row) => row[chart.series] === name).map(read).filter((p) => p.x != null && p.y != null).sort((a, b) => a.x - b.x),
    }));
    return [xyChart(series, { xTitle: title(chart.x), yTitle: title(chart.y), lines: chart.kind === "line" }), folded("Figures", () => resultTable(result))];
  }
  const ends = [0, ...result.rows.map(read).flatMap((p) => [p.y ?? 0, p.lo ?? 0, p.hi ?? 0])];
  const figure = (column) => [title(column), (row) => (number(row, column) == null ? unknown : Number.isInteger(+row[column]) ? row[column] : +(+row[column]).toPrecision(4)), "number"];
  const marks = ticks(smallest(ends), largest(ends));
  return pagedList(result.rows, 50, "row", (rows) => table([
    ...[chart.x, chart.series].filter((column) => column >= 0).map((column) => [title(column), (row) => row[column] ?? "NULL", "name"]),
    scaleColumn(marks, shortNumber, (row) => ({ ...read(row), value: read(row).y, bar: true, color: hue(names.indexOf(row[chart.series])) })),
    ...[chart.y, chart.lo, chart.hi].filter((column) => column >= 0).map(figure),
  ], rows));
}
