// Plots. Each is a table, or comes with one, so that its figures can be read without seeing it.

// Past the eight chosen colours, each hue turns by the golden angle, so none repeats. Each further eight have another shape.
const hue = (index) => (index < 8 ? `var(--series-${index})`
  : `light-dark(oklch(${index % 2 ? 0.42 : 0.7} 0.17 ${(index * 137.5 + 5) % 360}), oklch(${index % 2 ? 0.6 : 0.88} 0.17 ${(index * 137.5 + 5) % 360}))`);
const shape = (index) => `shape-${Math.floor(index / 8) % 4}`;
const swatch = (index, name) => h("span.series", h(`i.${shape(index)}`, { style: { background: hue(index) } }), name);

// scaleColumn is a table column that plots each row's {value, lo, hi, color, bar, margin} on the scale of marks. A margin is a band around zero.
function scaleColumn(marks, label, read) {
  const share = (x) => Math.min(Math.max((x - marks[0]) / (marks.at(-1) - marks[0]), 0), 1);
  const at = (x) => `${100 * share(x)}%`;
  const span = (kind, from, to) => h(kind, { style: { left: at(Math.min(from, to)), width: `${100 * Math.abs(share(to) - share(from))}%` } });
  // Long labels would run into each other and past the ends.
  const isLong = marks.some((mark) => label(mark).length > 5), labelled = isLong ? [marks[0], marks.at(-1)] : marks;
  const axis = h(isLong ? ".track.axis.ends" : ".track.axis", { "aria-hidden": "true" }, labelled.map((mark) => h("span", { style: { left: at(mark) } }, label(mark))));
  return [axis, (row) => {
    const { value, lo, hi, color, bar, margin } = read(row);
    return h(".track", { "aria-hidden": "true", style: { "--color": color } },
      margin > 0 && span("i.margin", -margin, margin),
      marks.map((mark) => h(mark === 0 ? "i.rule.zero" : "i.rule", { style: { left: at(mark) } })),
      value != null && bar && span("i.bar", 0, value),
      lo != null && hi != null && span(bar ? "i.whisker" : "i.range", lo, hi),
      value != null && !bar && h("i.dot", { style: { left: at(value) } }));
  }, "plot"];
}

// labelWidth is no less than that of an axis's label, in the units of the plot.
const labelWidth = (text) => 9.5 * text.length;

// unbroken cuts a series' points into the stretches between those that have no y.
function unbroken(points) {
  const stretches = [[]];
  for (const point of points) {
    if (point.y == null) stretches.push([]);
    else stretches.at(-1).push(point);
  }
  return stretches.filter((stretch) => stretch.length > 1);
}

// xyChart plots series of {name, color, points: [{x, y, lo, hi, xText, yText}]}. The texts are for a point's tip.
function xyChart(series, { xTitle, yTitle, xMarks, yMarks, xLabel = shortNumber, yLabel = shortNumber, lines }) {
  const all = series.flatMap((s) => s.points), known = all.filter((p) => p.y != null);
  if (known.length === 0) return note("There is nothing to plot.");
  const ys = known.flatMap((p) => [p.y, p.lo ?? p.y, p.hi ?? p.y]), xs = all.map((p) => p.x);
  xMarks ??= (xs.every(Number.isInteger) ? wholeTicks : ticks)(smallest(xs), largest(xs));
  yMarks ??= ticks(smallest(ys), largest(ys));
  const xRoom = largest(xMarks.map((mark) => labelWidth(xLabel(mark)))), yRoom = largest(yMarks.map((mark) => labelWidth(yLabel(mark, 0))));
  const box = { left: yRoom + 8, right: 480 - xRoom / 2, top: 12, bottom: 206 }, xStart = Math.max(box.left + 10, xRoom / 2);
  const place = (marks, from, to) => (v) => from + ((to - from) * (v - marks[0])) / (marks.at(-1) - marks[0] || 1);
  const x = place(xMarks, xStart, box.right - 4), y = place(yMarks, box.bottom, box.top);
  const labelEvery = Math.ceil((xRoom + 8) / (x(xMarks[1]) - x(xMarks[0])));
  const describe = (s, p) => `${s.name}: ${xTitle} ${p.xText ?? xLabel(p.x)}, ${yTitle} ${p.yText ?? yLabel(p.y)}`;
  // Points can hide each other, so pointing at a name singles its series out.
  const single = (chosen) => figure.querySelectorAll("g").forEach((group, i) => group.classList.toggle("faint", chosen != null && i !== chosen));
  const radius = (s) => (known.length > 100 ? 2 : 4.5) * (s.color % 32 < 8 ? 1 : 1.4);
  const figure = h("figure",
    h(".title", yTitle),
    svg("svg", { viewBox: "0 0 480 234", role: "img", "aria-label": `${yTitle} against ${xTitle}` },
      yMarks.map((mark) => [
        svg("line", { class: "rule", x1: box.left, x2: box.right, y1: y(mark), y2: y(mark) }),
        svg("text", { x: box.left - 8, y: y(mark) + 4, "text-anchor": "end" }, yLabel(mark, 0)),
      ]),
      xMarks.map((mark, i) => [
        svg("line", { class: "rule", x1: x(mark), x2: x(mark), y1: box.bottom, y2: box.bottom + 6 }),
        i % labelEvery === 0 && svg("text", { x: x(mark), y: box.bottom + 22, "text-anchor": "middle" }, xLabel(mark)),
      ]),
      series.map((s) => svg("g", { style: { color: hue(s.color) } },
        lines && unbroken(s.points).map((stretch) => svg("polyline", { points: stretch.map((p) => `${x(p.x)},${y(p.y)}`).join(" ") })),
        s.points.filter((p) => p.y != null).map((p) => [
          p.lo != null && p.hi != null && svg("line", { class: "range", x1: x(p.x), x2: x(p.x), y1: y(p.lo), y2: y(p.hi) }),
          svg("circle", { class: shape(s.color), cx: x(p.x), cy: y(p.y), r: radius(s) }, svg("title", {}, describe(s, p))),
        ])))),
    h(".title.across", xTitle),
    h("figcaption", series.map((s, i) => h("span", { onpointerenter: () => single(i), onpointerleave: () => single() }, swatch(s.color, s.name)))));
  return figure;
}

// A wider map goes on below itself, since print would cut its last columns off.
const columnsInBand = 20;

// heatMap shades a table by the shares that cell(row, column) gives as {value, title}.
function heatMap(corner, columns, rows, cell) {
  const shade = ({ value, title } = {}) => value == null
    ? h("span.heat.muted", unknown)
    : h("span.heat", { title, style: { "--share": value } }, percent(value, 0));
  const shaded = (column) => [h(typeof column.label === "number" ? "span" : "span.upright", column.label), (row) => shade(cell(row, column)), "cell"];
  const name = [corner, (row) => h("span", row.label).cloneNode(true), "name"];
  const bands = Map.groupBy(columns, (_, i) => Math.floor(i / columnsInBand));
  return h(columns.length > 8 ? ".map.dense" : ".map", [...bands.values()].map((band) => table([name, ...band.map(shaded)], rows)));
}

// resultChart plots the result of SQL. The fields of chart are positions of its columns, or -1.
function resultChart(result, chart) {
  const number = (row, column) => (row[column] == null || !Number.isFinite(+row[column]) ? null : +row[column]);
  const text = (row, column) => (row[column] == null ? "NULL" : readable(result.columns[column], row[column]));
  const names = distinct(result.rows.map((row) => row[chart.series]));
  const points = result.rows.map((row, i) => ({
    row, color: names.indexOf(row[chart.series]), xText: text(row, chart.x), yText: text(row, chart.y),
    x: chart.times ? chart.times[i] : number(row, chart.x), y: number(row, chart.y), lo: number(row, chart.lo), hi: number(row, chart.hi),
  }));
  const title = (column) => result.columns[column].name;
  if (chart.kind !== "bar") {
    const placed = points.filter((p) => p.x != null).sort((a, b) => a.x - b.x), lost = points.filter((p) => p.x == null || p.y == null).length;
    const series = names.map((name, color) => ({ name: chart.series < 0 ? title(chart.y) : name ?? "NULL", color, points: placed.filter((p) => p.color === color) }));
    const axis = chart.times && placed.length > 0 && timeAxis(placed.map((p) => p.x));
    return [
      xyChart(series, { xTitle: title(chart.x), yTitle: title(chart.y), lines: chart.kind === "line", ...axis }),
      lost > 0 && note(`Not plotted: ${plural(lost, "row")} in which ${title(chart.x)} or ${title(chart.y)} is NULL or not finite.`),
      folded("Figures", () => resultTable(result)),
    ];
  }
  const ends = [0, ...points.flatMap((p) => [p.y ?? 0, p.lo ?? 0, p.hi ?? 0])];
  const columns = (positions, kind) => positions.filter((column) => column >= 0).map((column) => [title(column), ({ row }) => text(row, column), kind]);
  return pagedList(points, 50, "row", (some) => table([
    ...columns([chart.x, chart.series], "label"),
    scaleColumn(ticks(smallest(ends), largest(ends)), shortNumber, (p) => ({ ...p, value: p.y, bar: true, color: hue(p.color) })),
    ...columns([chart.y, chart.lo, chart.hi], "number"),
  ], some));
}
