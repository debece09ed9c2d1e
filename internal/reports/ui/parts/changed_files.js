// The files that a fork's program changed, and the tool results that drifted from the recording.

// isDiff goes by the rule of package folder.
const isDiff = (row) => row.kind === "file" && /^(--- |new mode )/.test(row.text ?? "");

function patchView(diff) {
  const lines = diff.replace(/\n$/, "").replaceAll("\r", "\\r").split("\n"), body = lines.findIndex((line) => line.startsWith("@@"));
  const tone = (line, i) => (body < 0 || i <= body ? "muted" : { "+": "good", "-": "bad", " ": "" }[line[0]] ?? "muted");
  return h("pre.patch", lines.map((line, i) => h(`span.${tone(line, i)}`, line, "\n")));
}

// changedFiles puts the files that two forks left differently first.
function changedFiles(forks) {
  const diffs = forks.map((fork) => new Map((fork.state ?? []).filter(isDiff).map((row) => [row.key, row.text])));
  const differs = (path) => diffs.some((own) => own.get(path) !== diffs[0].get(path));
  const paths = distinct(diffs.flatMap((own) => [...own.keys()])).sort().sort((a, b) => differs(b) - differs(a));
  const side = (path) => (own, i) => h("div", { "data-variant": forks.length > 1 ? forks[i].variant : null }, own.has(path) ? patchView(own.get(path)) : note("Not changed."));
  const file = (path) => h(".file",
    h(".controls", h("code", path), forks.length > 1 && (differs(path) ? badge("different", "warn") : badge("the same in both"))),
    differs(path) ? h(".sides", diffs.map(side(path))) : patchView(diffs[0].get(path)));
  return paths.length > 0 && h(".step.files", h("h3", plural(paths.length, "changed file")), pagedList(paths, 10, "file", (page) => page.map(file)));
}

function driftBadge(fork) {
  const drifted = (fork.tool_uses ?? []).filter((use) => use.drifted).length;
  return drifted > 0 && badge(`${count(drifted)} of ${plural(fork.tool_uses.length, "tool result")} drifted`, "warn");
}

const recordedResult = (use) => use.recorded_result != null && h(".returned.recorded", h("span.kind", "recorded"), excerpted(use.recorded_result, use.result, 0));
