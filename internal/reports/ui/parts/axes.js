// The marks of an axis, for numbers and for dates.

// shortNumber drops the error of arithmetic, and no digit that tells two marks apart.
const shortNumber = (x) => String(+x.toPrecision(15));

// ticks returns round numbers that cover low to high.
function ticks(low, high, wanted = 4) {
  if (!(high - low > 1e-12 * Math.abs(high))) [low, high] = [Math.min(low, 0), Math.max(high, 0) || (low < 0 ? 0 : 1)];
  const rough = (high - low) / wanted, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9), last = Math.ceil(high / step - 1e-9);
  return Array.from({ length: last - first + 1 }, (_, i) => +((first + i) * step).toPrecision(15));
}

// wholeTicks has no fraction, as a year or a count has none.
function wholeTicks(low, high) {
  if (low === high) return [low - 1, low, high + 1];
  const marks = ticks(low, high, Math.min(high - low, 4));
  return marks.every(Number.isInteger) ? marks : ticks(low, high, 2);
}

const secondMS = 1000, minuteMS = 60 * secondMS, hourMS = 60 * minuteMS, dayMS = 24 * hourMS;
const timeSteps = [[secondMS, [1, 5, 15, 30]], [minuteMS, [1, 5, 15, 30]], [hourMS, [1, 3, 6, 12]], [dayMS, [1, 2, 7, 14]]]
  .flatMap(([unit, counts]) => counts.map((n) => n * unit));

// timeAxis gives xyChart's marks and labels for times in milliseconds. They are in UTC, so that every reader sees the dates of the data.
function timeAxis(times) {
  const low = smallest(times), high = largest(times), rough = (high - low) / 4;
  const least = times.every((time) => time % dayMS === 0) ? dayMS : secondMS;
  const step = timeSteps.find((size) => size >= Math.max(rough, least));
  const written = (from, to) => (time) => new Date(time).toISOString().slice(from, to).replace("T", " ");
  const covering = (first, last, size) => {
    const start = Math.floor(first / size), end = Math.max(Math.ceil(last / size), start + 1);
    return Array.from({ length: end - start + 1 }, (_, i) => (start + i) * size);
  };
  if (step) return { xMarks: covering(low, high, step), xLabel: written(0, step >= dayMS ? 10 : step >= minuteMS ? 16 : 19) };
  const monthOf = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
  const months = [1, 2, 3, 6].find((n) => n * 31 * dayMS >= rough) ?? 12 * Math.ceil(rough / (366 * dayMS));
  const xMarks = covering(monthOf(low), monthOf(high - 1) + 1, months).map((month) => new Date(0).setUTCFullYear(0, month));
  return { xMarks, xLabel: written(0, months < 12 ? 7 : 4) };
}
